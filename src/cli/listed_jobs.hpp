#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "session/job_session.hpp"

namespace jobperf::cli {

// list's filters, with their defaults.
JobQuery query_of(const Arguments& arguments, bool has_scheduler);

// Visits each job that list's filters let pass, with the session that can judge it. Returns what is wrong
// with the ids that were named.
std::vector<std::string> visit_listed_jobs(const Arguments& arguments, const SessionOptions& options,
                                           const std::function<void(Report&, JobSession&)>& visit);

}  // namespace jobperf::cli
