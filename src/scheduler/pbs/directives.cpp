#include "scheduler/pbs/directives.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/pbs/fields.hpp"
#include "scheduler/pbs/script_resources.hpp"

namespace jobperf::pbs {
namespace {

std::string size_resource(double bytes) {
  return std::fmod(bytes, gib) == 0 ? fmt::format("{:.0f}gb", bytes / gib)
                                    : fmt::format("{:.0f}mb", bytes / mib);
}

// One term of a select, such as "2:ncpus=4:mem=8gb".
class Chunk {
 public:
  explicit Chunk(std::string_view text) {
    for (const auto part : split(text, ':')) parts_.emplace_back(part);
  }

  double count() const { return parts_.empty() ? 1 : parse_number(parts_.front()).value_or(1); }
  std::string text() const { return join(parts_, ":"); }
  std::string value(std::string_view name) const { return unquoted(chunk_value(text(), name)); }
  double number(std::string_view name, double fallback) const {
    return parse_number(value(name)).value_or(fallback);
  }

  void set(const std::string& name, const std::string& value) {
    const auto part = std::ranges::find_if(
        parts_, [&](const std::string& one) { return lower_case(one).starts_with(name + "="); });
    (part == parts_.end() ? parts_.emplace_back() : *part) = name + "=" + value;
  }
  void set(const std::string& name, double count) { set(name, fmt::format("{:.0f}", count)); }

 private:
  std::vector<std::string> parts_;
};

// The number of ranks stays, and each needs a core.
void shrink_cores(double factor, Chunk& chunk) {
  const double had = chunk.number("ncpus", 1);
  const double ranks = std::max(1.0, chunk.number("mpiprocs", 1));
  const double each = std::ceil((had * factor / ranks) - 1e-9);
  if (each * ranks >= had) return;
  chunk.set("ncpus", each * ranks);
  if (chunk.number("ompthreads", 0) > each) chunk.set("ompthreads", each);
}

double least_memory(const Need& need, std::string_view typed) {
  return need.memory_is_lower_bound ? parse_bytes(typed).value_or(0) : 0;
}

// The job's present memory per core or chunk tells nothing where it asked for none.
double memory_for(const Chunk& chunk, const Job& job, const Need& need) {
  const auto had = parse_bytes(chunk.value("mem"));
  if (had > 0 && need.memory_factor) return need.tidy_memory(*had * *need.memory_factor);
  const double node_cores = ratio(job.requested.cores, job.requested.nodes).value_or(1);
  return need.tidy_memory(*need.node_memory_bytes * std::min(1.0, chunk.number("ncpus", 1) / node_cores));
}

// Chunks are those that the job ran with, so that advice applied twice changes nothing more.
std::string rewrite_select(std::string_view typed, const Job& job, const Need& need, Resources& totals) {
  const auto terms = split(typed, '+');
  const auto ran = split(job.layout, '+');
  std::vector<std::string> rewritten;
  bool is_changed = false;
  Resources sums{.cores = 0, .gpus = 0};
  for (const auto term : terms) {
    Chunk chunk(term);
    const Chunk before(ran.size() == terms.size() ? ran[rewritten.size()] : term);
    if (need.node_memory_bytes) {
      const double bytes = std::max(memory_for(before, job, need), least_memory(need, chunk.value("mem")));
      if (parse_bytes(chunk.value("mem")) != bytes) chunk.set("mem", size_resource(bytes));
      sums.memory_bytes.add(bytes * chunk.count());
    }
    if (need.cores) {
      const double wanted =
          before.number("ncpus", 1) * *need.cores / job.requested.cores.value_or(*need.cores);
      shrink_cores(wanted / std::max(1.0, chunk.number("ncpus", 1)), chunk);
    }
    if (need.node_gpus && chunk.number("ngpus", 0) > *need.node_gpus) chunk.set("ngpus", *need.node_gpus);
    sums.cores.add(chunk.number("ncpus", 1) * chunk.count());
    sums.gpus.add(chunk.number("ngpus", 0) * chunk.count());
    rewritten.push_back(chunk.text());
    is_changed = is_changed || rewritten.back() != Chunk(term).text();
  }
  if (need.node_memory_bytes) totals.memory_bytes = sums.memory_bytes;
  if (need.cores) totals.cores = sums.cores;
  if (need.node_gpus) totals.gpus = sums.gpus;
  return is_changed ? join(rewritten, "+") : std::string(typed);
}

// The older form, which PBS does not take beside a select.
void rewrite_job_wide(const Job& job, const Need& need, ScriptResources& resources, Resources& totals) {
  const double nodes = job.requested.nodes.value_or(1);
  if (need.node_memory_bytes) {
    double bytes = need.tidy_memory(need.memory_factor ? *job.requested.memory_bytes * *need.memory_factor
                                                       : *need.node_memory_bytes * nodes);
    const std::string typed = resources.value("mem").value_or("");
    bytes = std::max(bytes, least_memory(need, typed));
    if (parse_bytes(typed) != bytes) resources.set("mem", size_resource(bytes));
    totals.memory_bytes = bytes;
  }
  if (resources.value("nodes") || resources.value("mpiprocs")) return;
  if (need.cores) {
    resources.set("ncpus", fmt::format("{:.0f}", *need.cores));
    totals.cores = *need.cores;
  }
  if (need.node_gpus) {
    resources.set("ngpus", std::to_string(*need.node_gpus));
    totals.gpus = *need.node_gpus;
  }
}

void rewrite_walltime(const Job& job, const Need& need, ScriptResources& resources, Resources& totals) {
  const bool has_fewer_cores = totals.cores != job.requested.cores && need.fewer_cores_walltime_seconds;
  if (!has_fewer_cores && !need.walltime_seconds) return;
  double seconds = has_fewer_cores ? *need.fewer_cores_walltime_seconds : *need.walltime_seconds;
  if (resources.value("min_walltime") || parse_clock(resources.value("soft_walltime").value_or("")) > seconds)
    return;
  const auto typed = resources.value("walltime");
  if (typed && need.walltime_is_lower_bound) seconds = std::max(seconds, parse_clock(*typed).value_or(0));
  totals.walltime_seconds = seconds;
  if (typed ? parse_clock(*typed) == seconds : job.requested.walltime_seconds.value_or(0) == seconds) return;
  const auto whole = std::llround(seconds);
  resources.set("walltime", fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60));
}

}  // namespace

Directives rewrite_directives(const Job& job, const Need& need, BatchScript& script) {
  ScriptResources resources(script);
  Directives result{.totals = job.requested};
  const auto is_typed = [&](const char* name) { return resources.value(name).has_value(); };
  const std::string select = resources.value("select").value_or(job.layout);
  if (!is_typed("select") &&
      (select.empty() || std::ranges::any_of(std::array{"nodes", "ncpus", "mem", "ngpus"}, is_typed))) {
    rewrite_job_wide(job, need, resources, result.totals);
  } else if (const std::string rewritten = rewrite_select(select, job, need, result.totals);
             rewritten != select) {
    resources.set("select", rewritten);
  }
  if (need.cores && result.totals.cores == job.requested.cores) {
    result.remarks.push_back(
        fmt::format("{} would do, but that means fewer ranks or chunks, which is for you to decide.",
                    counted(*need.cores, "core")));
  }
  rewrite_walltime(job, need, resources, result.totals);
  return result;
}

}  // namespace jobperf::pbs
