// Merges processes by what they do, and puts that into words.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/why.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

// "0-2,5", from sorted numbers.
std::string ranges_of(const std::vector<int>& ranks) {
  constexpr size_t most_ranges = 6;
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == 1) ++last;
    if (ranges.size() == most_ranges)
      return fmt::format("{} and {} more", join(ranges, ","), ranks.size() - first);
    ranges.push_back(std::to_string(ranks[first]) + (last > first ? "-" + std::to_string(ranks[last]) : ""));
  }
  return join(ranges, ",");
}

// A verb without its ending, and what follows it.
std::pair<const char*, std::string> predicate_of(const LookedProcess& process) {
  const std::string call(process.call());
  switch (process.doing()) {
    case Doing::compute:
      return {"compute", call.empty() ? "" : " in " + call};
    case Doing::mpi:
      return {"wait", " in " + (call.empty() ? "MPI" : call)};
    case Doing::thread_wait:
      return {"wait", " for threads"};
    case Doing::io:
      return {"wait", " for I/O" + (call.empty() ? "" : " on " + call)};
    case Doing::cpu_wait:
      return {"wait", " for a CPU"};
    case Doing::idle:
      break;
  }
  switch (process.activity->sleep) {
    case Sleep::lock:
      return {"wait", " for a lock"};
    case Sleep::pipe:
      return {"wait", " on a pipe"};
    case Sleep::child:
      return {"wait", " for a child process"};
    case Sleep::outside:
      return {"wait", " for input"};
    default:
      return {"sleep", ""};
  }
}

}  // namespace

// A process that computes for half of its time is better described by that than by its sleep.
Doing LookedProcess::doing() const {
  const auto weight = [&](const DoingInfo& info) {
    const bool is_passive = info.metric == Doing::idle || info.metric == Doing::cpu_wait;
    return activity->time[info.metric] / (is_passive ? 4 : 1);
  };
  return std::ranges::max_element(doing_table, {}, weight)->metric;
}

std::string_view LookedProcess::call() const {
  switch (doing()) {
    case Doing::compute:
      return activity->function;
    case Doing::mpi:
      return activity->mpi_call;
    case Doing::io:
      return activity->file;
    default:
      return "";
  }
}

std::vector<int> ranks_of(const std::vector<LookedProcess>& processes) {
  std::vector<int> ranks;
  for (const auto& process : processes) {
    if (process.activity->rank) ranks.push_back(*process.activity->rank);
  }
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  return ranks;
}

std::string subject_of(const std::vector<LookedProcess>& processes) {
  if (const auto ranks = ranks_of(processes); !ranks.empty())
    return (ranks.size() == 1 ? "rank " : "ranks ") + ranges_of(ranks);
  const std::string& name = processes.at(0).activity->name;
  const auto is_alike = [&](const LookedProcess& process) { return process.activity->name == name; };
  if (processes.size() == 1) return name;
  return fmt::format("{} {}processes", processes.size(),
                     std::ranges::all_of(processes, is_alike) ? name + " " : "");
}

std::vector<ProcessGroup> group_processes(const std::vector<LookedProcess>& processes) {
  std::map<std::tuple<std::string_view, Doing, Sleep, std::string_view>, std::vector<LookedProcess>> alike;
  for (const auto& process : processes) {
    const ProcessActivity& activity = *process.activity;
    const Doing doing = process.doing();
    // Each rank often has a file of its own.
    alike[{activity.rank ? std::string_view() : activity.name, doing,
           doing == Doing::idle ? activity.sleep : Sleep::unknown, doing == Doing::io ? "" : process.call()}]
        .push_back(process);
  }
  std::vector<ProcessGroup> groups;
  for (const auto& [key, members] : alike) {
    const auto [verb, rest] = predicate_of(members.front());
    const size_t count = members.front().activity->rank ? ranks_of(members).size() : members.size();
    const bool has_other_files = members.back().call() != members.front().call();
    ProcessGroup& group = groups.emplace_back(
        ProcessGroup{.text = fmt::format("{} {}{}{}{}", subject_of(members), verb, count == 1 ? "s" : "",
                                         rest, has_other_files ? " and other files" : ""),
                     .count = count});
    for (const auto& member : members) group.time.add(member.activity->time);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const ProcessGroup& group) {
    return std::pair(group.time.share(Doing::idle) < 0.98, group.count);
  });
  return groups;
}

}  // namespace jobperf
