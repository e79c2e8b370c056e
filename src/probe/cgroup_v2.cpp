#include <algorithm>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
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

std::optional<double> faulted_bytes_v2(std::string_view stat) {
  const double page = os::page_bytes();
  const double huge_page = page * (page / sizeof(std::uint64_t));  // what one page table maps
  const auto faults = keyed_value(stat, "pgfault");
  const auto huge_faults = keyed_value(stat, "thp_fault_alloc");
  return faults && huge_faults ? std::optional((*faults * page) + (*huge_faults * huge_page)) : std::nullopt;
}

class CgroupV2 final : public Cgroup {
 public:
  explicit CgroupV2(const std::string& folder)
      : cpu_(folder + "/cpu.stat"),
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
    const auto high_water = single_value(high_water_.read());
    const auto charged = single_value(charged_.read());
    const auto stat = stat_.read();
    const auto anonymous = keyed_value(stat, "anon");
    const auto file = keyed_value(stat, "file");  // includes shmem
    if (!anonymous || !file) return std::nullopt;
    const double shared = keyed_value(stat, "shmem").value_or(0);
    return CgroupMemory{
        *anonymous + shared, std::max(0.0, *file - shared), charged.value_or(*anonymous + *file),
        high_water,          single_value(swap_.read()),    faulted_bytes_v2(stat)};
  }

  std::optional<double> memory_limit_bytes() override { return single_value(limit_.read()); }

  void add_events(Sample& sample, bool /*thorough*/) override {
    sample.values[Metric::oom_kills] = keyed_value(events_.read(), "oom_kill");
    sample.values[Metric::cpu_pressure] = stalled_seconds(cpu_pressure_.read());
    sample.values[Metric::memory_pressure] = stalled_seconds(memory_pressure_.read());
    sample.values[Metric::io_pressure] = stalled_seconds(io_pressure_.read());
  }

 private:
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
