#include "probe/gpu/nvidia_users.hpp"

#include <algorithm>
#include <map>

#include "os/clock.hpp"

namespace jobperf::probe {
namespace {

// Calls a function that fills a buffer and says how large it should have been.
template <class Entry, class Fill>
nvml::Status fetch(std::vector<Entry>& entries, const Fill& fill) {
  constexpr unsigned most_entries = 65536;
  unsigned count = 64;
  nvml::Status status = nvml::insufficient_size;
  for (int attempt = 0; attempt < 3 && status == nvml::insufficient_size && count <= most_entries;
       ++attempt) {
    count *= 2;                                  // processes come and go between the calls
    entries.assign(size_t{count} * 2, Entry{});  // and some drivers write larger entries than they declare
    status = fill(&count, entries.data());
  }
  entries.resize(status == nvml::success ? std::min<size_t>(count, entries.size()) : 0);
  return status;
}

template <class Entry, class Function>
nvml::Status add_users(const Function& function, nvml::Device device, const GpuUser& kind,
                       std::vector<GpuUser>& users) {
  std::vector<Entry> entries;
  const auto status =
      fetch(entries, [&](unsigned* count, Entry* buffer) { return function(device, count, buffer); });
  for (const auto& entry : entries) {
    const auto pid = static_cast<int>(entry.pid);
    if (std::ranges::count(users, pid, &GpuUser::pid) > 0) continue;
    GpuUser& user = users.emplace_back(kind);
    user.pid = pid;
    user.memory_bytes = entry.bytes == nvml::unknown_bytes
                            ? Figure(Absent{"the driver does not say what each process holds"})
                            : Figure(static_cast<double>(entry.bytes));
  }
  return status;
}

// The driver keeps a few samples a second for each process that was busy.
void add_utilization(const nvml::Library& nvml, nvml::Device device, std::vector<GpuUser>& users) {
  const auto since_microseconds = static_cast<nvml::U64>((os::system_time() - 1) * 1e6);
  std::vector<nvml::ProcessUtilization> samples;
  const auto status = fetch(samples, [&](unsigned* count, nvml::ProcessUtilization* buffer) {
    return nvml.process_utilization(device, buffer, count, since_microseconds);
  });
  std::ranges::sort(samples, {}, &nvml::ProcessUtilization::microseconds);
  std::map<int, nvml::ProcessUtilization> latest;
  for (const auto& sample : samples) latest[static_cast<int>(sample.pid)] = sample;
  const bool known = status == nvml::success || status == nvml::not_found;
  for (auto& user : users) {
    user.utilization_percent = nvml::figure(known ? nvml::success : status, latest[user.pid].sm);
    user.memory_utilization_percent = nvml::figure(known ? nvml::success : status, latest[user.pid].memory);
  }
}

}  // namespace

Listing<GpuUser> list_nvidia_users(const nvml::Library& nvml, nvml::Device device, GpuDetail detail) {
  const Absent unread{"each process's share has not been read yet"};
  std::vector<GpuUser> users;
  auto status =
      add_users<nvml::ProcessV2>(nvml.compute_processes, device, {.utilization_percent = unread}, users);
  if (status == nvml::function_not_found) {
    status =
        add_users<nvml::ProcessV1>(nvml.compute_processes_v1, device, {.utilization_percent = unread}, users);
  }
  if (status != nvml::success) return {.absent = nvml::describe(status)};
  add_users<nvml::ProcessV2>(nvml.graphics_processes, device,
                             {.utilization_percent = unread, .only_draws = true}, users);

  std::vector<GpuUser> clients;
  add_users<nvml::ProcessV2>(nvml.mps_processes, device,
                             {.utilization_percent = Absent{"MPS does not tell its clients' work apart"}},
                             clients);
  std::erase_if(
      users, [&](const GpuUser& user) { return std::ranges::count(clients, user.pid, &GpuUser::pid) > 0; });
  const bool must_divide = detail == GpuDetail::card_and_each_user && users.size() + clients.size() > 1;
  if (must_divide || (detail == GpuDetail::everything && !users.empty()))
    add_utilization(nvml, device, users);
  users.insert(users.end(), clients.begin(), clients.end());
  return {.items = users};
}

}  // namespace jobperf::probe
