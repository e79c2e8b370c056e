#include "analysis/waiting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "model/job_id.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

struct WaitingReason {
  std::string_view patterns;  // with | between them; + joins parts that must all be there
  std::string_view why;
  std::string_view what_to_do;  // {id} is the job, and {show} and {release} are commands for it
};

constexpr std::string_view wait_or_shrink =
    "Wait. A job that asks for less time, memory or cores fits into gaps, and may start sooner.";
constexpr std::string_view all_in_use = "The cores, memory or GPUs that it needs are in use.";
constexpr std::string_view ask_the_staff = "If it goes on, tell the cluster's staff.";

// The first that fits counts. Slurm's codes and PBS's sentences are compared as lower-case letters alone.
// clang-format off
constexpr auto waiting_reasons = std::to_array<WaitingReason>({
    // These go on with names of nodes or resources, which could be taken for other reasons.
    {"maintenance|dedicatedtime|primetime|crossinto",
     "It could not end before the nodes are reserved for something else, such as maintenance.",
     "Wait until that is over, or shorten its time limit so that it ends before."},
    {"reqnodenotavail|drained|nodedown|ineligiblestate|nodesnotavailable|poweredup",
     "Nodes that it needs are down, drained or reserved.",
     "Wait, or submit it again with a shorter time limit, without naming nodes, or to another partition."},
    {"notrunninginsufficient", all_in_use, wait_or_shrink},
    {"dependencyneversatisfied", "It depends on a job that did not end as required, so it will never start.",
     "Cancel it and submit it again, or drop the dependency with 'scontrol update job {id} Dependency='."},
    {"dependency|dependson", "It waits for another job, on which it depends.", "Nothing; {show} names that job."},
    {"jobhelduser|heldbyitsowner", "It is held at its owner's wish, and will not start until it is released.",
     "Release it with {release}."},
    {"launchfailed|envretrievalfailed|maxrequeue|requeuedinheld|toomanyfailedattempts|specialexit",
     "It is held because it failed to start, or was requeued too often.",
     "Read its log, then try {release}. If it is held again, tell the cluster's staff."},
    {"jobheldadmin|held", "It is held, by an administrator or by the scheduler itself.",
     "See whether {show} gives a comment, and ask the cluster's staff."},
    {"begintime|starttime", "It may not start before a set time: one that it asked for, or shortly after a requeue.",
     "Nothing; {show} gives the time."},
    {"arraytasklimit|runningsubjobs", "As many of the array's tasks are running as its own limit allows.",
     "Nothing; the next task starts when one ends."},
    {"partitiontimelimit|maxwallduration|associationtimelimit|qostimelimit",
     "It asks for more time than its partition, QOS or account allows, so it cannot start as it is.",
     "Shorten it with 'scontrol update job {id} TimeLimit=...', or submit it where longer jobs are allowed."},
    {"partitionnodelimit", "It asks for more or fewer nodes than its partition allows, or has in working order.",
     "If nodes are down, wait. Otherwise cancel it, and submit it with another number or to another partition."},
    {"qosmin", "It asks for less of something, often GPUs, than its QOS demands, so it cannot start as it is.",
     "Cancel it, and submit it to a partition or QOS that is meant for such jobs."},
    {"max+perjob|max+pernode|maxmemperlimit",
     "It asks for more, or less, than one job may have there, so it cannot start as it is.",
     "Cancel it, and submit it with a request within the limit, or to another partition."},
    {"canneverrun|badconstraints|partitionconfig|notenoughtotalnodes",
     "No nodes that it may use can ever meet its request.",
     "Cancel it, check its cores, memory, GPUs and features against those of the nodes, and submit it again."},
    {"invalidaccount|invalidqos|notallowed", "Its account or QOS is not valid, or may not use this partition.",
     "Cancel it and submit it with another; 'sacctmgr show assoc user=$USER' lists yours."},
    {"runmin", "The jobs that are running have booked as much time as you or your group may have at once.",
     "Wait for some to end. Shorter time limits let more jobs run together."},
    {"grp+minutes|grpwall|usagethreshold|zeroshares",
     "Your account or QOS has too little of its allocation left for this job's whole time limit.",
     "Shorten its time limit, use another account, or ask for a larger allocation."},
    {"peruser|userhasreached|exceeduser|reachedforuser|userrunlimit|assocmaxjobs|assocmaxsubmit",
     "You have as many jobs, or as much of the cluster, as one user may have at once.",
     "Wait for your other jobs to end. If you have none, the job alone is over the limit: ask for less."},
    {"grp|peraccount|group|project|association|qosjoblimit|qosresourcelimit|accountingpolicy|joblimit|overalllimit",
     "Your group, QOS or queue has as many jobs, or as much of the cluster, as it may have at once.",
     "Wait for those jobs to end. If there are none, the job alone is over the limit: ask for less."},
    {"reservationdeleted|reservationinvalid", "The reservation that it asked for is gone.",
     "Cancel it, and submit it without that reservation."},
    {"topjob|strictsorted|sortformula|priority", "Jobs with a higher priority are ahead of it.",
     wait_or_shrink},
    {"reservation", "It waits for its reservation to begin, or for room in it.",
     "Nothing; {show} names the reservation."},
    {"partitiondown|partitioninactive|queuenotstarted", "Its partition or queue starts no jobs at present.",
     "Wait, or submit it to another. The cluster's staff can say for how long."},
    {"license", "The software licences that it asked for are all in use.", "Wait for one to come free."},
    {"prolog|cleaning|burstbuffer|scheddefer|fedjoblock", "The scheduler is getting ready to start it.",
     ask_the_staff},
    {"resource|notenough|nodeisinuse|constraints|mpiportsbusy|runlimit",
     all_in_use, wait_or_shrink},
});
// clang-format on

std::string letters_alone(std::string_view text) {
  std::string letters = lower_case(text);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

bool fits_reason(std::string_view letters, std::string_view patterns) {
  return std::ranges::any_of(split(patterns, '|'), [&](std::string_view pattern) {
    return std::ranges::all_of(split(pattern, '+'),
                               [&](std::string_view part) { return contains(letters, part); });
  });
}

}  // namespace

std::optional<Waiting> why_it_waits(const Report& report) {
  for (const auto& part : report.parts) {
    if (auto waiting = why_it_waits(part)) return waiting;
  }
  const Job& job = report.job;
  if (!report.parts.empty() ||
      (job.state != "PENDING" && job.state != "REQUEUE_HOLD" && job.state != "SPECIAL_EXIT"))
    return std::nullopt;
  const std::string letters = letters_alone(job.reason);
  if (letters.empty() || letters == "none")
    return Waiting{"jobperf has heard no reason yet.", "Ask about this job alone, in a minute."};
  const auto* known = std::ranges::find_if(
      waiting_reasons, [&](const WaitingReason& reason) { return fits_reason(letters, reason.patterns); });
  if (known == waiting_reasons.end())
    return Waiting{"jobperf does not know the scheduler's reason.", std::string(ask_the_staff)};
  const bool is_slurm = job.engine == "slurm";
  const std::string id = is_slurm && contains(job.id, "[") ? parent_id(job.id) : job.id;
  const std::string typed = contains(id, "[") ? '"' + id + '"' : id;
  return Waiting{
      std::string(known->why),
      fmt::format(fmt::runtime(known->what_to_do), fmt::arg("id", typed),
                  fmt::arg("show", (is_slurm ? "'scontrol show job " : "'qstat -f ") + typed + "'"),
                  fmt::arg("release", (is_slurm ? "'scontrol release " : "'qrls ") + typed + "'"))};
}

}  // namespace jobperf
