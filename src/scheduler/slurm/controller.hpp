#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"

// The text of scontrol and squeue.
namespace jobperf::slurm {

// `scontrol --details show job`.
std::vector<Job> parse_scontrol_jobs(std::string_view text);

// The name that the job with that raw id has in such output, besides its id. Empty on older releases.
std::string sluid_of(std::string_view text, std::string_view raw_id);

// The first value of "Key=value" in scontrol's output; empty if it is not there.
std::string_view scontrol_value(std::string_view text, std::string_view key);

// `scontrol show config`.
using Config = std::map<std::string, std::string>;
Config parse_config(std::string_view text);

// The --Format of the output that parse_squeue reads.
std::string squeue_format();
std::vector<Job> parse_squeue(std::string_view text);

}  // namespace jobperf::slurm
