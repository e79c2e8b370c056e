#include <algorithm>

#include "model/text.hpp"
#include "os/file.hpp"
#include "probe/cgroup.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {
namespace {

std::optional<double> in_seconds(std::optional<double> microseconds) {
  return microseconds ? std::optional(*microseconds / 1e6) : std::nullopt;
}

// "some avg10=0.00 avg60=0.00 avg300=0.00 total=3781160": the time that at least one task was stalled.
std::optional<double> stalled_seconds(std::string_view text) {
  const auto line = take_until(text, '\n');
  if (!line.starts_with("some ")) return std::nullopt;
  return in_seconds(parse_number(line.substr(line.rfind('=') + 1)));
}

std::optional<MemoryStat> parse_memory_stat_v2(std::string_view stat) {
  const auto value = [&](std::string_view key) { return keyed_value(stat, key).value_or(0); };
  const auto anonymous = keyed_value(stat, "anon");
  const auto file = keyed_value(stat, "file");  // includes shmem
  if (!anonymous || !file) return std::nullopt;
  auto kernel = keyed_value(stat, "kernel");  // from Linux 5.18
  if (!kernel) kernel = value("kernel_stack") + value("pagetables") + value("percpu") + value("slab");
  auto refaults = keyed_value(stat, "workingset_refault_file");
  refaults =
      refaults ? *refaults + value("workingset_refault_anon") : keyed_value(stat, "workingset_refault");
  const double shared = value("shmem");
  return MemoryStat{.anonymous_bytes = *anonymous,
                    .shared_bytes = shared,
                    .cache_bytes = std::max(0.0, *file - shared),
                    .mapped_bytes = value("file_mapped"),
                    .kernel_bytes = *kernel + value("sock") + value("hugetlb"),
                    .reclaimable_kernel_bytes = value("slab_reclaimable"),
                    .faults = value("pgfault"),
                    .huge_faults = keyed_value(stat, "thp_fault_alloc"),
                    .major_faults = value("pgmajfault"),
                    .refaults = refaults};
}

class CgroupV2 final : public Cgroup {
 public:
  explicit CgroupV2(const std::string& folder)
      : folder_(folder),
        cpu_(folder + "/cpu.stat"),
        stat_(folder + "/memory.stat"),
        charged_(folder + "/memory.current"),
        high_water_(folder + "/memory.peak"),
        swap_(folder + "/memory.swap.current"),
        limit_(folder + "/memory.max"),
        events_(folder + "/memory.events"),
        cpu_pressure_(folder + "/cpu.pressure"),
        memory_pressure_(folder + "/memory.pressure"),
        io_pressure_(folder + "/io.pressure") {}

  std::optional<double> cpu_seconds() override { return in_seconds(keyed_value(cpu_.read(), "usage_usec")); }

  std::optional<CgroupMemory> memory() override {
    const auto charged = charged_bytes();
    const auto stat = parse_memory_stat_v2(stat_.read());
    if (!stat) return std::nullopt;
    return CgroupMemory{*stat, charged.value_or(stat->listed_bytes()), single_value(high_water_.read()),
                        single_value(swap_.read())};
  }

  std::optional<double> charged_bytes() override { return single_value(charged_.read()); }
  double limit_hits() override { return keyed_value(events_.read(), "max").value_or(0); }

  std::vector<MemoryStat> memory_of_leaves() override {
    std::vector<MemoryStat> leaves;
    for (const auto& folder : cgroup_tree(folder_)) {
      if (!os::is_leaf_folder(folder)) continue;
      if (const auto stat = parse_memory_stat_v2(os::read_file(folder + "/memory.stat").value_or("")))
        leaves.push_back(*stat);
    }
    return leaves;
  }

  std::optional<double> memory_limit_bytes() override { return single_value(limit_.read()); }

  void add_events(Sample& sample, bool /*thorough*/) override {
    sample.values[Metric::oom_kills] = keyed_value(events_.read(), "oom_kill");
    sample.values[Metric::cpu_pressure] = stalled_seconds(cpu_pressure_.read());
    sample.values[Metric::memory_pressure] = stalled_seconds(memory_pressure_.read());
    sample.values[Metric::io_pressure] = stalled_seconds(io_pressure_.read());
  }

 private:
  std::string folder_;
  os::KernelFile cpu_;
  os::KernelFile stat_;
  os::KernelFile charged_;
  os::KernelFile high_water_;
  os::KernelFile swap_;
  os::KernelFile limit_;
  os::KernelFile events_;
  os::KernelFile cpu_pressure_;
  os::KernelFile memory_pressure_;
  os::KernelFile io_pressure_;
};

}  // namespace

std::unique_ptr<Cgroup> open_cgroup_v2(const CgroupPlace& place) {
  return std::make_unique<CgroupV2>(place.process_folder);
}

}  // namespace jobperf::probe
