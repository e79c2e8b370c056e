#include "daemon/host_tally.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "os/clock.hpp"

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

void HostTally::attach(int member_pid) {
  const SiteReport& report = state_->report;
  if (read(probe::Effort::routine) && report.cpu_is_from_cgroup && report.memory_is_from_cgroup) return;
  auto probe = std::make_unique<probe::NodeProbe>(scope_, "", probe::Placement{member_pid, false});
  if (!probe_ || folders_of(probe->place()) > folders_of(probe_->place())) begin_with(std::move(probe));
}

void HostTally::begin_with(std::unique_ptr<probe::NodeProbe> probe) {
  SiteReport& report = state_->report;
  Progress& progress = state_->progress;
  const std::uint64_t inode = inode_of(probe->place());
  const bool had_cgroup = progress.cgroup_inode != 0;
  if (inode == 0 && had_cgroup) return;  // the process has gone already
  const bool starts_from_zero =
      std::exchange(has_lost_its_cgroup_, false) || (!probe_ && had_cgroup && inode != progress.cgroup_inode);
  if (starts_from_zero && progress.awaits_totals) progress.has_lost_totals = true;
  progress.cgroup_inode = inode;
  probe_ = std::move(probe);

  const Sample first = probe_->sample(probe::Effort::thorough);
  const NodeSources sources = probe_->describe(first);
  report.method = sources.method;
  report.cpu_is_from_cgroup = sources.cpu == MeasuredBy::cgroup;
  report.memory_is_from_cgroup = sources.memory == MeasuredBy::cgroup;
  if (const auto limit = probe_->memory_limit_bytes()) report.job.memory_limit_bytes = *limit;
  for (const auto& info : metric_table) {
    Figure& total = report.values[info.metric];
    if (!total) total = Absent{sources.absent[info.metric]};
    if (info.kind != MetricKind::counter || !total) continue;
    double& offset = progress.offsets[std::string(info.name)];
    offset = starts_from_zero ? *total : std::max(offset, *total - first.values[info.metric].value_or(0));
  }
  take(first);
}

bool HostTally::read(probe::Effort effort) {
  if (!probe_) return false;
  const SiteReport& report = state_->report;
  const Sample sample = probe_->sample(effort);
  if ((report.cpu_is_from_cgroup && !sample.values[Metric::cpu]) ||
      (report.memory_is_from_cgroup && !sample.values[Metric::memory])) {
    detach();
    return false;
  }
  take(sample);
  return true;
}

void HostTally::take(const Sample& sample) {
  SiteReport& report = state_->report;
  Progress& progress = state_->progress;
  for (const auto& info : metric_table) {
    const auto value = sample.values[info.metric];
    if (!value) continue;
    if (info.kind == MetricKind::gauge) {
      report.values[info.metric] = *value;
      continue;
    }
    const auto offset = progress.offsets.find(info.name);
    report.values[info.metric].raise_to(*value + (offset == progress.offsets.end() ? 0 : offset->second));
  }
  report.totals_time = os::system_time();
}

void HostTally::detach() {
  probe_.reset();
  has_lost_its_cgroup_ = true;
  for (const auto& info : metric_table) {
    Figure& value = state_->report.values[info.metric];
    if (info.kind == MetricKind::gauge && value) value = 0;
  }
}

}  // namespace jobperf::daemon
