#include <algorithm>
#include <map>

#include "os/file.hpp"
#include "probe/cgroup.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {
namespace {

os::KernelFile open_in(const std::string& folder, const char* name) {
  return os::KernelFile(folder.empty() ? "" : folder + "/" + name);
}

// With the prefix "total_", the figures include the cgroup's descendants.
std::optional<MemoryStat> parse_memory_stat_v1(std::string_view stat, std::string_view prefix) {
  std::string key;
  const auto value = [&](std::string_view name) {
    return keyed_value(stat, key.assign(prefix).append(name));
  };
  const auto anonymous = value("rss");
  const auto file = value("cache");
  if (!anonymous || !file) return std::nullopt;
  auto shared = value("shmem");
  // Before Linux 4.12, shared memory is the cache that is not on the file lists.
  if (!shared) shared = *file - value("active_file").value_or(*file) - value("inactive_file").value_or(0);
  shared = std::clamp(*shared, 0.0, *file);
  auto refaults = value("workingset_refault_file");
  if (refaults) *refaults += value("workingset_refault_anon").value_or(0);
  return MemoryStat{.anonymous_bytes = *anonymous,
                    .shared_bytes = *shared,
                    .cache_bytes = *file - *shared,
                    .mapped_bytes = value("mapped_file").value_or(0),
                    .faults = value("pgfault").value_or(0),
                    .major_faults = value("pgmajfault").value_or(0),
                    .refaults = refaults};
}

class CgroupV1 final : public Cgroup {
 public:
  explicit CgroupV1(const CgroupPlace& place)
      : memory_folder_(place.memory_folder),
        cpu_(open_in(place.cpu_folder, "cpuacct.usage")),
        stat_(open_in(memory_folder_, "memory.stat")),
        charged_(open_in(memory_folder_, "memory.usage_in_bytes")),
        high_water_(open_in(memory_folder_, "memory.max_usage_in_bytes")),
        kernel_(open_in(memory_folder_, "memory.kmem.usage_in_bytes")),
        hits_(open_in(memory_folder_, "memory.failcnt")),
        hits_with_swap_(open_in(memory_folder_, "memory.memsw.failcnt")) {}

  std::optional<double> cpu_seconds() override {
    const auto nanoseconds = single_value(cpu_.read());
    return nanoseconds ? std::optional(*nanoseconds / 1e9) : std::nullopt;
  }

  std::optional<CgroupMemory> memory() override {
    const auto charged = charged_bytes();
    const auto text = stat_.read();
    auto stat = parse_memory_stat_v1(text.substr(std::min(text.find("total_"), text.size())), "total_");
    if (!stat) return std::nullopt;
    stat->kernel_bytes = single_value(kernel_.read()).value_or(0);
    return CgroupMemory{*stat, charged.value_or(stat->listed_bytes()), single_value(high_water_.read()),
                        keyed_value(text, "total_swap")};
  }

  std::optional<double> charged_bytes() override { return single_value(charged_.read()); }

  double limit_hits() override {
    return single_value(hits_.read()).value_or(0) + single_value(hits_with_swap_.read()).value_or(0);
  }

  // Any cgroup of version 1 can hold processes.
  std::vector<MemoryStat> memory_of_leaves() override {
    std::vector<MemoryStat> leaves;
    for (const auto& folder : cgroup_tree(memory_folder_)) {
      if (const auto stat = parse_memory_stat_v1(os::read_file(folder + "/memory.stat").value_or(""), ""))
        leaves.push_back(*stat);
    }
    return leaves;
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
  os::KernelFile kernel_;
  os::KernelFile hits_;
  os::KernelFile hits_with_swap_;
  std::map<std::string, double> kills_by_folder_;
};

}  // namespace

std::unique_ptr<Cgroup> open_cgroup_v1(const CgroupPlace& place) {
  return std::make_unique<CgroupV1>(place);
}

}  // namespace jobperf::probe
