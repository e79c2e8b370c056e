#include "analysis/listing.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

#include "model/job_id.hpp"

namespace jobperf {
namespace {

const std::string& group_of(const Job& job, std::string_view key) {
  if (key == "user") return job.user;
  if (key == "account") return job.account;
  if (key == "partition") return job.partition;
  return key == "state" ? job.state : job.name;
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

void Groups::add(const Report& report) {
  if (key_ != "workload") return tallies_[group_of(report.job, key_)].add(tally_of(report));
  const auto [entry, is_new] = workloads_.try_emplace(workload_of(report.job));
  if (is_new) entry->second.name = entry->first;
  entry->second.add(report);
}

std::vector<Listed> Groups::take_rows() {
  std::vector<Listed> rows;
  rows.reserve(tallies_.size() + workloads_.size());
  for (const auto& [label, tally] : tallies_) rows.push_back({.label = label, .name = label, .tally = tally});
  for (auto& [name, workload] : workloads_) {
    const std::string label = workload.label();
    Listed& row = rows.emplace_back(Listed{.label = label, .name = label, .tally = workload.tally});
    row.workload = std::make_shared<Workload>(std::move(workload));
  }
  return rows;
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
