#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "probe/cgroup.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {
namespace {

os::KernelFile open_in(const std::string& folder, const char* name) {
  return os::KernelFile(folder.empty() ? "" : folder + "/" + name);
}

// cgroup v1 does not count faults of huge pages, so its count is useless where those are always on.
std::optional<double> faulted_bytes_v1(std::string_view stat) {
  static const bool has_huge_pages =
      contains(os::read_file("/sys/kernel/mm/transparent_hugepage/enabled").value_or(""), "[always]");
  static const double page_bytes = os::page_bytes();
  const auto faults = keyed_value(stat, "total_pgfault");
  return faults && !has_huge_pages ? std::optional(*faults * page_bytes) : std::nullopt;
}

class CgroupV1 final : public Cgroup {
 public:
  explicit CgroupV1(const CgroupPlace& place)
      : memory_folder_(place.memory_folder),
        cpu_(open_in(place.cpu_folder, "cpuacct.usage")),
        stat_(open_in(memory_folder_, "memory.stat")),
        charged_(open_in(memory_folder_, "memory.usage_in_bytes")),
        high_water_(open_in(memory_folder_, "memory.max_usage_in_bytes")) {}

  std::optional<double> cpu_seconds() override {
    const auto nanoseconds = single_value(cpu_.read());
    return nanoseconds ? std::optional(*nanoseconds / 1e9) : std::nullopt;
  }

  std::optional<CgroupMemory> memory() override {
    const auto high_water = single_value(high_water_.read());
    const auto charged = single_value(charged_.read());
    const auto stat = stat_.read();
    const auto anonymous = keyed_value(stat, "total_rss");
    const auto file = keyed_value(stat, "total_cache");
    if (!anonymous || !file) return std::nullopt;
    auto shared = keyed_value(stat, "total_shmem");
    if (!shared) {  // before Linux 4.12; shared memory is the cache that is not on the file lists
      shared = *file - keyed_value(stat, "total_active_file").value_or(*file) -
               keyed_value(stat, "total_inactive_file").value_or(0);
    }
    shared = std::clamp(*shared, 0.0, *file);
    return CgroupMemory{*anonymous + *shared,
                        *file - *shared,
                        charged.value_or(*anonymous + *file),
                        high_water,
                        keyed_value(stat, "total_swap"),
                        faulted_bytes_v1(stat)};
  }

  std::optional<double> memory_limit_bytes() override {
    constexpr double unlimited = 1e18;
    const auto limit = keyed_value(stat_.read(), "hierarchical_memory_limit");
    return limit < unlimited ? limit : std::nullopt;
  }

  // A kill counts only in the victim's own cgroup, which goes away with its step.
  void add_events(Sample& sample, bool thorough) override {
    if (!thorough || memory_folder_.empty()) return;
    std::optional<double> total;
    for (const auto& folder : cgroup_tree(memory_folder_)) {
      const auto kills = keyed_value(os::read_file(folder + "/memory.oom_control").value_or(""), "oom_kill");
      if (kills) total = 0;
      if (kills > 0) kills_by_folder_[folder] = *kills;
    }
    if (!total) return;
    for (const auto& [folder, kills] : kills_by_folder_) *total += kills;
    sample.values[Metric::oom_kills] = total;
  }

 private:
  std::string memory_folder_;
  os::KernelFile cpu_;
  os::KernelFile stat_;
  os::KernelFile charged_;
  os::KernelFile high_water_;
  std::map<std::string, double> kills_by_folder_;
};

}  // namespace

std::unique_ptr<Cgroup> open_cgroup_v1(const CgroupPlace& place) {
  return std::make_unique<CgroupV1>(place);
}

}  // namespace jobperf::probe
