#include "view/program_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/units.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

// The most significant, still in the order in which they began.
std::vector<Program> chosen_programs(std::vector<Program> programs) {
  constexpr size_t most_programs = 10;
  std::ranges::stable_sort(programs, std::greater(), significance_of);
  programs.resize(std::min(programs.size(), most_programs));
  std::ranges::stable_sort(programs, {}, &Program::first_time);
  return programs;
}

}  // namespace

std::string programs_section(const Report& report, bool all_rows, const Style& style) {
  if (report.programs.empty()) return "";
  const std::vector<Program> shown = all_rows ? report.programs : chosen_programs(report.programs);
  const double start_time = report.job.start_time.value_or(shown.front().first_time);
  Table table({{"Program", Align::left},
               {"Processes"},
               {.title = "User", .group = "CPU Time"},
               {.title = "System", .group = "CPU Time"},
               {"Peak Memory"},
               {.title = "From", .group = "Into the Job"},
               {.title = "To", .group = "Into the Job"}});
  const double cpu_seconds = report.used.cpu().estimate.value_or(0);
  double other_seconds = cpu_seconds;
  for (const Program& program : shown) {
    other_seconds -= program.cpu_seconds();
    table.add({{printable(program.name)},
               count_cell(program.processes),
               cpu_time_cell(program.user_seconds),
               cpu_time_cell(program.system_seconds),
               bytes_cell(program.memory_peak_bytes),
               duration_cell(program.first_time - start_time),
               duration_cell(program.last_time - start_time)});
  }
  std::string footer;
  if (shown.size() < report.programs.size())
    footer = hint(
        fmt::format("The largest {} of {}; --all lists every one.", shown.size(), report.programs.size()),
        style);
  if (other_seconds > (cpu_seconds * 0.15) + 0.5) {
    footer += hint(fmt::format("Another {} of CPU time went to other programs, or was not sampled.",
                               cpu_time_cell(other_seconds).text),
                   style);
  }
  return section("Programs", table.render(style) + footer, style);
}

}  // namespace jobperf::view
