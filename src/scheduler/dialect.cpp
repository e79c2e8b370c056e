#include "scheduler/dialect.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "scheduler/batch_script.hpp"
#include "scheduler/pbs/directives.hpp"
#include "scheduler/slurm/directives.hpp"
#include "scheduler/slurm/foreign_directives.hpp"
#include "scheduler/slurm/script_options.hpp"

namespace jobperf {
namespace {

BatchScript script_for(bool is_slurm, std::string_view text) {
  return is_slurm ? BatchScript(text, "#SBATCH", BatchScript::Syntax::strict)
                  : BatchScript(text, "#PBS", BatchScript::Syntax::loose);
}

// Directives that were added to such a wrapper would never be read.
bool submits_another_script(std::string_view body) {
  return std::ranges::any_of(split(body, '\n'), [](std::string_view line) {
    line = trim(line);
    const auto runs = [&](const std::string& command) {
      return contains(std::string(line) + " ", command + " ");
    };
    return !line.starts_with('#') && (runs("sbatch") || runs("qsub"));
  });
}

void refuse_if_overridden(std::string_view script, BatchScript& own) {
  const std::string line = slurm::overriding_directive(script);
  if (line.empty() || slurm::ScriptOptions(own).value("ignore-pbs")) return;
  throw Error("sbatch lets '" + line.substr(0, 80) +
              "' override every #SBATCH; write it as one, or add '#SBATCH --ignore-pbs'.");
}

// A job without a script is given them on its command line.
void turn_into_options(bool is_slurm, Directives& directives) {
  directives.command = is_slurm ? "salloc or srun" : "qsub -I";
  for (auto& line : directives.lines) line.erase(0, line.find(' ') + 1);
}

}  // namespace

bool has_directives(const Job& job) {
  return job.engine == "slurm" || job.engine == "pbs";
}

ScriptEdit edit_script(const Job& job, const Need& need, std::string_view script) {
  const bool is_slurm = job.engine == "slurm";
  BatchScript own = script_for(is_slurm, script);
  if (own.directives().empty() && !script_for(!is_slurm, script).directives().empty())
    throw Error(
        "The script's directives are for another scheduler than the job's; name the script of this job.");
  if (!own.is_empty() && !own.names_interpreter() && own.directives().empty())
    throw Error("That file has neither a #! line nor a directive; name the job's batch script.");
  if (own.directives().empty() && submits_another_script(own.body()))
    throw Error(
        "That script only submits the job, so it is left as it is; name the script that it submits, or paste "
        "the lines that 'jobperf advise' gives without --script.");

  Directives directives = (is_slurm ? slurm::rewrite_directives : pbs::rewrite_directives)(job, need, own);
  directives.lines = own.changed_lines();
  if (is_slurm && !directives.lines.empty()) refuse_if_overridden(script, own);
  if (job.is_interactive && own.is_empty()) turn_into_options(is_slurm, directives);
  std::ranges::move(own.remarks(), std::back_inserter(directives.remarks));
  return {std::move(directives), own.diff()};
}

ScriptRequest read_script_request(const Job& job, std::string_view script) {
  const bool is_slurm = job.engine == "slurm";
  BatchScript own = script_for(is_slurm, script);
  return (is_slurm ? slurm::read_script_request : pbs::read_script_request)(job, own);
}

}  // namespace jobperf
