#include "view/seff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/notes.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "view/printable.hpp"

namespace jobperf::view {
namespace {

// Binary units under decimal names, as seff has them.
std::string seff_bytes(double bytes) {
  constexpr std::array names{"KB", "MB", "GB", "TB", "PB"};
  size_t unit = 0;
  for (bytes /= kib; bytes >= kib && unit + 1 < names.size(); ++unit) bytes /= kib;
  return fmt::format("{:.2f} {}", bytes, names.at(unit));
}

std::string not_measured(const Figure& figure) {
  return "N/A (" + printable(figure.reason()) + ")";
}

std::string duration(const Figure& seconds) {
  return seconds ? format_duration(*seconds) : not_measured(seconds);
}

// A line that seff lacks, so that a part does not pass for the whole.
std::string coverage_lines(const Report& report) {
  std::string lines;
  for (const auto& note : report.notes) {
    if (is_note_on_coverage(note)) lines += "WARNING: " + printable(note) + "\n";
  }
  return lines;
}

std::string usage_lines(const Report& report) {
  const Usage& used = report.used;
  const Resources& requested = report.job.requested;
  const Efficiency& efficiency = report.efficiency;
  std::string memory_efficiency = not_measured(efficiency.memory);
  if (efficiency.memory) {
    const bool per_core = report.job.memory_is_per_core;
    const double share =
        ratio(requested.memory_bytes, per_core ? requested.cores : requested.nodes).value_or(0);
    memory_efficiency =
        fmt::format("{:.2f}% of {} ({}/{})", *efficiency.memory, seff_bytes(*requested.memory_bytes),
                    seff_bytes(share), per_core ? "core" : "node");
  }
  return fmt::format(
      "CPU Utilized: {}\nCPU Efficiency: {}\nJob Wall-clock time: {}\nMemory Utilized: {}\nMemory "
      "Efficiency: {}\n",
      duration(used.cpu().estimate),
      efficiency.cpu
          ? fmt::format("{:.2f}% of {} core-walltime", *efficiency.cpu, duration(report.held.core_seconds))
          : not_measured(efficiency.cpu),
      duration(used.walltime_seconds),
      used.memory_peak().estimate ? seff_bytes(*used.memory_peak().estimate)
                                  : not_measured(used.memory_peak().estimate),
      memory_efficiency);
}

}  // namespace

std::string seff_report(const Report& report) {
  if (!report.parts.empty()) {  // seff takes the id for the one part that has it as its own
    const auto own = std::ranges::find_if(
        report.parts, [&](const Report& part) { return part.job.raw_id == report.job.id; });
    return seff_report(own == report.parts.end() ? report.parts.front() : *own);
  }

  const Job& job = report.job;
  std::string text = "Job ID: " + printable(job.raw_id) + "\n";
  if (contains(job.id, "_")) text += "Array Job ID: " + printable(job.id) + "\n";
  text += fmt::format("Cluster: {}\nUser/Group: {}/{}\nState: {}{}\n", printable(job.cluster),
                      printable(job.user), printable(job.group), printable(job.state),
                      job.has_ended() ? fmt::format(" (exit code {})", job.exit_code.value_or(0)) : "");
  const double cores = job.requested.cores.value_or(1);
  const double nodes = std::max(1.0, job.requested.nodes.value_or(1));
  text += cores == 1 ? "Cores: 1\n"
                     : fmt::format("Nodes: {}\nCores per node: {}\n", nodes, std::floor(cores / nodes));
  if (job.has_started()) return text + usage_lines(report) + coverage_lines(report);
  return text + "Efficiency not available for jobs in the " + printable(job.state) + " state.\n";
}

}  // namespace jobperf::view
