#include "analysis/forgotten_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include "analysis/memory_sweep.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

using Names = std::vector<std::string>;

// Accounting does not say which node used what, so a step is shared evenly.
struct Share {
  double cpu_seconds = 0;
  double read_bytes = 0;
  double written_bytes = 0;
  double memory_bytes = 0;
  double memory_upper_bytes = 0;
};

double node_count(const Step& step) {
  return std::max(1.0, static_cast<double>(step.nodes->size()));
}

Figure even_share(const Step& step) {
  return ratio(step.memory_peak_bytes, node_count(step));
}

Figure busiest_node_share(const Step& step) {
  if (!step.memory_peak_bytes) return step.memory_peak_bytes;
  const double as_if_all_largest =
      step.largest_task_bytes.value_or(0) * std::ceil(step.tasks / node_count(step));
  const double most = std::max(as_if_all_largest, *even_share(step));
  return step.end_time ? std::min(most, *step.memory_peak_bytes) : most;
}

// Nodes that took part in the same host lists have the same share, which is worked out once.
std::map<std::string_view, Share> shares_by_node(const std::vector<Step>& steps) {
  std::set<const Names*> lists;
  std::map<std::string_view, std::set<const Names*>> lists_of_node;
  for (const auto& step : steps) {
    if (!lists.insert(step.nodes.get()).second) continue;
    for (const auto& name : *step.nodes) lists_of_node[name].insert(step.nodes.get());
  }

  std::map<std::set<const Names*>, Share> known;
  std::map<std::string_view, Share> shares;
  for (const auto& [name, own_lists] : lists_of_node) {
    const auto [entry, is_new] = known.try_emplace(own_lists);
    Share& share = entry->second;
    if (is_new) {
      std::vector<Step> own;
      for (const auto& step : steps) {
        if (!own_lists.contains(step.nodes.get())) continue;
        own.push_back(step);
        share.cpu_seconds += step.cpu_seconds.value_or(0) / node_count(step);
        share.read_bytes += step.read_bytes.value_or(0) / node_count(step);
        share.written_bytes += step.written_bytes.value_or(0) / node_count(step);
      }
      share.memory_bytes = sweep_memory(own, even_share).value_or(0);
      share.memory_upper_bytes = sweep_memory(own, busiest_node_share).value_or(0);
    }
    shares[name] = share;
  }
  return shares;
}

// Those on which some step has run for the whole job, and so kept its cgroup.
std::set<std::string_view> nodes_with_lasting_cgroup(const Job& job) {
  std::set<std::string_view> names;
  for (const auto& step : job.steps) {
    if (step.spans_job) names.insert(step.nodes->begin(), step.nodes->end());
  }
  return names;
}

void add_to(Figure& figure, double amount) {
  if (figure) figure.add(amount);
}

void raise(Figure& figure, double amount) {
  if (figure) figure.raise_to(amount);
}

}  // namespace

double busiest_node_bytes(const std::vector<Step>& steps) {
  double bytes = 0;
  for (const auto& [name, share] : shares_by_node(steps)) bytes = std::max(bytes, share.memory_upper_bytes);
  return bytes;
}

void discount_forgotten_cache(const Timeline& timeline, std::vector<NodeReport>& nodes) {
  auto shares = shares_by_node(timeline.earlier_steps());
  for (auto& node : nodes) {
    Figure& peak = node.values[Metric::memory_peak];
    if (!peak || !node.sources || node.sources->memory != MeasuredBy::cgroup) continue;
    const Share& share = shares[node.allocation.name];
    const Series& memory = timeline.nodes().at(node.allocation.name).series[Metric::memory];
    const double io_bytes = share.read_bytes + share.written_bytes;
    if (io_bytes > *peak / 10)
      peak = std::max(memory.highest(), *peak - (io_bytes * bookkeeping_per_cached_byte));
  }
}

void add_forgotten_steps(const Timeline& timeline, Report& report) {
  auto earlier = shares_by_node(timeline.earlier_steps());
  auto all = shares_by_node(report.job.steps);
  const auto lasting = nodes_with_lasting_cgroup(report.job);

  double missing_cpu = 0;
  double forgetful_cpu = 0;
  std::vector<NodeReport*> forgetful;
  for (auto& node : report.nodes) {
    if (!node.sources) continue;
    const std::string& name = node.allocation.name;
    const Share& share = earlier[name];
    add_to(node.values[Metric::read], share.read_bytes);
    add_to(node.values[Metric::written], share.written_bytes);

    missing_cpu += share.cpu_seconds - node.sources->ended_steps_cpu_seconds;
    if (node.sources->cpu != MeasuredBy::cgroup || !lasting.contains(name)) {
      forgetful.push_back(&node);
      forgetful_cpu += share.cpu_seconds;
    }
    if (node.sources->memory != MeasuredBy::cgroup || !lasting.contains(name)) {
      node.took_memory_from_accounting = share.memory_bytes > node.values[Metric::memory_peak].value_or(0);
      raise(node.values[Metric::memory_peak], share.memory_bytes);
      raise(node.values[Metric::memory_peak_upper], all[name].memory_upper_bytes);
    }
  }

  if (missing_cpu <= 0 || forgetful_cpu <= 0) return;
  for (auto* node : forgetful) {
    add_to(node->values[Metric::cpu],
           missing_cpu * earlier[node->allocation.name].cpu_seconds / forgetful_cpu);
  }
  if (forgetful.size() > 1 && missing_cpu >= 1) {
    report.notes.push_back(
        fmt::format("Steps that ended before measuring began used {} of CPU time, by accounting; it is "
                    "shared evenly among their nodes.",
                    format_duration(missing_cpu)));
  }
}

}  // namespace jobperf
