#include "scheduler/pbs/directives.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/pbs/chunk.hpp"
#include "scheduler/pbs/fields.hpp"
#include "scheduler/pbs/script_resources.hpp"

namespace jobperf::pbs {
namespace {

std::string size_resource(double bytes) {
  return std::fmod(bytes, gib) == 0 ? fmt::format("{:.0f}gb", bytes / gib)
                                    : fmt::format("{:.0f}mb", bytes / mib);
}

std::string count_resource(double count) {
  return fmt::format("{:.0f}", count);
}

std::string clock_resource(double seconds) {
  const auto whole = std::llround(seconds);
  return fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

double least_memory(const Need& need, std::string_view typed) {
  return need.memory_is_lower_bound ? parse_bytes(typed).value_or(0) : 0;
}

// Each chunk is worked out from the one that the job ran with, so that advice applied twice changes nothing
// more.
class SelectRewriter {
 public:
  SelectRewriter(std::string_view typed, const Job& job, const Need& need)
      : job_(&job), need_(&need), chunks_(chunks_of(typed)), ran_(chunks_of(job.layout)) {
    if (ran_.size() != chunks_.size()) ran_ = chunks_;
    for (const auto& chunk : ran_) count_ += chunk.count();
    const auto by_default = [&](const char* name, const Figure& total) {
      return default_amount(ran_, name, total.value_or(0));
    };
    default_cores_ = std::max(1.0, std::round(by_default("ncpus", job.requested.cores)));
    default_gpus_ = std::round(by_default("ngpus", job.requested.gpus));
    default_bytes_ = by_default("mem", job.requested.memory_bytes);
  }

  // Empty if nothing changes.
  std::string rewrite(Resources& totals) {
    std::vector<std::string> terms;
    bool is_changed = false;
    Resources sums{.cores = 0, .gpus = 0};
    for (auto& chunk : chunks_) {
      const Chunk& before = ran_[terms.size()];
      const std::string typed = chunk.text();
      set_memory(before, chunk);
      if (need_->cores) shrink_cores(before, chunk);
      if (need_->node_gpus && chunk.amount("ngpus", default_gpus_) > *need_->node_gpus)
        chunk.set("ngpus", std::to_string(*need_->node_gpus));
      set_virtual_memory(before, chunk);
      sums.memory_bytes.add(chunk.amount("mem", 0) * chunk.count());
      sums.cores.add(chunk.amount("ncpus", default_cores_) * chunk.count());
      sums.gpus.add(chunk.amount("ngpus", default_gpus_) * chunk.count());
      terms.push_back(chunk.text());
      is_changed = is_changed || terms.back() != typed;
    }
    if (need_->node_memory_bytes) totals.memory_bytes = sums.memory_bytes;
    if (need_->cores) totals.cores = sums.cores;
    if (need_->node_gpus) totals.gpus = sums.gpus;
    return is_changed ? join(terms, "+") : "";
  }

 private:
  // A chunk that had no memory of its own gets the part of the fullest node's that its cores stand for.
  double memory_for(const Chunk& before) const {
    const double had = before.amount("mem", default_bytes_);
    if (had > 0 && need_->memory_factor) return need_->tidy_memory(had * *need_->memory_factor);
    const double nodes = job_->requested.nodes.value_or(count_);
    double node_cores = job_->requested.cores.value_or(1) / nodes;
    for (const auto& node : job_->nodes) node_cores = std::min(node_cores, node.cores.value_or(node_cores));
    const double share =
        count_ > nodes ? before.amount("ncpus", default_cores_) / std::max(1.0, node_cores) : 1;
    return need_->tidy_memory(*need_->node_memory_bytes * std::min(1.0, share));
  }

  void set_memory(const Chunk& before, Chunk& chunk) const {
    if (!need_->node_memory_bytes) return;
    const double bytes = std::max(memory_for(before), least_memory(*need_, chunk.value("mem")));
    if (chunk.amount("mem", default_bytes_) != bytes || chunk.value("mem").empty())
      chunk.set("mem", size_resource(bytes));
  }

  // The number of ranks stays, and each needs a core.
  void shrink_cores(const Chunk& before, Chunk& chunk) const {
    const double wanted = before.amount("ncpus", default_cores_) * *need_->cores /
                          job_->requested.cores.value_or(*need_->cores);
    const double ranks = std::max(1.0, chunk.amount("mpiprocs", 1));
    const double each = std::ceil((wanted / ranks) - 1e-9);
    if (each * ranks >= chunk.amount("ncpus", default_cores_)) return;
    chunk.set("ncpus", count_resource(each * ranks));
    if (chunk.amount("ompthreads", 0) > each) chunk.set("ompthreads", count_resource(each));
    // A site may give memory by the core, and it must not shrink with them.
    if (chunk.value("mem").empty() && default_bytes_ > 0)
      chunk.set("mem", size_resource(std::ceil(default_bytes_ / mib) * mib));
  }

  // It includes mem, so it may never be less.
  void set_virtual_memory(const Chunk& before, Chunk& chunk) const {
    const double typed = chunk.amount("vmem", 0);
    double bytes = typed > 0 && need_->node_memory_bytes ? chunk.amount("mem", 0) : 0;
    if (const auto& total = need_->virtual_memory_bytes) {
      const double factor = ratio(*total, job_->exceeded_amount).value_or(1);
      const double had = before.amount("vmem", 0);
      bytes = std::max(bytes, had > 0 && job_->exceeded_amount ? had * factor : *total / count_);
    }
    if (bytes > typed) chunk.set("vmem", size_resource(std::ceil(bytes / mib) * mib));
  }

  const Job* job_;
  const Need* need_;
  std::vector<Chunk> chunks_;
  std::vector<Chunk> ran_;
  double count_ = 0;
  // What the server gave a chunk that did not name it.
  double default_cores_ = 1;
  double default_gpus_ = 0;
  double default_bytes_ = 0;
};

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
  const double typed_vmem = parse_bytes(resources.value("vmem").value_or("")).value_or(0);
  const double vmem =
      std::max(need.virtual_memory_bytes.value_or(0),
               typed_vmem > 0 && need.node_memory_bytes ? totals.memory_bytes.value_or(0) : 0);
  if (vmem > typed_vmem) resources.set("vmem", size_resource(std::ceil(vmem / mib) * mib));
  if (resources.value("nodes") || resources.value("mpiprocs")) return;
  if (need.cores) {
    resources.set("ncpus", count_resource(*need.cores));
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
  resources.set("walltime", clock_resource(seconds));
}

}  // namespace

Directives rewrite_directives(const Job& job, const Need& need, BatchScript& script) {
  ScriptResources resources(script);
  Directives result{.totals = job.requested};
  const auto is_typed = [&](const char* name) { return resources.value(name).has_value(); };
  const std::string select = resources.value("select").value_or(job.layout);
  if (!is_typed("select") &&
      (select.empty() ||
       std::ranges::any_of(std::array{"nodes", "ncpus", "mem", "vmem", "ngpus"}, is_typed))) {
    rewrite_job_wide(job, need, resources, result.totals);
  } else if (const std::string rewritten = SelectRewriter(select, job, need).rewrite(result.totals);
             !rewritten.empty()) {
    resources.set("select", rewritten);
  }
  if (need.cores && result.totals.cores == job.requested.cores) {
    result.remarks.push_back(
        fmt::format("{} would do, but that means fewer ranks or chunks, which is for you to decide.",
                    counted(*need.cores, "core")));
  }
  rewrite_walltime(job, need, resources, result.totals);
  if (need.cpu_limit_seconds > parse_clock(resources.value("cput").value_or("")))
    resources.set("cput", clock_resource(*need.cpu_limit_seconds));
  return result;
}

}  // namespace jobperf::pbs
