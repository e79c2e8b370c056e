#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

// What rules and suggestions want to know of one run of a job.
namespace jobperf {

// The report itself, or its parts, as far as they have started.
std::vector<const Report*> runs_of(const Report& report);

// "The job", "Task 21_7" or "Tasks 21_7 and 2 more".
std::string subject_of(const Report& report, const std::vector<const Report*>& runs);

// With their earlier attempts, each of which the next run may repeat.
std::vector<const Report*> with_earlier_attempts(std::vector<const Report*> runs);

// From the last sample to the end of the run; 0 without either.
double seconds_after_last_sample(const Report& run);
// The same, if the peak rests on samples and that is much of the run; else 0.
double unsampled_tail_seconds(const Report& run);

bool has_finding(const Report& run, Rule rule);

// The latest look found a hang, and the job has not shown otherwise since.
bool was_found_hung(const Report& run);
// It would have gone on with its work.
inline bool lacked_time(const Report& run) {
  return run.job.ran_out_of_time() && !was_found_hung(run);
}

bool was_killed_for_memory(const Report& run);
// On each node, of the steps that were killed, if their srun gave them less than the job had.
Figure exceeded_step_memory(const Report& run);
// Such a step could have twice as much within the job's request.
bool has_room_for_its_killed_step(const Report& run);
// The node that spent longest rereading what its limit had pushed out, if that was much of the run; else
// null.
const NodeReport* thrashing_node(const Report& run);
// The part of a node's peak that the kernel could not have taken back, which leaves out mapped files.
Figure held_peak(const NodeReport& node);
// It was killed for memory, or thrashed. Either way its peak is only what it was allowed.
bool lacked_memory(const Report& run);
// It reached its memory limit, and nobody counted the kills. A script can go on after one, and exit with 0.
bool may_hide_a_kill(const Report& run);
bool got_to_its_end(const Report& run);
// One that failed may have done so before its real work, and one that has just begun may not have got there.
bool shows_its_needs(const Report& run, const Thresholds& limits);

// The run whose request a suggestion changes: the one that started last.
const Report& latest_run(const std::vector<const Report*>& runs);
// If `failed` asked for less than a run before it that completed: the latest such request that worked.
Figure what_last_worked(const std::vector<const Report*>& runs, const Report& failed,
                        Figure (*amount_of)(const Job&));

Figure mean_node_memory(const Job& job);
// Accounting is silent on them at this site, and the controller has forgotten the job.
bool may_hold_uncounted_gpus(const Report& run);
// Both are false where the partition's limits are not known.
bool has_default_memory(const Report& run);
bool holds_whole_nodes(const Report& run);
// It would hold them however few cores it asked for.
bool is_given_whole_nodes(const Report& run);

// Of an ended job, where accounting names the nodes of every step.
std::vector<std::string> nodes_without_steps(const Job& job);

// From the first sample to the last; 0 without any.
double measured_seconds(const Report& run);

// What was asked for, which a scheduler may have rounded up to whole cores or nodes.
Figure cores_asked_for(const Report& run);

// The most cores that were in use for more than a moment. Accounting cannot tell.
Figure sustained_cores(const Report& run);

}  // namespace jobperf
