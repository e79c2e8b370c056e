#include <cmath>

#include "fuzz/targets.hpp"
#include "probe/activity_probe.hpp"
#include "probe/gpu/device.hpp"
#include "probe/gpu/managed_memory.hpp"
#include "probe/java_heaps.hpp"
#include "probe/mapped_files.hpp"
#include "probe/page_faults.hpp"

namespace jobperf::fuzz {
namespace {

// Writes the input's sections to those files, in their order. A line of = parts them.
void put_sections(const FakeRoot& root, std::initializer_list<const char*> names, std::string_view input) {
  const auto texts = sections(input, "\n=\n", names.size());
  for (auto text = texts.begin(); const char* name : names) put_file(root, name, *text++);
}

// Two JVMs of which /proc says the same.
void read_process_files(std::string_view input) {
  static const FakeRoot root({{"/dev/nvidia-uvm", ""}, {"/proc/7/io", ""}});
  if (!std::filesystem::exists(root.path() + "/proc/8"))
    std::filesystem::create_directory_symlink("7", root.path() + "/proc/8");
  put_sections(root,
               {"/proc/7/cmdline", "/proc/7/environ", "/proc/7/maps", "/proc/7/status", "/proc/7/task/7/stat",
                "/proc/7/task/7/schedstat", "/proc/7/task/7/wchan", "/proc/7/task/7/syscall", "/proc/vmstat"},
               input);
  const probe::Procfs procfs(root.path());
  const std::vector<probe::ProcessStat> processes{
      {.pid = 7, .name = "java", .threads = 2, .resident_bytes = gib},
      {.pid = 8, .name = "java", .threads = 2, .resident_bytes = gib}};
  probe::JavaHeaps heaps;
  heaps.add(procfs, processes);
  require(heaps.most_sized_by_limit() != 1);
  probe::MappedFiles mapped;
  mapped.find(procfs, processes);
  require(std::isfinite(mapped.bytes(procfs)));
  const double managed = probe::ManagedMemory(root.path()).bytes(gib, 0, [] { return std::vector{7}; });
  require(managed >= 0 && managed <= gib);
  probe::PageFaults faults(root.path());
  faults.on_the_node();
  require(faults.bytes(faults.on_the_node().value_or(probe::PageFaults::Counts{})) == 0);

  probe::ActivityProbe look(root.path());
  for (const double time : {1, 2}) {
    look.add({processes}, time);
    look.poll(time);
  }
  require(std::isfinite(look.activity().time.total()));
}

void read_amd_files(std::string_view input) {
  static const FakeRoot root(
      {{"/dev/dri/renderD128", ""}, {"/sys/class/kfd/kfd/topology/nodes/1/gpu_id", "5"}});
  put_sections(
      root,
      {"/sys/class/kfd/kfd/topology/nodes/1/properties",
       "/sys/class/kfd/kfd/topology/nodes/1/mem_banks/0/properties", "/sys/class/kfd/kfd/proc/7/vram_5",
       "/sys/class/drm/renderD128/device/current_compute_partition",
       "/sys/class/drm/renderD128/device/mem_info_vram_total",
       "/sys/class/drm/renderD128/device/hwmon/hwmon0/power1_input"},
      input);
  for (const auto& device : probe::find_amd_gpus(root.path()).devices) {
    const auto values = device->read(probe::GpuDetail::card).values;
    for (const auto& info : gpu_metric_table) require(std::isfinite(values[info.metric].value_or(0)));
    require(values[GpuMetric::power].value_or(1) > 0);
  }
}

}  // namespace

Targets process_targets() {
  return {{"amd-files", read_amd_files}, {"process-files", read_process_files}};
}

}  // namespace jobperf::fuzz
