#pragma once

#include <string>

#include "web/job_view.hpp"

// One HTML file with its script and styles inside. Its policy lets it load nothing else.
namespace jobperf::web {

// It holds no job data, and asks the server for it.
std::string served_page();
// It holds the job's data, and asks nobody.
std::string exported_page(const JobView& view);

std::string status_json(const JobView& view, unsigned long version);

}  // namespace jobperf::web
