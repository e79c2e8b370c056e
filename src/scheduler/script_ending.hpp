#pragma once

#include <optional>

#include "model/job.hpp"

// A scheduler learns how a job ended only once its script has exited, which is too late for a report in the
// job's own log. So the script's parent works out what the scheduler is about to say.
namespace jobperf {

struct ScriptEnding {
  double time = 0;
  std::optional<int> wait_status;  // empty if the script is still there, and about to be killed
  bool got_sigterm = false;
  bool had_memory_kill = false;  // in the script's own step
};

// For a job whose script has got SIGTERM: whether that was its end, and not a signal that the user asked for.
// `latest` is the scheduler's answer since then, or null if it gave none.
bool is_being_ended(const JobSet* latest);

// `running` is the job as it was last seen running.
JobSet with_script_ending(const JobSet& running, const JobSet* latest, const ScriptEnding& ending);

}  // namespace jobperf
