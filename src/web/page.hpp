#pragma once

#include <string>

#include "web/job_view.hpp"

// One HTML file with its script and styles inside. Its Content-Security-Policy forbids loading others.
namespace jobperf::web {

// The page for -http, which has no data of the job and fetches it from the server.
std::string served_page();
// The page for `export`, which has the job's data inside and makes no requests.
std::string exported_page(const JobView& view);

std::string status_json(const JobView& view, unsigned long version);

}  // namespace jobperf::web
