#include "probe/cgroup_meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/units.hpp"
#include "os/system.hpp"
#include "probe/mapped_files.hpp"

namespace jobperf::probe {
namespace {

// The kernel counts mapped shared memory among the mapped files.
double mapped_cache_bytes(const CgroupMemory& memory) {
  return std::max(0.0, std::min(memory.mapped_bytes - memory.shared_bytes, memory.cache_bytes));
}

}  // namespace

bool CgroupMemoryMeter::has_news(double time) {
  if (reader_.has_news()) return true;
  last_time_ = time;
  return false;
}

bool CgroupMemoryMeter::is_at_rest(std::optional<double> cpu_seconds, double time) {
  constexpr double longest_lag_seconds = 3;  // the kernel brings its counts up to date every two
  if (std::exchange(cpu_seconds_, cpu_seconds) != cpu_seconds || !cpu_seconds) change_time_ = time;
  return read_time_ > change_time_ + longest_lag_seconds && !has_news(time);
}

void CgroupMemoryMeter::add(const CgroupMemory& memory, const ProcessHints& hints, double time) {
  // The scheduler's own polls move the charge by a few pages, which are not worth a second reading.
  if (std::abs(memory.charged_bytes - last_.charged_bytes) > 1 * mib) change_time_ = time;
  read_time_ = time;
  const MemoryLook look = split(memory, hints);
  const double seconds = time - last_time_;
  if (peak_) {
    peak_->add(look, {seconds, faulted_bytes(memory), reader_.has_met_its_limit()});
    if (thrashes(memory, seconds)) thrash_seconds_ += seconds;
  } else {
    peak_.emplace(look, past_of(memory, hints));
  }
  // Counts that were behind must not fall, or the same faults would count twice.
  const double faults = std::max(last_.faults, memory.faults);
  const auto huge_faults = std::max(last_.huge_faults, memory.huge_faults);
  last_ = memory;
  last_.faults = faults;
  last_.huge_faults = huge_faults;
  last_time_ = time;
}

MemoryLook CgroupMemoryMeter::split(const CgroupMemory& memory, const ProcessHints& hints) {
  // Under cgroup v1, the kernel's records of files and cache look like the memory that it cannot give back.
  const double explained = hints.kernel_bytes + hints.managed_bytes;
  const double reclaimable = memory.reclaimable_kernel_bytes.value_or(std::clamp(
      memory.kernel_bytes - explained, 0.0, memory.cache_bytes * (bookkeeping_per_cached_byte - 1)));
  kernel_bytes_ = std::max(0.0, memory.kernel_bytes - reclaimable);
  if (!memory.reclaimable_kernel_bytes) kernel_bytes_ = std::min(kernel_bytes_, explained);
  held_bytes_ = std::max(0.0, memory.held_bytes() - hints.monitor_bytes);
  held_peak_bytes_ = std::max(held_peak_bytes_, held_bytes_);

  const double mapped = std::max(mapped_cache_bytes(memory), hints.mapped_file_bytes - hints.managed_bytes);
  const double charged_mapped = std::min(mapped, memory.cache_bytes);
  const double mapped_data = mapped >= least_mapped_data_bytes ? mapped : 0;
  mapped_peak_bytes_ = std::max(mapped_peak_bytes_, mapped_data);
  const double droppable = memory.cache_bytes - charged_mapped + reclaimable;
  const double uncharged = mapped - charged_mapped + memory.swap_bytes.value_or(0);
  return {.need_bytes = held_bytes_ + kernel_bytes_ + mapped_data,
          .most_need_bytes = std::max(memory.charged_bytes, memory.listed_bytes()) - droppable + uncharged,
          .anonymous_bytes = memory.anonymous_bytes,
          .droppable_bytes = droppable,
          .uncharged_bytes = uncharged,
          .high_water_bytes = memory.high_water_bytes};
}

MemoryPast CgroupMemoryMeter::past_of(const CgroupMemory& memory, const ProcessHints& hints) {
  constexpr double launch_seconds = 5;
  if (!memory.huge_faults) faults_.on_the_node();
  return {.is_short = hints.oldest_seconds < launch_seconds && !hints.has_ended_steps && memory.faults > 0,
          .faulted_bytes = faults_.bytes({memory.faults, memory.huge_faults.value_or(0)}),
          .most_faulted_bytes =
              faults_.bytes({memory.faults, memory.huge_faults.value_or(hints.most_huge_faults)}),
          .may_have_huge_faults = !memory.huge_faults && faults_.has_huge_pages() && !hints.has_ended_steps,
          .storage_bytes = hints.storage_bytes};
}

double CgroupMemoryMeter::faulted_bytes(const CgroupMemory& memory) {
  constexpr double few_faults = 4;  // not worth asking which of them were huge
  const double faults = memory.faults - last_.faults;
  if (memory.huge_faults) return faults_.bytes({faults, *memory.huge_faults - last_.huge_faults.value_or(0)});
  const auto on_the_node =
      faults > few_faults && faults_.has_huge_pages() ? faults_.on_the_node() : std::nullopt;
  return faults_.bytes({faults, on_the_node ? on_the_node->huge : faults});
}

// A job that only reads a large file again has refaults too, but it waits for no page that it has mapped.
bool CgroupMemoryMeter::thrashes(const CgroupMemory& memory, double seconds) const {
  constexpr double least_bytes_a_second = 1 * mib;
  if (!reader_.has_met_its_limit() || memory.major_faults <= last_.major_faults) return false;
  const bool has_no_room = memory.cache_bytes < memory.charged_bytes / 10;
  const double pages = memory.refaults ? *memory.refaults - last_.refaults.value_or(0)
                                       : memory.major_faults - last_.major_faults;
  // Random lookups map under half of what the kernel reads around them.
  return pages * os::page_bytes() > least_bytes_a_second * seconds &&
         (has_no_room || (memory.refaults && mapped_cache_bytes(memory) > memory.cache_bytes / 4));
}

double CgroupMemoryMeter::peak_bytes() const {
  if (!peak_) return 0;
  return std::min(peak_->estimate_bytes(), reader_.limit_bytes().value_or(peak_->estimate_bytes()));
}

std::optional<double> CgroupMemoryMeter::upper_bytes() const {
  if (!peak_) return std::nullopt;
  const double bytes = std::max(peak_->upper_bytes(), peak_->estimate_bytes());
  const double upper = std::min(bytes, reader_.limit_bytes().value_or(bytes));
  return std::isfinite(upper) ? std::optional(upper) : std::nullopt;
}

void CgroupMemoryMeter::add_to(Sample& sample, bool is_current) const {
  if (!peak_) return;
  const double estimate = peak_bytes();
  sample.values[Metric::memory_peak] = estimate;
  sample.values[Metric::memory_peak_lower] = std::min(held_peak_bytes_, estimate);
  sample.values[Metric::memory_peak_upper] = upper_bytes();
  sample.values[Metric::memory_overlap] = 0;
  sample.values[Metric::mapped_peak] = std::min(mapped_peak_bytes_, estimate);
  if (!is_current) return;
  sample.values[Metric::memory] = held_bytes_;
  sample.values[Metric::kernel_memory] = kernel_bytes_;
  sample.values[Metric::cache] = last_.cache_bytes;
  sample.values[Metric::swap] = last_.swap_bytes;
  sample.values[Metric::thrash] = thrash_seconds_;
}

}  // namespace jobperf::probe
