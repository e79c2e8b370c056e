#include "probe/cgroup_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/units.hpp"

namespace jobperf::probe {
namespace {

MemoryStat sum_of_leaves(Cgroup& cgroup) {
  MemoryStat sum{.huge_faults = 0};
  for (const MemoryStat& leaf : cgroup.memory_of_leaves()) {
    for (const auto part : {&MemoryStat::anonymous_bytes, &MemoryStat::shared_bytes, &MemoryStat::cache_bytes,
                            &MemoryStat::mapped_bytes, &MemoryStat::kernel_bytes, &MemoryStat::faults})
      sum.*part += leaf.*part;
    *sum.huge_faults += leaf.huge_faults.value_or(0);
  }
  return sum;
}

}  // namespace

double batching_bytes() {
  static const double bytes =
      std::min((4 + (0.25 * static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)))), 64.0) * mib;
  return bytes;
}

double CgroupMemoryReader::limit_hits(double charged_bytes) {
  constexpr double near_the_limit = 0.8;
  return limit_bytes_ && charged_bytes >= *limit_bytes_ * near_the_limit ? cgroup_->limit_hits()
                                                                         : limit_hits_;
}

// At the limit, the charge stands still while one kind of memory takes the place of another.
bool CgroupMemoryReader::has_news() {
  const auto charged = cgroup_->charged_bytes();
  return charged && (charged != charged_bytes_ || limit_hits(*charged) != limit_hits_);
}

std::optional<CgroupMemory> CgroupMemoryReader::read() {
  auto memory = cgroup_->memory();
  if (!memory) return std::nullopt;
  const double hits = limit_hits(memory->charged_bytes);
  has_met_its_limit_ = hits > std::exchange(limit_hits_, hits);
  charged_bytes_ = memory->charged_bytes;
  const MemoryStat before = std::exchange(stat_, *memory);

  const double unlisted = memory->charged_bytes - memory->listed_bytes();
  if (std::abs(unlisted) <= batching_bytes()) unlisted_bytes_ = 0;
  const bool stands_still = before.anonymous_bytes == stat_.anonymous_bytes &&
                            before.cache_bytes == stat_.cache_bytes && before.faults == stat_.faults;
  if (std::abs(unlisted - unlisted_bytes_) > batching_bytes() || (has_met_its_limit_ && stands_still))
    catch_up(*memory);
  return memory;
}

// All anonymous memory is in the leaves. Cache and shared memory can outlive the step that made them.
void CgroupMemoryReader::catch_up(CgroupMemory& memory) {
  const MemoryStat leaves = sum_of_leaves(*cgroup_);
  if (leaves.faults == 0) return;
  const double unlisted = memory.charged_bytes - memory.listed_bytes();
  const bool leaves_agree = std::abs(leaves.anonymous_bytes - memory.anonymous_bytes) <= batching_bytes() &&
                            leaves.cache_bytes <= memory.cache_bytes + batching_bytes() &&
                            leaves.shared_bytes <= memory.shared_bytes + batching_bytes();
  if (leaves_agree && unlisted > -batching_bytes()) {
    unlisted_bytes_ = std::max(0.0, unlisted);
    return;
  }

  memory.charged_bytes = std::min(memory.charged_bytes, cgroup_->charged_bytes().value_or(0));
  memory.anonymous_bytes = leaves.anonymous_bytes;
  memory.mapped_bytes = leaves.mapped_bytes;
  memory.kernel_bytes = std::max(memory.kernel_bytes, leaves.kernel_bytes);
  const double file_bytes =
      memory.charged_bytes - unlisted_bytes_ - memory.anonymous_bytes - memory.kernel_bytes;
  memory.shared_bytes =
      std::max(leaves.shared_bytes, std::min(memory.shared_bytes, file_bytes - leaves.cache_bytes));
  memory.cache_bytes = std::max(leaves.cache_bytes, file_bytes - memory.shared_bytes);

  const auto catch_up_count = [](double& count, double in_leaves, double& departed) {
    departed = std::max(departed, count - in_leaves);
    count = departed + in_leaves;
  };
  catch_up_count(memory.faults, leaves.faults, departed_faults_);
  if (memory.huge_faults) catch_up_count(*memory.huge_faults, *leaves.huge_faults, departed_huge_faults_);
}

}  // namespace jobperf::probe
