#pragma once

#include <string_view>
#include <vector>

#include "model/job.hpp"

namespace jobperf::slurm {

// The summary that Princeton's jobstats leaves in a job's AdminComment: "JS1:" and gzipped JSON in base64.
// Empty for any other comment, or a damaged one.
std::vector<JobstatsNode> parse_jobstats(std::string_view comment);

}  // namespace jobperf::slurm
