#pragma once

#include <optional>
#include <string_view>

#include "model/job.hpp"
#include "scheduler/slurm/node_lists.hpp"

// The values that Slurm's commands print. Words such as Unknown, None and N/A read as empty.
namespace jobperf::slurm {

// "2-03:00:00", "03:00:00" or "03:00.500".
std::optional<double> parse_duration(std::string_view text);

// As --time takes it, where a bare number is minutes.
std::optional<double> parse_time_option(std::string_view text);

// Seconds since 1970, as SLURM_TIME_FORMAT=%s prints them.
std::optional<double> parse_time(std::string_view text);

inline constexpr const char* not_told = "Slurm does not say";
inline constexpr std::string_view partition_limit_reason =
    "it is the partition's limit, which could not be read";
Figure parse_time_limit(std::string_view text);

// The value of `name` in a list such as "cpu=4,mem=2G"; empty if it is not there.
std::string_view tres_value(std::string_view tres, std::string_view name);
// Notes the shards and MPS units in a TRES or GRES list, of which the job has `copies`: one for each node,
// say. A count that the job already has stays.
void read_gpu_shares(std::string_view list, const Figure& copies, Job& job);
inline constexpr int most_gpus = 100'000'000;  // any more is nonsense, and must not overflow
// The GPUs in a node's "gpu:a100:2(IDX:0,2),nic:1".
int count_node_gpus(std::string_view gres);
// From a TRES list, which has no time limit.
Resources parse_resources(std::string_view tres);
// From ReqTRES, which alone keeps the request as it was typed, before Slurm added CPUs for memory or threads.
void read_typed_request(std::string_view tres, Job& job);

// "3:0" into exit_code and exit_signal.
void read_exit_status(std::string_view text, Job& job);

// The nodes of a host list, with the job's request shared evenly only where there is just one.
std::vector<NodeAllocation> parse_nodes(std::string_view list, const Resources& requested, NodeLists& lists);

// The release as a number that sorts: 2205 for "slurm-wlm 22.05.8".
std::optional<int> parse_release(std::string_view version);

}  // namespace jobperf::slurm
