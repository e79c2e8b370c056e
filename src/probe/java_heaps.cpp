#include "probe/java_heaps.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "model/text.hpp"

namespace jobperf::probe {
namespace {

bool lacks_heap_size(const Procfs& procfs, int pid) {
  std::string options = procfs.file(pid, "cmdline");
  if (options.empty()) return false;  // it has ended
  for (const char* name : {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"})
    options += procfs.variable(pid, name).value_or("");
  return !contains(options, "-Xmx") && !contains(options, "-XX:MaxHeapSize");
}

}  // namespace

void JavaHeaps::add(const Procfs& procfs, const std::vector<ProcessStat>& processes) {
  const auto known = std::exchange(is_sized_by_limit_, {});
  size_t count = 0;
  for (const auto& process : processes) {
    if (process.name != "java") continue;
    const bool is_sized_by_limit =
        known.contains(process.pid) ? known.at(process.pid) : lacks_heap_size(procfs, process.pid);
    is_sized_by_limit_[process.pid] = is_sized_by_limit;
    if (is_sized_by_limit) ++count;
  }
  most_sized_by_limit_ = std::max(most_sized_by_limit_, count);
}

}  // namespace jobperf::probe
