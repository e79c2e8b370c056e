#include "probe/process_memory.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "model/units.hpp"
#include "probe/kernel_text.hpp"
#include "probe/mapped_files.hpp"

namespace jobperf::probe {
namespace {

// Dividing shared pages among processes makes the kernel walk them. That is not worth it for a small process,
// and would stall a large one.
constexpr double smallest_sharer_bytes = 1 * mib;
constexpr double largest_walked_bytes = 1 * gib;

double data_in(double mapped_bytes) {
  return mapped_bytes >= least_mapped_data_bytes ? mapped_bytes : 0;
}

}  // namespace

// A thread has a stack and a record in the kernel, and page tables are needed for whatever is resident.
double kernel_bytes_of(const ProcessScan& scan) {
  constexpr double thread_bytes = 28 * kib;
  constexpr double process_bytes = 96 * kib;
  constexpr double bytes_for_each_table_byte = 450;
  double bytes = scan.threads * thread_bytes;
  for (const auto& process : scan.worker_stats)
    bytes += process_bytes + (process.resident_bytes / bytes_for_each_table_byte);
  return bytes;
}

void ProcessMemoryMeter::begin() {
  faults_.on_the_node();
  unmapped_shared_bytes({});
  last_faults_ = 0;
}

bool ProcessMemoryMeter::has_news(const ProcessScan& scan) const {
  const auto is_as_it_was = [&](const ProcessStat& process) {
    const auto last = last_.find(process.pid);
    return last != last_.end() && last->second.stat.resident_bytes == process.resident_bytes;
  };
  return last_faults_ != scan.faults || scan.may_have_lost_counts ||
         scan.worker_stats.size() != last_.size() || !std::ranges::all_of(scan.worker_stats, is_as_it_was);
}

void ProcessMemoryMeter::add(const ProcessScan& scan, double mapped_file_bytes) {
  const auto on_the_node = faults_.on_the_node();
  if (!has_news(scan)) {
    upper_bytes_ = std::max(upper_bytes_, most_held_bytes_ + unmapped_shared_bytes(last_));
    return;
  }
  Readings processes;
  for (const auto& process : scan.worker_stats) {
    if (const auto memory = procfs_.memory(process.pid)) processes[process.pid] = {process, *memory};
  }
  const bool is_first = !last_faults_;
  const double own_faults = scan.faults - last_faults_.value_or(0);
  PageFaults::Counts faults{own_faults, on_the_node ? on_the_node->huge : own_faults};
  if (is_first) faults = {scan.faults, most_huge_faults_of_ended(scan)};
  if (scan.may_have_lost_counts && on_the_node) faults.all = std::max(own_faults, on_the_node->all);

  const double by_faults = most_held_bytes_ + faults_.bytes(faults);
  const double by_marks = bound_by_marks(processes, faults);
  share_out(processes);
  if (!is_first) most_held_bytes_ = std::max(held_bytes_, std::min(most_held_bytes_, by_faults));
  for (const auto& [pid, process] : processes)
    largest_mapped_bytes_ = std::max(largest_mapped_bytes_, process.memory.mapped_file_bytes);
  for (const auto& [pid, process] : processes) note_high_water(process.memory.high_water_bytes);

  lower_bytes_ = std::max(lower_bytes_, held_bytes_ - overlap_bytes_);
  const double kernel_bytes = kernel_bytes_of(scan);
  peak_bytes_ = std::max(peak_bytes_, held_bytes_ + kernel_bytes + data_in(mapped_file_bytes));
  const double bound = is_first ? by_marks : std::min(by_marks, by_faults + mapped_file_bytes);
  upper_bytes_ = std::max(
      {upper_bytes_, peak_bytes_, bound + kernel_bytes + swap_bytes_ + unmapped_shared_bytes(processes)});
  last_ = std::move(processes);
  last_faults_ = scan.faults;
}

// Each living process has a mark of its own. One that has ended held what it had, and what it faulted in
// since.
double ProcessMemoryMeter::bound_by_marks(const Readings& processes, PageFaults::Counts faults) const {
  const auto same_in = [](const Readings& readings, const Reading& process) -> const Reading* {
    const auto other = readings.find(process.stat.pid);
    // A process that runs another program gets a new mark.
    const bool is_same = other != readings.end() &&
                         other->second.stat.start_ticks == process.stat.start_ticks &&
                         other->second.stat.name == process.stat.name;
    return is_same ? &other->second : nullptr;
  };
  double bytes = 0;
  double ended_faults = faults.all;
  for (const auto& [pid, process] : processes) {
    bytes += process.memory.high_water_bytes;
    if (const Reading* before = same_in(last_, process)) {
      ended_faults -= process.stat.own_faults - before->stat.own_faults;
    } else if (!last_.contains(pid)) {
      ended_faults -= process.stat.own_faults;
    }
  }
  for (const auto& [pid, process] : last_) {
    if (same_in(processes, process) == nullptr) bytes += process.memory.held_bytes;
  }
  return bytes + faults_.bytes({ended_faults, faults.huge});
}

void ProcessMemoryMeter::share_out(const Readings& processes) {
  const auto may_share = [](const auto& process) {
    return process.second.memory.held_bytes >= smallest_sharer_bytes;
  };
  const bool any_sharing = std::ranges::count_if(processes, may_share) > 1;
  held_bytes_ = overlap_bytes_ = most_held_bytes_ = swap_bytes_ = 0;
  double largest_shared_bytes = 0;
  std::vector<std::pair<int, double>> divided;
  for (const auto& entry : processes) {
    const auto& [stat, memory] = entry.second;
    swap_bytes_ += memory.swap_bytes;
    if (any_sharing && may_share(entry) &&
        memory.held_bytes + memory.mapped_file_bytes <= largest_walked_bytes) {
      divided.emplace_back(stat.pid, procfs_.proportional_bytes(stat.pid).value_or(memory.held_bytes));
      continue;
    }
    most_held_bytes_ += memory.held_bytes;
    largest_shared_bytes = std::max(largest_shared_bytes, memory.shared_bytes);
    double own_bytes = memory.held_bytes - memory.shared_bytes;
    // A forked copy shares its parent's pages until it writes to them, and each such write is a fault.
    const auto parent = processes.find(stat.parent);
    if (stat.is_forked_copy && may_share(entry) && parent != processes.end()) {
      const double growth = memory.held_bytes - parent->second.memory.held_bytes;
      own_bytes = std::min(own_bytes, std::max(growth, faults_.bytes({.all = stat.own_faults})));
    }
    if (stat.is_forked_copy && may_share(entry) && any_sharing) overlap_bytes_ += own_bytes;
    held_bytes_ += own_bytes;
  }
  held_bytes_ += largest_shared_bytes;
  // If a process has ended meanwhile, those read after it were given its pages, so it must not count too.
  for (const auto& [pid, share] : divided) {
    const double left_bytes = procfs_.memory(pid).value_or(ProcessMemory{}).held_bytes;
    const double bytes = std::min(share, left_bytes);
    held_bytes_ += bytes;
    // Faults were counted before the walk, so the next bound starts from what was held then.
    most_held_bytes_ += bytes + std::max(0.0, processes.at(pid).memory.held_bytes - left_bytes);
  }
}

// No process holds a file in /dev/shm that it has not mapped. The job's are among the node's new ones.
double ProcessMemoryMeter::unmapped_shared_bytes(const Readings& processes) {
  const double on_the_node = keyed_value(procfs_.system_file("meminfo"), "Shmem").value_or(0);
  least_shared_bytes_ = std::min(on_the_node, least_shared_bytes_.value_or(on_the_node));
  double mapped = 0;
  for (const auto& [pid, process] : processes) mapped = std::max(mapped, process.memory.shared_bytes);
  return std::max(0.0, on_the_node - *least_shared_bytes_ - mapped);
}

void ProcessMemoryMeter::note_high_water(double bytes) {
  upper_bytes_ = std::max(upper_bytes_, bytes);
  // The mark includes mapped files, so it reveals a spike only where those are a small part of it.
  if (largest_mapped_bytes_ < bytes / 10) peak_bytes_ = std::max(peak_bytes_, bytes - largest_mapped_bytes_);
}

void ProcessMemoryMeter::add_to(Sample& sample) const {
  sample.values[Metric::memory] = held_bytes_;
  sample.values[Metric::memory_overlap] = overlap_bytes_;
  sample.values[Metric::swap] = swap_bytes_;
  add_peaks_to(sample);
}

void ProcessMemoryMeter::add_peaks_to(Sample& sample) const {
  sample.values[Metric::memory_peak] = peak_bytes_;
  sample.values[Metric::memory_peak_lower] = lower_bytes_;
  sample.values[Metric::memory_peak_upper] = upper_bytes_;
  sample.values[Metric::mapped_peak] = data_in(largest_mapped_bytes_);
}

}  // namespace jobperf::probe
