#include "probe/page_faults.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "model/text.hpp"
#include "model/units.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {
namespace {

// What one page table maps.
double huge_page_bytes() {
  static const double bytes = os::page_bytes() * os::page_bytes() / sizeof(std::uint64_t);
  return bytes;
}

}  // namespace

PageFaults::PageFaults(const std::string& root) : procfs_(root), ordinary_fault_bytes_(os::page_bytes()) {
  const std::string settings = root + "/sys/kernel/mm/transparent_hugepage/";
  const auto is_on = [&](const std::string& file, const char* if_unreadable) {
    return !contains(os::read_file(settings + file).value_or(if_unreadable), "[never]");
  };
  has_huge_pages_ = is_on("enabled", "[always]");
  // From Linux 6.8, a site can turn on sizes in between. Nothing counts those apart from small pages.
  for (const auto& folder : os::list_folders(settings)) {
    auto size = std::string_view(folder).substr(folder.find('-') + 1);
    const double bytes = static_cast<double>(parse_integer(take_until(size, 'k')).value_or(0)) * kib;
    if (bytes < huge_page_bytes() && is_on(folder + "/enabled", "[never]"))
      ordinary_fault_bytes_ = std::max(ordinary_fault_bytes_, bytes);
  }
}

double PageFaults::bytes(Counts faults) const {
  constexpr double with_page_tables = 1.002;
  const double all = std::max(0.0, faults.all);
  const double huge = has_huge_pages_ ? std::clamp(faults.huge, 0.0, all) : 0;
  return (((all - huge) * ordinary_fault_bytes_) + (huge * huge_page_bytes())) * with_page_tables;
}

std::optional<PageFaults::Counts> PageFaults::on_the_node() {
  const std::string text = procfs_.system_file("vmstat");
  const auto all = keyed_value(text, "pgfault");
  if (!all) return std::nullopt;
  const Counts now{*all, keyed_value(text, "thp_fault_alloc").value_or(0)};
  const auto before = std::exchange(node_counts_, now);
  if (!before) return std::nullopt;
  return Counts{now.all - before->all, now.huge - before->huge};
}

double most_huge_faults_of_ended(const ProcessScan& scan) {
  constexpr double huge_faults_a_second = 8000;
  constexpr double rounding_seconds = 0.01;
  double seconds = scan.cpu_seconds;
  double faults = scan.faults;
  for (const auto& process : scan.worker_stats) {
    seconds -= process.own_cpu_seconds;
    faults -= process.own_faults;
  }
  return std::max(0.0, std::min(faults, (seconds + rounding_seconds) * huge_faults_a_second));
}

double most_huge_faults_of_living(const Procfs& procfs, const ProcessScan& scan) {
  double bytes = 0;
  for (const auto& process : scan.worker_stats)
    bytes += procfs.memory(process.pid).value_or(ProcessMemory{}).high_water_bytes;
  return bytes / huge_page_bytes();
}

}  // namespace jobperf::probe
