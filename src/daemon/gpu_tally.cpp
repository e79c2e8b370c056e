#include "daemon/gpu_tally.hpp"

#include <algorithm>
#include <iterator>

#include "daemon/dcgm_mapping.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace jobperf::daemon {
namespace {

bool was_used(const SiteGpu& gpu) {
  return gpu.process_count.value_or(0) > 0;
}

// A card that was lost before a restart no longer tells its UUID.
std::optional<SiteGpu> take(std::vector<SiteGpu>& gpus, const probe::GpuIdentity& identity) {
  const auto found = identity.is_reachable ? std::ranges::find(gpus, identity.uuid, &SiteGpu::uuid)
                                           : std::ranges::find(gpus, identity.index, &SiteGpu::index);
  if (found == gpus.end()) return std::nullopt;
  SiteGpu gpu = std::move(*found);
  gpus.erase(found);
  return gpu;
}

// After a restart, those that it was found to use count for more than those that it was said to have.
std::string gpus_to_look_for(const SiteReport& report) {
  std::vector<std::string> uuids;
  for (const auto& gpu : report.gpus.items) {
    if (was_used(gpu)) uuids.push_back(gpu.uuid);
  }
  return std::ssize(uuids) >= report.job.gpu_count ? join(uuids, ",") : report.job.gpu_list;
}

// By how much a card's counter has grown. It starts again when the driver is reloaded.
double growth(Counters& counters, std::string_view name, double value) {
  const auto known = counters.try_emplace(std::string(name), value).first;
  return std::max(0.0, value - std::exchange(known->second, value));
}

const GpuHealth& health_of(const probe::GpuReading& reading) {
  static const GpuHealth unknown = GpuHealth::unknown(gpu_lacks_it);
  return reading.health ? *reading.health : unknown;
}

SiteGpu unread_gpu(const probe::GpuIdentity& identity) {
  SiteGpu gpu{.uuid = identity.uuid,
              .model = identity.model,
              .index = identity.index,
              .process_count = Absent{never_sampled}};
  for (const auto& info : gpu_gauge_table) gpu.gauges[info.metric] = Statistic::absent(never_sampled);
  return gpu;
}

void add_gauges(const GpuSample& sample, const GpuHealth& health, double seconds, SiteGpu& gpu) {
  for (const auto& info : gpu_gauge_table) {
    const auto metric = find_metric(gpu_metric_table, info.name);
    gpu.gauges[info.metric].add(metric ? sample.values[*metric] : health.memory_utilization_percent, seconds);
  }
  gpu.is_shared = gpu.is_shared || sample.is_shared;
}

}  // namespace

GpuTally::GpuTally(const std::shared_ptr<probe::GpuFleet>& fleet, JobState& state)
    : state_(&state), probe_(state.report.job.gpu_count, gpus_to_look_for(state.report), fleet) {}

void GpuTally::read(Reading purpose, double seconds, const probe::GpuProbe::ListJob& list_job) {
  Sample sample{.last = purpose == Reading::last};
  probe_.add_to(sample, 0, list_job);
  Listing<SiteGpu>& gpus = state_->report.gpus;
  gpus.absent = sample.gpu_problem;
  latest_ = std::move(sample.gpus);
  if (latest_.empty()) return;

  auto earlier = std::exchange(gpus.items, {});
  for (auto& latest : latest_) {
    const probe::GpuReader& reader = probe_.reader_of(latest);
    auto known = take(earlier, reader.identity());
    if (!known) state_->progress.gpu_counters.erase(latest.uuid);
    SiteGpu& gpu = gpus.items.emplace_back(known ? std::move(*known) : unread_gpu(reader.identity()));
    if (!latest.problem.empty()) gpus.absent = latest.problem;
    count(latest, reader.latest(), gpu);
    latest.values[GpuMetric::energy] = gpu.energy_joules;
    gpu.memory_total_bytes.raise_to(latest.values[GpuMetric::memory_total]);
    if (purpose != Reading::sample) continue;
    add_gauges(latest, health_of(reader.latest()), seconds, gpu);
    add_processes(latest, reader.latest(), seconds, gpu);
  }
  // One that is no longer listed has vanished, if the job was seen on it, and was a wrong guess otherwise.
  std::ranges::copy_if(earlier, std::back_inserter(gpus.items), was_used);
}

void GpuTally::count(const GpuSample& sample, const probe::GpuReading& reading, SiteGpu& gpu) {
  Counters& counters = state_->progress.gpu_counters[gpu.uuid];
  const double now = os::system_time();
  const double last_time = now - growth(counters, "time", now);
  if (reading.problem.empty()) gpu.counted_seconds += growth(counters, "time of the last answer", now);
  const GpuHealth& health = health_of(reading);
  for (const auto& info : gpu_event_table) {
    const Figure& value = health.events[info.metric];
    gpu.events[info.metric].add(value ? growth(counters, info.name, *value) : value);
  }
  for (const auto& error : health.xid_errors) {
    if (error.time > last_time && gpu.xid_errors.size() < most_listed_xid_errors)
      gpu.xid_errors.push_back(error);
  }

  const Figure& card_joules = reading.values[GpuMetric::card_energy];
  const Figure& job_joules = sample.values[GpuMetric::energy];
  if (!card_joules) return gpu.energy_joules.add(card_joules);
  const double card_growth = growth(counters, "energy", *card_joules);
  if (!job_joules) {  // a part must not pass for the whole
    gpu.energy_joules = job_joules;
    return;
  }
  // The probe counts from its own start. While the service was down, the card went on counting.
  std::optional<double>& before = memories_[gpu.uuid].job_joules;
  const double unseen = gpu.is_shared || sample.is_shared ? 0 : card_growth;
  gpu.energy_joules = before && !gpu.energy_joules
                          ? *job_joules
                          : gpu.energy_joules.value_or(0) + (before ? *job_joules - *before : unseen);
  before = *job_joules;
}

void GpuTally::add_processes(const GpuSample& sample, const probe::GpuReading& reading, double seconds,
                             SiteGpu& gpu) {
  constexpr size_t most_listed = 64;
  if (!gpu.process_count)
    gpu.process_count = sample.processes.absent.empty() ? Figure(0) : Absent{sample.processes.absent};
  const auto before = std::exchange(memories_[gpu.uuid].pids, {});
  for (const auto& process : sample.processes.items) {
    memories_[gpu.uuid].pids.insert(process.pid);
    auto listed = std::ranges::find(gpu.processes, process.pid, &SiteGpuProcess::pid);
    if (listed == gpu.processes.end()) {
      if (!before.contains(process.pid)) gpu.process_count.add(1);
      if (gpu.processes.size() >= most_listed) continue;
      listed = gpu.processes.insert(listed, {process.pid, process.name});
    }
    const auto user = std::ranges::find(reading.users.items, process.pid, &probe::GpuUser::pid);
    listed->utilization_percent.add(user->utilization_percent, seconds);
    listed->memory_utilization_percent.add(user->memory_utilization_percent, seconds);
    listed->memory_bytes.add(process.memory_bytes, seconds);
  }
}

std::vector<std::string> GpuTally::dcgm_names() const {
  std::vector<std::string> names;
  names.reserve(latest_.size());
  for (const auto& gpu : latest_) names.push_back(dcgm_name(probe_.reader_of(gpu).identity()));
  return names;
}

}  // namespace jobperf::daemon
