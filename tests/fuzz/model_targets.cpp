#include <cmath>

#include "fuzz/targets.hpp"
#include "model/host_list.hpp"
#include "model/job_id.hpp"
#include "model/sampler_options.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/pbs/fields.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/job_id.hpp"
#include "store/clemson.hpp"

namespace jobperf::fuzz {
namespace {

void read_host_list(std::string_view input) {
  const auto count = count_hosts(input);
  if (count > 2000 && count <= most_hosts) return;
  const auto names = expand_hosts(input);
  require(names.has_value() == (count && count <= most_hosts));
  if (!names) return;
  require(static_cast<double>(names->size()) == count);
  require(expand_hosts(compress_hosts(*names)) == names);
}

void read_quantity(std::string_view input) {
  for (const auto amount : {parse_size(input, mib), parse_interval(input), slurm::parse_duration(input),
                            slurm::parse_time_option(input), pbs::parse_bytes(input), parse_clock(input)}) {
    if (!amount) continue;
    require(std::isfinite(*amount) && *amount >= 0);
    require(!format_bytes(*amount).empty() && !format_duration(*amount).starts_with('-'));
  }
  for (const auto time : {slurm::parse_time(input), pbs::parse_time(input, pbs::Zone::utc),
                          store::parse_clemsons_time(input)}) {
    if (time) require(format_rfc3339(*time).ends_with('Z') && !format_local_time(*time).empty());
  }
  require(slurm::parse_release(input).value_or(0) >= 0 && slurm::count_node_gpus(input) >= 0);
}

void read_job_id(std::string_view input) {
  require(names_job(input, input) && whole_id(input).starts_with(parent_id(input)));
  if (const auto id = slurm::parse_job_id(input))
    require(slurm::parse_job_id(id->without_step()).value().part == id->part);
  if (const auto id = pbs::parse_job_id(input))
    require(pbs::parse_job_id(id->text()).value().text() == id->text());
  if (has_long_range(input)) return;
  const auto indices = slurm::expand_indices(input);
  require(slurm::expand_indices(compress_numbers({indices.begin(), indices.end()})) == indices);
}

void read_sampler_arguments(std::string_view input) {
  const auto lines = split(input, '\n');
  const SamplerOptions options = parse_sampler_arguments({lines.begin(), lines.end()});
  const SamplerOptions again = parse_sampler_arguments(to_arguments(options));
  require(options.sampling.interval_seconds > 0 && again.node == options.node);
  require(again.scope.job_cgroup_patterns == options.scope.job_cgroup_patterns);
}

}  // namespace

Targets model_targets() {
  return {{"host-list", read_host_list},
          {"job-id", read_job_id},
          {"quantity", read_quantity},
          {"sampler-arguments", read_sampler_arguments}};
}

}  // namespace jobperf::fuzz
