#pragma once

#include <string>

#include "web/job_view.hpp"

// One HTML file with its script and styles inside. Its Content-Security-Policy forbids loading others.
namespace jobperf::web {

enum class PageKind : bool { job, list };

// The page for -http, which has no data of any job and fetches it from the server.
std::string served_page(PageKind kind);
// The page for `export`, which has the job's data inside and makes no requests.
std::string exported_page(const JobView& view);

// What the page shows, as one document whose chart has at most that many numbers.
std::string all_of_the_page_json(const JobView& view, size_t most_numbers);

}  // namespace jobperf::web
