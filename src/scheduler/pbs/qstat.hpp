#pragma once

#include <string_view>
#include <vector>

#include "model/job.hpp"
#include "scheduler/pbs/fields.hpp"

namespace jobperf::pbs {

// The text of `qstat -f -w`, asked at `now`. Its JSON is not used: every release can print it broken.
// An array's own record is left out where those of its sub-jobs follow.
std::vector<Job> parse_qstat(std::string_view text, Zone zone, double now);

// A job with nothing but the names that follow from its id.
Job named_job(const JobId& id);

}  // namespace jobperf::pbs
