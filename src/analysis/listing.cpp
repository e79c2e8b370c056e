#include "analysis/listing.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

#include "model/job_id.hpp"

namespace jobperf {
namespace {

const std::string& group_of(const Listed& row, std::string_view key) {
  if (key == "user") return row.user;
  if (key == "account") return row.account;
  if (key == "partition") return row.partition;
  return key == "state" ? row.state : row.name;
}

// Ascending.
Figure rank_of(const Listed& row, std::string_view key) {
  const Tally& tally = row.tally;
  const auto descending = [](const Figure& figure) { return ratio(figure, 1, -1); };
  if (key == "waste") return descending(tally.unused_core_hours);
  if (key == "memory-waste") return descending(tally.unused_gib_hours);
  // GPU-hours that nobody measured may all be waste, so they come before those that are known to hold none.
  if (key == "gpu-waste" && !tally.unused_gpu_hours && tally.gpu_hours.value_or(0) > 0)
    return -1e-12 * *tally.gpu_hours;
  if (key == "gpu-waste") return descending(tally.unused_gpu_hours);
  if (key == "core-hours") return descending(tally.core_hours);
  if (key == "walltime") return descending(tally.walltime_seconds);
  if (key == "time") return tally.time.ratio(1);
  if (key == "cpu") return tally.cpu.ratio(1);
  if (key == "memory") return tally.memory.ratio(1);
  if (key == "gpu") return tally.gpu.ratio(1);
  return {key == "start" ? row.start_time : std::nullopt, ""};
}

}  // namespace

std::vector<Listed> grouped(const std::vector<Listed>& rows, std::string_view key) {
  std::map<std::string_view, Tally> tallies;
  for (const auto& row : rows) tallies[group_of(row, key)].add(row.tally);
  std::vector<Listed> groups;
  groups.reserve(tallies.size());
  for (const auto& [label, tally] : tallies)
    groups.push_back({.label = std::string(label), .name = std::string(label), .tally = tally});
  return groups;
}

void sort_listed(std::vector<Listed>& rows, std::string_view key) {
  // Lengths come before texts, so that job 10 follows job 9, and task 10 task 9.
  using Order =
      std::tuple<double, std::string_view, size_t, std::string_view, size_t, std::string_view, size_t>;
  std::vector<Order> orders;
  orders.reserve(rows.size());
  for (const auto& row : rows) {
    const std::string_view id = row.label;
    const size_t digits = parent_id(id).size();
    orders.emplace_back(rank_of(row, key).value_or(std::numeric_limits<double>::infinity()),
                        key == "name" ? std::string_view(row.name) : "", digits, id.substr(0, digits),
                        id.size(), id, orders.size());
  }
  std::ranges::sort(orders);
  std::vector<Listed> sorted;
  sorted.reserve(rows.size());
  for (const auto& order : orders) sorted.push_back(std::move(rows[std::get<6>(order)]));
  rows = std::move(sorted);
}

}  // namespace jobperf
