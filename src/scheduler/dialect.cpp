#include "scheduler/dialect.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "scheduler/batch_script.hpp"
#include "scheduler/pbs/directives.hpp"
#include "scheduler/slurm/directives.hpp"

namespace jobperf {

bool has_directives(const Job& job) {
  return job.engine == "slurm" || job.engine == "pbs";
}

ScriptEdit edit_script(const Job& job, const Need& need, std::string_view script) {
  BatchScript for_slurm(script, "#SBATCH", BatchScript::Syntax::strict);
  BatchScript for_pbs(script, "#PBS", BatchScript::Syntax::loose);
  const bool is_slurm = job.engine == "slurm";
  BatchScript& own = is_slurm ? for_slurm : for_pbs;
  if (own.directives().empty() && !(is_slurm ? for_pbs : for_slurm).directives().empty())
    throw Error(
        "The script's directives are for another scheduler than the job's; name the script of this job.");
  if (!own.is_empty() && !own.names_interpreter() && own.directives().empty())
    throw Error("That file has neither a #! line nor a directive; name the job's batch script.");

  Directives directives = (is_slurm ? slurm::rewrite_directives : pbs::rewrite_directives)(job, need, own);
  directives.lines = own.changed_lines();
  std::ranges::move(own.remarks(), std::back_inserter(directives.remarks));
  return {std::move(directives), own.diff()};
}

}  // namespace jobperf
