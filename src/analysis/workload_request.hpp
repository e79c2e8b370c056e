#pragma once

#include <vector>

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

// What sets the request for many jobs of one kind apart from that for jobs which a user has named.
namespace jobperf {

// Leaves out the runs that add nothing to what those which completed show: a failure or a running job that
// has reached no more, and a kill whose retry has shown the need.
std::vector<const Report*> telling_runs(const std::vector<const Report*>& runs);

// For the next inputs of a workload, which are not those of its runs so far.
Suggestion suggest_for_workload(const std::vector<const Report*>& runs,
                                const std::vector<const Report*>& telling, const Thresholds& limits);

// Takes back a cut of the time limit, for work that no run has got through.
void keep_time(Suggestion& suggestion);
// The same for an array, if a task was killed for memory: its input may also be the one that takes longest.
void keep_time_of_killed_tasks(const Report& report, Suggestion& suggestion);

// The tasks of an array that has ended, without the few that needed far more than these, and without those
// whose need is not known. Empty if there are no such few.
std::vector<const Report*> usual_tasks(const std::vector<const Report*>& tasks);

}  // namespace jobperf
