#include "scheduler/slurm/foreign_directives.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "model/text.hpp"

namespace jobperf::slurm {
namespace {

// sbatch looks for them beyond the first command, too.
std::vector<std::string_view> lines_starting(std::string_view script, std::string_view prefix) {
  constexpr int most_commands = 100;
  std::vector<std::string_view> lines;
  for (int commands = 0; !script.empty() && commands <= most_commands;) {
    const auto line = take_until(script, '\n');
    if (line.starts_with(prefix)) lines.push_back(line);
    if (!line.starts_with('#')) ++commands;
  }
  return lines;
}

// Whether one of those starts a word before the line's comment.
template <size_t count>
bool has_mark(std::string_view line, const std::array<std::string_view, count>& marks) {
  line = line.substr(0, line.find('#', 1));
  return std::ranges::any_of(marks, [&](std::string_view mark) {
    for (size_t at = line.find(mark, 1); at != std::string_view::npos; at = line.find(mark, at + 1)) {
      const bool goes_on_a_word = std::isalnum(static_cast<unsigned char>(line[at - 1])) != 0;
      if (!goes_on_a_word || line.substr(0, at).ends_with("-l")) return true;
    }
    return false;
  });
}

}  // namespace

std::string overriding_directive(std::string_view script) {
  constexpr auto lsf_marks = std::to_array<std::string_view>({"-M", "-n", "-W", "-x"});
  constexpr auto pbs_marks =
      std::to_array<std::string_view>({"mem=", "walltime=", "cput=", "pcput=", "nodes=", "select=", "ncpus=",
                                       "mpiprocs=", "accelerator=", "naccelerators="});
  // It reads only one of the two kinds.
  const auto lsf_lines = lines_starting(script, "#BSUB");
  for (const auto line : lsf_lines.empty() ? lines_starting(script, "#PBS") : lsf_lines) {
    if (lsf_lines.empty() ? has_mark(line, pbs_marks) : has_mark(line, lsf_marks))
      return std::string(trim(line));
  }
  return "";
}

}  // namespace jobperf::slurm
