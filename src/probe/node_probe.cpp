#include "probe/node_probe.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "probe/thread_census.hpp"
#include "probe/wary_reads.hpp"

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

// For scans between samples. Beside a cgroup they add only mapped files and threads, which change slowly.
CpuBudget glance_budget(const JobScope& scope, Placement placement, bool has_memory_cgroup) {
  if (has_memory_cgroup) return placement.paces_scans ? CpuBudget(0.0004, 0.03) : CpuBudget(0.00005, 0.02);
  return {scope.root_pid == 0 ? 0.001 : 0.002, 0.1};
}

// Without persistence mode, NVIDIA's driver takes seconds to start.
double gpu_patience_seconds(Effort effort) {
  if (effort == Effort::routine || effort == Effort::hurried) return 0;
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
    case Metric::storage_read:
    case Metric::storage_written:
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
      process_memory_(root),
      glance_budget_(glance_budget(scope, placement, cgroup_has_memory_)),
      growth_budget_(placement.paces_scans ? 0.001 : 0.0001, 0.1),
      node_growth_(cgroup_has_memory_),
      gpus_(scope.gpus, root),
      managed_memory_(root) {
  if (cgroup_has_memory_) cgroup_memory_.emplace(*job_, root);
  if (scope.root_pid != 0) process_memory_.begin();
}

Sample NodeProbe::sample(Effort effort) {
  Sample sample{.time = os::now(), .last = effort == Effort::last || effort == Effort::hurried};
  const std::optional<double> cgroup_cpu = cgroup_cpu_seconds();
  bool scans = effort != Effort::routine || sample.time >= next_scan_time_;
  if (effort == Effort::hurried) scans = !cgroup_has_cpu_ || !cgroup_has_memory_;
  const bool rests = effort == Effort::routine && !scans && cgroup_memory_ &&
                     cgroup_memory_->is_at_rest(cgroup_cpu, sample.time);
  const auto memory = cgroup_memory_ && !rests ? cgroup_memory_->read() : std::nullopt;

  if (scans) add_scan(sample);
  if (scans && table_ && !sample.last)
    sample.processes = table_->list(procfs_, scan_.worker_stats, sample.time);
  if (job_) job_->add_events(sample, scans);
  if (cgroup_cpu)
    sample.values[Metric::cpu] =
        std::max(0.0, *cgroup_cpu - scanner_.monitor_cpu_seconds() - supervisor_cpu_seconds_);
  if (memory && scans) scanned_faults_ = memory->faults;
  if (memory) add_cgroup_memory(*memory, sample.time);
  if (cgroup_memory_) cgroup_memory_->add_to(sample, rests || memory);
  if (scans) add_programs(sample.time);
  if (std::exchange(has_untold_scan_, false)) {
    sample.values[Metric::processes] = static_cast<double>(scan_.workers.size());
    sample.values[Metric::threads] = scan_.threads;
    add_io(sample);
    add_what_scans_have_met(sample);
  }
  told_peak_bytes_ = sample.values[Metric::memory_peak].value_or(0);
  told_upper_bytes_ = sample.values[Metric::memory_peak_upper].value_or(0);
  gpus_.add_to(sample, gpu_patience_seconds(effort), [&] { return list_processes(); });
  return sample;
}

std::optional<double> NodeProbe::cgroup_cpu_seconds() {
  std::optional<double> seconds = cgroup_has_cpu_ ? job_->cpu_seconds() : std::nullopt;
  if (seconds && own_step_) *seconds -= own_step_->cpu_seconds().value_or(0);
  return seconds;
}

bool NodeProbe::programs_need_a_scan(double time) {
  constexpr double least_news_seconds = 0.1;
  return programs_ && programs_->is_due(time) &&
         cgroup_cpu_seconds().value_or(0) > programs_->scanned_cpu_seconds() + least_news_seconds;
}

void NodeProbe::add_programs(double time) {
  if (!programs_) return;
  programs_->add(procfs_, scan_,
                 {time, cgroup_cpu_seconds().value_or(scan_.cpu_seconds),
                  cgroup_memory_ ? cgroup_memory_->held_bytes() : process_memory_.held_bytes()});
}

Census NodeProbe::census() {
  const double time = census_time_ = os::now();
  scan_processes();
  if (const auto memory = cgroup_memory_ ? cgroup_memory_->read() : std::nullopt)
    add_cgroup_memory(*memory, time);
  add_programs(time);
  const auto cgroup_cpu = cgroup_cpu_seconds();
  return {scan_.worker_stats, cgroup_cpu ? *cgroup_cpu - scanner_.monitor_cpu_seconds() : scan_.cpu_seconds,
          cgroup_memory_ ? cgroup_memory_->thrash_seconds() : 0};
}

std::vector<GpuSample> NodeProbe::read_gpus() {
  Sample sample;
  gpus_.add_to(sample, 0, [&] { return list_processes(); });
  return std::move(sample.gpus);
}

void NodeProbe::glance() {
  constexpr double few_faults = 32;
  const double time = os::now();
  auto memory = cgroup_memory_ && cgroup_memory_->has_news(time) ? cgroup_memory_->read() : std::nullopt;
  // A job that has no page faults has neither started a thread nor touched a mapped file.
  const double faults = memory ? memory->faults : (cgroup_memory_ ? cgroup_memory_->faults() : 0);
  const bool is_worth_a_scan = !cgroup_has_cpu_ || !cgroup_memory_ || faults > scanned_faults_ + few_faults;
  CpuBudget* budget = is_worth_a_scan ? budget_for_a_scan(time) : nullptr;
  if (budget == nullptr && glance_budget_.allows(time) && programs_need_a_scan(time))
    budget = &glance_budget_;
  if (budget == nullptr) {
    if (memory) add_cgroup_memory(*memory, time);
    return;
  }
  if (cgroup_memory_ && !memory) memory = cgroup_memory_->read();
  const double cpu_before = reading_cpu_seconds();
  scan_processes();
  if (memory) add_cgroup_memory(*memory, time);
  add_programs(time);
  budget->spend(reading_cpu_seconds() - cpu_before, time);
  scanned_faults_ = faults;
}

// Only a scan finds memory that no cgroup of the job is charged for, so there is a reserve for when that
// grows.
CpuBudget* NodeProbe::budget_for_a_scan(double time) {
  if (glance_budget_.allows(time)) return &glance_budget_;
  return growth_budget_.allows(time) && node_growth_.has_grown(procfs_) ? &growth_budget_ : nullptr;
}

std::optional<Sample> NodeProbe::peak_news(double least_share, double least_bytes) {
  const auto is_news = [&](double bytes, double told_bytes) {
    return bytes > (told_bytes * (1 + least_share)) + least_bytes;
  };
  const double peak = cgroup_memory_ ? cgroup_memory_->peak_bytes() : process_memory_.peak_bytes();
  const double upper =
      cgroup_memory_ ? cgroup_memory_->upper_bytes().value_or(0) : process_memory_.upper_bytes();
  if (!is_news(peak, told_peak_bytes_) && !is_news(upper, told_upper_bytes_)) return std::nullopt;
  told_peak_bytes_ = peak;
  told_upper_bytes_ = upper;
  Sample news{.time = os::now()};
  if (cgroup_memory_) {
    cgroup_memory_->add_to(news, false);
  } else {
    process_memory_.add_peaks_to(news);
  }
  add_what_scans_have_met(news);
  return news;
}

std::vector<int> NodeProbe::list_processes() {
  return job_ ? cgroup_processes(place_.process_folder, own_step_ ? place_.own_step : "") : finder_.find();
}

void NodeProbe::scan_processes() {
  scan_ = scanner_.scan(job_ ? list_processes() : finder_.find_with_ended(os::now()));
  has_untold_scan_ = true;
  node_growth_.start_again(procfs_);
  mapped_files_.find(procfs_, scan_.worker_stats);
  java_heaps_.add(procfs_, scan_.worker_stats);
  const auto ignorers = std::ranges::count_if(scan_.worker_stats, &ProcessStat::ignores_sigchld);
  sigchld_ignorers_ = std::max(sigchld_ignorers_, static_cast<double>(ignorers));
  if (cgroup_has_memory_) {
    read_monitors_memory();
  } else {
    process_memory_.add(scan_, mapped_files_.bytes(procfs_));
  }
}

void NodeProbe::read_monitors_memory() {
  monitor_memory_bytes_ = scanner_.monitor_memory_bytes();
  if (own_step_) monitor_memory_bytes_ += own_step_->memory().value_or(CgroupMemory{}).held_bytes();
}

void NodeProbe::add_scan(Sample& sample) {
  const double cpu_before = os::thread_cpu_seconds();
  scan_processes();
  count_threads(procfs_, scan_.worker_stats, sample);
  if (!cgroup_has_cpu_) sample.values[Metric::cpu] = scan_.cpu_seconds;
  if (!cgroup_has_memory_) process_memory_.add_to(sample);
  supervisor_cpu_seconds_ =
      supervisors_.cpu_seconds(place_, scope_.supervisor_cgroup, own_step_ ? place_.own_step : "");

  const double cost = os::thread_cpu_seconds() - cpu_before;
  const bool only_source = !cgroup_has_cpu_ || !cgroup_has_memory_;
  next_scan_time_ = sample.time + scan_pause(cost, scan_.workers.size(), only_source);
  if (!placement_.paces_scans) next_scan_time_ = only_source ? 0 : std::numeric_limits<double>::infinity();
}

void NodeProbe::add_io(Sample& sample) const {
  if (!scan_.io) return;
  // Only the count for storage includes mapped files.
  sample.values[Metric::read] = std::max(scan_.io->read_bytes, scan_.io->storage_read_bytes);
  sample.values[Metric::written] = scan_.io->written_bytes;
  sample.values[Metric::storage_read] = scan_.io->storage_read_bytes;
  sample.values[Metric::storage_written] = scan_.io->storage_written_bytes;
}

void NodeProbe::add_what_scans_have_met(Sample& sample) const {
  sample.values[Metric::sigchld_ignorers] = sigchld_ignorers_;
  sample.values[Metric::limit_sized_jvms] = static_cast<double>(java_heaps_.most_sized_by_limit());
}

NodeDetail NodeProbe::detail() {
  if (!detail_) detail_.emplace(procfs_, scope_);
  const double time = os::now();
  return detail_->read(scanner_.scan(list_processes()).worker_stats, time);
}

void NodeProbe::add_cgroup_memory(const CgroupMemory& memory, double time) {
  // A look's process for stacks grows between scans, and ends just after its last census.
  constexpr double longest_census_pause_seconds = 5;
  if (time < census_time_ + longest_census_pause_seconds) read_monitors_memory();
  ProcessHints hints{.monitor_bytes = monitor_memory_bytes_,
                     .mapped_file_bytes = mapped_files_.bytes(procfs_),
                     .kernel_bytes = kernel_bytes_of(scan_)};
  hints.managed_bytes = managed_memory_.bytes(
      memory.kernel_bytes - memory.reclaimable_kernel_bytes.value_or(0) - hints.kernel_bytes, time,
      [&] { return list_processes(); });
  if (!cgroup_memory_->has_begun()) {
    constexpr double rounding_seconds = 0.05;
    const auto io = scan_.io.value_or(ProcessIo{});
    hints.storage_bytes = io.storage_read_bytes + io.storage_written_bytes;
    hints.most_huge_faults = most_huge_faults_of_ended(scan_) + most_huge_faults_of_living(procfs_, scan_);
    hints.oldest_seconds = oldest_process_seconds();
    hints.has_ended_steps = ended_steps_cpu_seconds() > rounding_seconds;
  }
  cgroup_memory_->add(memory, hints, time);
}

double NodeProbe::oldest_process_seconds() const {
  double seconds = 0;
  for (const auto& process : scan_.worker_stats)
    seconds = std::max(seconds, os::system_time() - start_time_of(process));
  return seconds;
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
                      .oldest_process_seconds = oldest_process_seconds(),
                      .memory_limit_bytes = memory_limit_bytes()};
  sources.has_lasting_step =
      cgroup_has_memory_ && std::ranges::any_of(scope_.lasting_steps, [&](const std::string& step) {
        const CgroupPlace place = place_.child(scope_.step_cgroup_prefix + step);
        return os::exists(place.memory_folder) && (!cgroup_has_cpu_ || os::exists(place.cpu_folder));
      });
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
