#include "scheduler/slurm/fields.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::slurm {

std::optional<double> parse_duration(std::string_view text) {
  const auto days = contains(text, "-") ? parse_number(take_until(text, '-')) : 0;
  const auto seconds = contains(text, ":") ? parse_clock(text) : std::nullopt;
  return days && seconds ? std::optional((*days * 86400) + *seconds) : std::nullopt;
}

std::optional<double> parse_time_option(std::string_view text) {
  const auto days = contains(text, "-") ? parse_number(take_until(text, '-')) : std::nullopt;
  const auto parts = split(text, ':');
  double unit = days || parts.size() == 3 ? 3600 : 60;
  double seconds = days.value_or(0) * 86400;
  for (const auto part : parts) {
    const auto number = parse_number(part);
    if (!number) return std::nullopt;
    seconds += *number * unit;
    unit /= 60;
  }
  return seconds;
}

std::optional<double> parse_time(std::string_view text) {
  const auto time = parse_number(text);
  return time > 0 ? time : std::nullopt;
}

Figure parse_time_limit(std::string_view text) {
  if (text == "UNLIMITED" || text == "INFINITE") return Absent{"unlimited"};
  if (text == "Partition_Limit") return Absent{std::string(partition_limit_reason)};
  return {parse_duration(text), "Slurm gives no time limit"};
}

std::string_view tres_value(std::string_view tres, std::string_view name) {
  return value_in(tres, ',', name).value_or("");
}

namespace {

// In "gres/gpu=3,gres/gpu:a100=2", the entry without a type is the total.
double count_tres(std::string_view tres, const std::string& name) {
  if (const auto untyped = parse_size(tres_value(tres, "gres/" + name))) return *untyped;
  double typed = 0;
  for (auto entry : split(tres, ',')) {
    if (take_until(entry, '=').starts_with("gres/" + name + ":")) typed += parse_number(entry).value_or(0);
  }
  return typed;
}

// In an allocation such as "gpu:a100:2(IDX:0,2)", or a request such as "gres:gpu:2" or "gres/gpu".
int count_gres(std::string_view gres, std::string_view name) {
  std::int64_t count = 0;
  for (auto entry : split(gres, ',')) {  // the pieces of an index list match nothing
    const bool is_request = entry.starts_with("gres:") || entry.starts_with("gres/");
    if (is_request) entry.remove_prefix(std::string_view("gres:").size());
    const auto kind = take_until(entry, '(');
    if (kind.substr(0, kind.find(':')) != name) continue;
    const auto number = entry.starts_with("CNT:") ? take_until(entry, ')') : kind;
    const auto more = parse_integer(number.substr(number.rfind(':') + 1)).value_or(is_request ? 1 : 0);
    count += std::min(more, most_gpus - count);
  }
  return static_cast<int>(count);
}

}  // namespace

void read_gpu_shares(std::string_view list, const Figure& copies, Job& job) {
  for (const auto& [name, total] : {std::pair{"shard", &job.gpu_shards}, std::pair{"mps", &job.gpu_mps}}) {
    if (!contains(list, name)) continue;
    const double count = contains(list, "=") ? count_tres(list, name) : count_gres(list, name);
    if (count <= 0) continue;
    job.shares_gpus = true;
    if (!*total && copies) *total = count * *copies;
  }
}

int count_node_gpus(std::string_view gres) {
  return count_gres(gres, "gpu");
}

Resources parse_resources(std::string_view tres) {
  const auto count = [&](std::string_view name) {
    return Figure(parse_size(tres_value(tres, name)), not_told);  // 1024 may be printed as 1K
  };
  const auto memory = parse_size(tres_value(tres, "mem"), mib);
  return {.nodes = count("node"),
          .cores = count("cpu"),
          .memory_bytes = {memory > 0 ? memory : std::nullopt, "no explicit amount"},
          .gpus = count_tres(tres, "gpu")};
}

void read_typed_request(std::string_view tres, Job& job) {
  const Resources typed = parse_resources(tres);
  if (typed.cores.value_or(0) <= 0) return;
  job.cores_asked = std::min(*typed.cores, job.cores_asked.value_or(*typed.cores));
  job.memory_cores = ratio(job.requested.memory_bytes, typed.memory_bytes, *typed.cores);
}

void read_exit_status(std::string_view text, Job& job) {
  const auto code = parse_integer(take_until(text, ':'));
  if (!code || !job.has_started() || !job.has_ended()) return;
  job.exit_code = static_cast<int>(*code);
  job.exit_signal = static_cast<int>(parse_integer(text).value_or(0));
}

std::vector<NodeAllocation> parse_nodes(std::string_view list, const Resources& requested, NodeLists& lists) {
  std::vector<NodeAllocation> nodes;
  if (list == "None assigned" || list == "(null)") return nodes;
  const Absent unknown{"Slurm does not say how the job is spread over its nodes"};
  for (auto& name : lists.expand(list)) {
    nodes.push_back({std::move(name), unknown, unknown});
  }
  if (nodes.size() == 1) nodes.front() = {nodes.front().name, requested.cores, requested.memory_bytes};
  return nodes;
}

std::optional<int> parse_release(std::string_view version) {
  version = trim(version);
  version.remove_prefix(std::min(version.find_first_of("0123456789"), version.size()));
  const auto year = parse_integer(take_until(version, '.'));
  const auto month = parse_integer(take_until(version, '.'));
  if (!year || !month || *year > 99 || *month > 99) return std::nullopt;
  return static_cast<int>((*year * 100) + *month);
}

}  // namespace jobperf::slurm
