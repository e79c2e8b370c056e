#include "probe/node_probe.hpp"

#include <algorithm>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "probe/thread_census.hpp"

namespace jobperf::probe {
namespace {

// The seconds until processes are scanned again. A costly scan earns a longer pause, so the cost stays flat.
double scan_pause(double cost_seconds, size_t processes, bool only_source) {
  constexpr double share_of_a_core_beside_a_cgroup = 0.00005;
  constexpr double share_of_a_core_as_only_source = 0.01;
  constexpr size_t many_processes = 256;
  constexpr double seconds_a_process = 0.5;
  const double pause = only_source ? cost_seconds / share_of_a_core_as_only_source
                                   : std::max(cost_seconds / share_of_a_core_beside_a_cgroup,
                                              static_cast<double>(processes) * seconds_a_process);
  // With the wait for the next sample, the process list is at most 30 s old, or two minutes in a job of 256
  // processes or more.
  return std::min(pause, processes < many_processes ? 27.5 : 115.5);
}

double glance_pause(double cost_seconds) {
  constexpr double share_of_a_core = 0.001;
  return std::max(cost_seconds / share_of_a_core, 1.0);
}

// Without persistence mode, NVIDIA's driver takes seconds to start.
double gpu_patience_seconds(Effort effort) {
  if (effort == Effort::routine) return 0;
  return effort == Effort::thorough ? 3.5 : 0.5;
}

std::string why_absent(Metric metric, int cgroup_version, bool has_memory_cgroup) {
  switch (metric) {
    case Metric::cpu_pressure:
    case Metric::memory_pressure:
    case Metric::io_pressure:
      return cgroup_version == 2 ? "the kernel keeps no pressure figures"
                                 : "it needs a job cgroup of version 2";
    case Metric::memory_peak_upper:
      return "the kernel keeps no high-water mark, and sets the job no limit";
    case Metric::read:
    case Metric::written:
      return "the kernel keeps no I/O counts";
    default:
      return has_memory_cgroup ? "the kernel does not count it" : "the job has no memory cgroup";
  }
}

}  // namespace

NodeProbe::NodeProbe(const JobScope& scope, const std::string& root, Placement placement)
    : scope_(scope),
      placement_(placement),
      procfs_(root),
      place_(locate_job_cgroup(placement.member_pid == 0 ? procfs_.own_file("cgroup")
                                                         : procfs_.file(placement.member_pid, "cgroup"),
                               procfs_.own_file("mountinfo"), scope, root)),
      job_(open_cgroup(place_)),
      own_step_(scope.sampler_has_own_step ? open_cgroup(place_.child(place_.own_step)) : nullptr),
      cgroup_has_cpu_(job_ && job_->cpu_seconds()),
      cgroup_has_memory_(job_ && job_->memory()),
      finder_(procfs_, scope),
      scanner_(procfs_, scope),
      gpus_(scope.gpus, root) {}

Sample NodeProbe::sample(Effort effort) {
  Sample sample{.time = os::now(), .last = effort == Effort::last};
  std::optional<double> cgroup_cpu = cgroup_has_cpu_ ? job_->cpu_seconds() : std::nullopt;
  if (cgroup_cpu && own_step_) *cgroup_cpu -= own_step_->cpu_seconds().value_or(0);
  const auto memory = cgroup_has_memory_ ? job_->memory() : std::nullopt;

  const bool scans = effort != Effort::routine || sample.time >= next_scan_time_ ||
                     (memory && peak_.suspects_spike(*memory));
  if (scans) scan_processes(sample);
  if (scans && table_ && !sample.last)
    sample.processes = table_->list(procfs_, scan_.worker_stats, sample.time);
  if (job_) job_->add_events(sample, scans);
  if (cgroup_cpu)
    sample.values[Metric::cpu] =
        std::max(0.0, *cgroup_cpu - scanner_.monitor_cpu_seconds() - supervisor_cpu_seconds_);
  if (memory) add_cgroup_memory(*memory, sample);
  gpus_.add_to(sample, gpu_patience_seconds(effort), [&] { return list_processes(); });
  return sample;
}

std::vector<int> NodeProbe::list_processes() {
  return job_ ? cgroup_processes(place_.process_folder, own_step_ ? place_.own_step : "") : finder_.find();
}

void NodeProbe::scan_processes(Sample& sample) {
  const double cpu_before = os::thread_cpu_seconds();
  scan_ = scanner_.scan(list_processes());
  sample.values[Metric::processes] = static_cast<double>(scan_.workers.size());
  sample.values[Metric::threads] = scan_.threads;
  count_threads(procfs_, scan_.worker_stats, sample);
  if (scan_.io) {
    sample.values[Metric::read] = scan_.io->read_bytes;
    sample.values[Metric::written] = scan_.io->written_bytes;
  }
  if (!cgroup_has_cpu_) sample.values[Metric::cpu] = scan_.cpu_seconds;
  if (!cgroup_has_memory_) {
    process_memory_.measure(procfs_, scan_.workers, sample);
  } else if (own_step_) {
    scan_.monitor_memory_bytes += own_step_->memory().value_or(CgroupMemory{}).held_bytes;
  }
  supervisor_cpu_seconds_ =
      supervisors_.cpu_seconds(place_, scope_.supervisor_cgroup, own_step_ ? place_.own_step : "");

  const double cost = os::thread_cpu_seconds() - cpu_before;
  const bool only_source = !cgroup_has_cpu_ || !cgroup_has_memory_;
  next_scan_time_ = sample.time + scan_pause(cost, scan_.workers.size(), only_source);
  if (!placement_.paces_scans) next_scan_time_ = only_source ? 0 : std::numeric_limits<double>::infinity();
  if (only_source) next_glance_time_ = sample.time + glance_pause(cost);
}

NodeDetail NodeProbe::detail() {
  if (!detail_) detail_.emplace(procfs_, scope_);
  const double time = os::now();
  return detail_->read(scanner_.scan(list_processes()).worker_stats, time);
}

void NodeProbe::glance_if_due() {
  Sample unsent{.time = os::now()};
  if (unsent.time < next_glance_time_) return;
  const double next_scan_time = next_scan_time_;  // the next sample must still get its own scan
  scan_processes(unsent);
  next_scan_time_ = next_scan_time;
}

void NodeProbe::add_cgroup_memory(CgroupMemory memory, Sample& sample) {
  memory.held_bytes = std::max(0.0, memory.held_bytes - scan_.monitor_memory_bytes);
  const auto io = scan_.io.value_or(ProcessIo{});
  peak_.update(memory, io.read_bytes + io.written_bytes);
  sample.values[Metric::memory] = memory.held_bytes;
  sample.values[Metric::memory_overlap] = 0;
  sample.values[Metric::cache] = memory.cache_bytes;
  sample.values[Metric::swap] = memory.swap_bytes;
  sample.values[Metric::memory_peak] = peak_.bytes();
  sample.values[Metric::memory_peak_upper] =
      memory.high_water_bytes ? memory.high_water_bytes : job_->memory_limit_bytes();
}

double NodeProbe::ended_steps_cpu_seconds() const {
  if (!cgroup_has_cpu_) return 0;
  double seconds = job_->cpu_seconds().value_or(0);
  for (const auto& step : os::list_folders(place_.cpu_folder)) {
    seconds -= open_cgroup(place_.child(step))->cpu_seconds().value_or(0);
  }
  return std::max(0.0, seconds);
}

NodeSources NodeProbe::describe(const Sample& first) const {
  NodeSources sources{.method = "processes",
                      .cpu = cgroup_has_cpu_ ? MeasuredBy::cgroup : MeasuredBy::processes,
                      .memory = cgroup_has_memory_ ? MeasuredBy::cgroup : MeasuredBy::processes,
                      .ended_steps_cpu_seconds = ended_steps_cpu_seconds(),
                      .oldest_process_seconds = 0,
                      .memory_limit_bytes = memory_limit_bytes()};
  sources.has_lasting_step =
      cgroup_has_memory_ && std::ranges::any_of(scope_.lasting_steps, [&](const std::string& step) {
        return os::exists(place_.child(scope_.step_cgroup_prefix + step).memory_folder);
      });
  for (const auto& process : scan_.worker_stats) {
    sources.oldest_process_seconds =
        std::max(*sources.oldest_process_seconds, os::system_time() - start_time_of(process));
  }
  if (cgroup_has_cpu_ || cgroup_has_memory_) {
    sources.method = "cgroup v" + std::to_string(place_.version);
    if (cgroup_has_cpu_ != cgroup_has_memory_) sources.method += " and processes";
  }
  for (const auto& info : metric_table) {
    if (first.values[info.metric]) continue;
    sources.absent[info.metric] = why_absent(info.metric, place_.version, cgroup_has_memory_);
  }
  return sources;
}

}  // namespace jobperf::probe
