#include <algorithm>
#include <cmath>

#include "analysis/hidden_needs.hpp"
#include "fuzz/targets.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "probe/launcher.hpp"
#include "scheduler/dialect.hpp"
#include "scheduler/script_wrapper.hpp"

namespace jobperf::fuzz {
namespace {

// bash must find nothing but comments before jobperf's own lines, and the user's text after them.
void wrap_as(bool is_pbs, const Submission& line, std::string_view script) {
  if (is_refused(script, is_pbs) || !why_not_wrapped(line, script).empty()) return;
  const std::string wrapped = wrap_script(line, script, {.is_pbs = is_pbs, .executable = "/bin/jobperf"});
  const auto opening = std::string_view(wrapped).substr(0, wrapped.find("\nif [[ -f $0 ]]"));
  require(std::ranges::all_of(split(opening, '\n'), [](auto text) { return text.starts_with('#'); }));
  const std::string_view mark = "\n# The script that was submitted:\n";
  const auto text = std::string_view(wrapped).substr(wrapped.find(mark) + mark.size());
  require(text == script || (is_pbs && contains(script, "\\")));
}

void read_request(const char* engine, std::string_view script) {
  ScriptRequest request;
  try {
    request = read_script_request({.engine = engine}, script);
  } catch (const Error&) {
    return;  // beyond the limits
  }
  for (const auto amount : {request.cores, request.memory_bytes, request.gpus, request.walltime_seconds})
    require(std::isfinite(amount.value_or(0)) && amount.value_or(0) >= 0);
}

// The words after sbatch or qsub, one a line; a line of =; and the script.
void read_submission(std::string_view input) {
  const auto texts = sections(input, "\n=\n", 2);
  std::string typed(texts[0]);
  std::ranges::replace(typed, '/', '_');  // a word may be looked up as a file
  const auto lines = split(typed, '\n');
  const std::vector<std::string> words(lines.begin(), lines.end());
  const std::string_view script = texts[1];
  for (const bool is_pbs : {false, true}) {
    const Submission line = (is_pbs ? read_qsub_line : read_sbatch_line)(words);
    require(line.options.size() + line.arguments.size() <= words.size());
    wrap_as(is_pbs, line, line.from == Submission::From::text ? line.script : script);
    read_request(is_pbs ? "pbs" : "slurm", script);
  }
  require(asks_for_its_path(script) == asks_for_its_path("# squeue -o %o\n" + std::string(script)));
  require(!probe::counts_background_commands(script) || contains(script, "job") || contains(script, "$$"));
  require(probe::sourced_paths(script).size() <= script.size() * 3);
  require(java_heap_in(script) != JavaHeap::fixed || contains(script, "-X"));
}

}  // namespace

Targets script_targets() {
  return {{"submission", read_submission}};
}

}  // namespace jobperf::fuzz
