#include "daemon/gpu_meter.hpp"

#include <algorithm>
#include <utility>

#include "daemon/dcgm_mapping.hpp"

namespace jobperf::daemon {
namespace {

// How much a card's counter has grown since it was last read. It starts again when the driver is reloaded.
double growth(Counters& counters, std::string_view name, double value) {
  const auto known = counters.try_emplace(std::string(name), value).first;
  return std::max(0.0, value - std::exchange(known->second, value));
}

const GpuHealth& health_of(const probe::GpuReading& reading) {
  static const GpuHealth unknown = GpuHealth::unknown(gpu_lacks_it);
  return reading.health ? *reading.health : unknown;
}

void add_gauges(const GpuSample& share, GpuMeter::Purpose purpose, double seconds, GpuTimeline& gpu) {
  for (const auto& info : gpu_metric_table) {
    const Figure& value = share.values[info.metric];
    if (purpose != GpuMeter::Purpose::end) gpu.latest.values[info.metric] = value;
    const bool counts = purpose == GpuMeter::Purpose::sample || info.metric == GpuMetric::memory_total;
    if (value && counts && info.kind == MetricKind::gauge) gpu.series[info.metric].add_held(*value, seconds);
  }
}

}  // namespace

void GpuMeter::add(const std::vector<Card>& cards, Purpose purpose, double time, double seconds) {
  dcgm_names_.clear();
  if (cards.empty()) return;
  DaemonReport& report = state_->report;
  auto earlier = std::exchange(report.measured.gpus, {});
  for (const auto& card : cards) {
    dcgm_names_.push_back(dcgm_name(*card.identity));
    // A card that was lost before a restart no longer tells its UUID, so it is known by its index.
    const auto known = std::ranges::find_if(earlier, [&](const GpuTimeline& gpu) {
      return card.identity->is_reachable ? gpu.latest.uuid == card.identity->uuid
                                         : report.details_of(gpu).index == card.identity->index;
    });
    const bool is_new = known == earlier.end();
    GpuTimeline& gpu =
        report.measured.gpus.emplace_back(is_new ? GpuTimeline{card.share} : std::move(*known));
    if (!is_new) earlier.erase(known);
    const std::string& uuid = gpu.latest.uuid;
    GpuDetails& details = report.gpu_details[uuid];
    details.index = card.identity->index;
    if (!card.share.problem.empty()) report.measured.gpu_problem = card.share.problem;
    add_gauges(card.share, purpose, seconds, gpu);
    add_events(*card.reading, time, uuid);
    add_energy(card, time, gpu);
    // At the job's start, another process on the card may be the last of the job before.
    const bool is_sample = purpose == Purpose::sample;
    gpu.latest.is_shared = (!is_new && gpu.latest.is_shared) || (is_sample && card.share.is_shared);
    if (!is_sample) continue;
    details.memory_utilization_percent.add(health_of(*card.reading).memory_utilization_percent, seconds);
    add_processes(card, seconds, uuid);
  }
  // A GPU that is no longer listed has vanished if the job was seen on it. Otherwise it was a wrong guess.
  for (auto& gpu : earlier) {
    if (report.details_of(gpu).process_count.value_or(0) > 0) {
      report.measured.gpus.push_back(std::move(gpu));
    } else {
      report.gpu_details.erase(gpu.latest.uuid);
      state_->progress.gpu_counters.erase(gpu.latest.uuid);
    }
  }
}

void GpuMeter::add_events(const probe::GpuReading& reading, double time, const std::string& uuid) {
  Counters& counters = state_->progress.gpu_counters[uuid];
  GpuDetails& details = state_->report.gpu_details[uuid];
  const double previous_time = time - growth(counters, "time", time);
  if (reading.problem.empty()) details.counted_seconds += growth(counters, "time of the last answer", time);
  const GpuHealth& health = health_of(reading);
  for (const auto& info : gpu_event_table) {
    const Figure& value = health.events[info.metric];
    details.events[info.metric].add(value ? growth(counters, info.name, *value) : value);
  }
  for (const auto& error : health.xid_errors) {
    if (error.time > previous_time && details.xid_errors.size() < most_listed_xid_errors)
      details.xid_errors.push_back(error);
  }
}

void GpuMeter::add_energy(const Card& card, double time, GpuTimeline& gpu) {
  Series& energy = gpu.series[GpuMetric::energy];
  Figure job_joules = card.share.values[GpuMetric::energy];
  if (const Figure& card_joules = card.reading->values[GpuMetric::card_energy]) {
    Counters& counters = state_->progress.gpu_counters[gpu.latest.uuid];
    const auto [is_whole, is_new_probe] =
        has_whole_energy_.try_emplace(gpu.latest.uuid, energy.latest() || !counters.contains("energy"));
    // A probe counts from its own start. While jobperfd was down, the card went on counting.
    const double card_growth = growth(counters, "energy", *card_joules);
    if (is_new_probe) energy.expect_zero(gpu.latest.is_shared || card.share.is_shared ? 0 : card_growth);
    if (job_joules && !is_whole->second)
      job_joules = Absent{"the job's share before jobperfd restarted is not known"};
    if (job_joules) {
      energy.add(MetricKind::counter, time, *job_joules, false);
    } else {
      energy.state.latest.reset();  // what was counted so far must not pass for the whole
    }
  }
  gpu.latest.values[GpuMetric::energy] = {energy.latest(), job_joules.reason()};
}

void GpuMeter::add_processes(const Card& card, double seconds, const std::string& uuid) {
  constexpr size_t most_listed = 64;
  GpuDetails& details = state_->report.gpu_details[uuid];
  const Listing<GpuProcess>& processes = card.share.processes;
  if (!details.process_count)
    details.process_count = processes.absent.empty() ? Figure(0) : Absent{processes.absent};
  const auto pids_before = std::exchange(pids_[uuid], {});
  for (const auto& process : processes.items) {
    pids_[uuid].insert(process.pid);
    auto listed = std::ranges::find(details.processes, process.pid, &GpuProcessUsage::pid);
    if (listed == details.processes.end()) {
      if (!pids_before.contains(process.pid)) details.process_count.add(1);
      if (details.processes.size() >= most_listed) continue;
      listed = details.processes.insert(listed, {process.pid, process.name});
    }
    const auto user = std::ranges::find(card.reading->users.items, process.pid, &probe::GpuUser::pid);
    listed->utilization_percent.add(user->utilization_percent, seconds);
    listed->memory_utilization_percent.add(user->memory_utilization_percent, seconds);
    listed->memory_bytes.add(process.memory_bytes, seconds);
  }
}

}  // namespace jobperf::daemon
