#include "daemon/host_meter.hpp"

#include <sys/stat.h>

namespace jobperf::daemon {
namespace {

int folders_of(const probe::CgroupPlace& place) {
  return int{!place.cpu_folder.empty()} + int{!place.memory_folder.empty()} +
         int{!place.process_folder.empty()};
}

std::uint64_t inode_of(const probe::CgroupPlace& place) {
  struct stat status{};
  const std::string& folder = place.cpu_folder.empty() ? place.process_folder : place.cpu_folder;
  return stat(folder.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

void HostMeter::attach(int member_pid) {
  const auto& sources = state_->report.measured.sources;
  if (read(probe::Effort::routine) && sources->cpu == MeasuredBy::cgroup &&
      sources->memory == MeasuredBy::cgroup)
    return;
  auto probe = std::make_unique<probe::NodeProbe>(scope_, system_->root, probe::Placement{member_pid, false});
  if (!probe_ || folders_of(probe->place()) > folders_of(probe_->place())) begin_with(std::move(probe));
}

void HostMeter::begin_with(std::unique_ptr<probe::NodeProbe> probe) {
  DaemonReport& report = state_->report;
  Progress& progress = state_->progress;
  const std::uint64_t inode = inode_of(probe->place());
  const bool had_cgroup = progress.cgroup_inode != 0;
  if (inode == 0 && had_cgroup) return;  // the process has gone already
  const bool is_new_cgroup =
      std::exchange(has_lost_its_cgroup_, false) || (!probe_ && had_cgroup && inode != progress.cgroup_inode);
  if (is_new_cgroup && progress.awaits_totals) progress.has_lost_totals = true;
  progress.cgroup_inode = inode;
  probe_ = std::move(probe);

  const Sample first = probe_->sample(probe::Effort::thorough);
  report.measured.sources = probe_->describe(first);
  if (const auto limit = report.measured.sources->memory_limit_bytes) report.job.memory_limit_bytes = *limit;
  for (const auto& info : metric_table) {
    if (info.kind != MetricKind::counter) continue;
    Series& series = report.measured.series[info.metric];
    series.expect_restart();
    if (is_new_cgroup) series.expect_zero();
  }
  take(first);
}

bool HostMeter::read(probe::Effort effort) {
  if (!probe_) return false;
  const NodeSources& sources = state_->report.measured.sources.value();
  const Sample sample = probe_->sample(effort);
  has_lost_its_cgroup_ = (sources.cpu == MeasuredBy::cgroup && !sample.values[Metric::cpu]) ||
                         (sources.memory == MeasuredBy::cgroup && !sample.values[Metric::memory]);
  if (!has_lost_its_cgroup_) {
    take(sample);
    return true;
  }
  probe_.reset();
  for (const auto& info : metric_table) {
    if (gauges_[info.metric]) gauges_[info.metric] = 0;
    // Glances since the last reading may have met a peak.
    if (const auto value = sample.values[info.metric]; value && info.kind == MetricKind::high_water)
      state_->report.measured.series[info.metric].add(info.kind, state_->report.totals_time, *value, true);
  }
  return false;
}

void HostMeter::take(const Sample& sample) {
  DaemonReport& report = state_->report;
  report.totals_time = system_->time();
  for (const auto& info : metric_table) {
    const auto value = sample.values[info.metric];
    if (!value) continue;
    if (info.kind == MetricKind::gauge) {
      gauges_[info.metric] = value;
    } else {
      report.measured.series[info.metric].add(info.kind, report.totals_time, *value, sample.last);
    }
  }
}

void HostMeter::add_gauges(double seconds) {
  for (const auto& info : metric_table) {
    if (const auto value = gauges_[info.metric])
      state_->report.measured.series[info.metric].add_held(*value, seconds);
  }
}

std::optional<double> HostMeter::latest(const MetricInfo<Metric>& info) const {
  return info.kind == MetricKind::gauge ? gauges_[info.metric]
                                        : state_->report.measured.series[info.metric].latest();
}

}  // namespace jobperf::daemon
