#include "analysis/why.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "analysis/causes.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

// A command has asked for no cores, so it is held to those that it has threads for.
double cores_of_a_command(const NodeActivity& node) {
  constexpr double stray_threads = 0.1;
  const double threads =
      std::max(std::ceil((node.time.total() / node.seconds) - stray_threads), node.team_size);
  return std::max(1.0, std::min(threads, node.allowed_cpus));
}

// Leaves out the nodes that took no part in the latest look, and returns their names.
std::vector<std::string> keep_latest_look(Why& why) {
  constexpr double straggler_seconds = 5;
  for (const auto& node : why.nodes) {
    if (node.activity) why.end_time = std::max(why.end_time, node.activity->end_time);
  }
  std::vector<std::string> unseen;
  std::erase_if(why.nodes, [&](const LookedNode& node) {
    const bool was_seen = node.activity && node.activity->end_time > why.end_time - straggler_seconds;
    if (!was_seen) unseen.push_back(node.name);
    return !was_seen;
  });
  return unseen;
}

void add_time(Why& why) {
  for (auto& node : why.nodes) {
    const NodeActivity& activity = *node.activity;
    if (node.cores <= 0) node.cores = node.asked_cores = cores_of_a_command(activity);
    why.seconds = std::max(why.seconds, activity.seconds);
    why.time.add(activity.time);
    why.time[Doing::idle] += std::max(0.0, (node.cores * activity.seconds) - activity.time.total());
  }
}

// Beside ranks, what has no rank and sleeps is of no interest.
void add_processes(Why& why) {
  for (const auto& node : why.nodes) {
    for (const auto& process : node.activity->processes) why.processes.push_back({&node, &process});
  }
  const auto rank_of = [](const LookedProcess& process) { return process.activity->rank.value_or(INT_MAX); };
  std::ranges::stable_sort(why.processes, {}, rank_of);
  if (why.processes.empty() || !why.processes.front().activity->rank) return;
  std::erase_if(why.processes, [](const LookedProcess& process) {
    return !process.activity->rank && process.activity->time.share(Doing::idle) > 0.98;
  });
}

void note_missing_stacks(Why& why) {
  std::map<std::string_view, std::vector<std::string>> nodes_by_reason;
  for (const auto& node : why.nodes) {
    if (!node.activity->why_no_stacks.empty())
      nodes_by_reason[node.activity->why_no_stacks].push_back(node.name);
  }
  const auto is_named = [](const LookedProcess& process) {
    return !process.activity->function.empty() || !process.activity->mpi_call.empty();
  };
  why.has_stacks = nodes_by_reason.empty() || std::ranges::any_of(why.processes, is_named);
  for (const auto& [reason, names] : nodes_by_reason) {
    why.notes.push_back(
        fmt::format("{} read{}: {}. Without them, a thread that spins in MPI or OpenMP counts as computing, "
                    "so a deadlock, "
                    "imbalance or slow communication can go unnoticed.",
                    why.has_stacks ? "Not all stacks were" : "No stacks were",
                    names.size() < why.nodes.size() ? " on " + compress_hosts(names) : "", reason));
  }
}

}  // namespace

std::shared_ptr<const Why> explain(std::vector<LookedNode> nodes, bool has_gpus) {
  if (std::ranges::none_of(nodes, [](const LookedNode& node) { return node.activity != nullptr; }))
    return nullptr;
  const auto why = std::make_shared<Why>();
  why->nodes = std::move(nodes);
  const std::vector<std::string> unseen = keep_latest_look(*why);
  why->saw_every_node = unseen.empty();
  if (!unseen.empty())
    why->notes.push_back("Nothing was seen of " + compress_hosts(unseen) + ", so the cause may lie there.");
  add_time(*why);
  add_processes(*why);
  note_missing_stacks(*why);
  why->groups = group_processes(why->processes);
  add_causes(has_gpus, *why);
  return why;
}

}  // namespace jobperf
