#include "analysis/waiting.hpp"

#include <gtest/gtest.h>

#include "model/text.hpp"

namespace jobperf {
namespace {

std::string told(const std::string& reason, const std::string& id = "7",
                 const std::string& engine = "slurm") {
  const auto waiting =
      why_it_waits({.job = {.id = id, .engine = engine, .state = "PENDING", .reason = reason}}).value();
  return waiting.why + " " + waiting.what_to_do;
}

TEST(WaitingJobs, EachOfSlurmsReasonsHasItsWords) {
  for (const auto& [reason, words] : std::vector<std::pair<const char*, const char*>>{
           {"Priority", "higher priority are ahead"},
           {"Resources", "are in use"},
           {"Dependency", "'scontrol show job 7' names"},
           {"DependencyNeverSatisfied", "will never start"},
           {"JobHeldUser", "'scontrol release 7'"},
           {"JobHeldAdmin", "by an administrator"},
           {"launch_failed_requeued_held", "failed to start"},
           {"BeginTime", "before a set time"},
           {"JobArrayTaskLimit", "its own limit"},
           {"PartitionTimeLimit", "more time than"},
           {"QOSMaxWallDurationPerJobLimit", "more time than"},
           {"AssocMaxCpuPerJobLimit", "than one job may have"},
           {"QOSMinGRES", "often GPUs"},
           {"QOSMaxJobsPerUserLimit", "one user may have"},
           {"AssocGrpCpuLimit", "Your group"},
           {"QOSResourceLimit", "Your group"},
           {"AssocGrpCPURunMinutesLimit", "Shorter time limits"},
           {"AssocGrpBillingMinutes", "allocation left"},
           {"ReqNodeNotAvail,_Reserved_for_maintenance", "such as maintenance"},
           {"ReqNodeNotAvail, UnavailableNodes:group[1-2]", "down, drained"},
           {"Nodes_required_for_job_are_DOWN,_DRAINED_or_reserved_for_jobs_in_higher_priority_partitions",
            "down, drained"},
           {"Licenses", "licences"},
           {"None", "no reason yet"},
           {"SomethingNew", "does not know"}})
    EXPECT_TRUE(contains(told(reason), words)) << reason << ": " << told(reason);
  EXPECT_TRUE(contains(told("JobHeldUser", "7_[1-9]"), "'scontrol release 7'"));
}

TEST(WaitingJobs, SoHasEachOfPbss) {
  for (const auto& [reason, words] : std::vector<std::pair<const char*, const char*>>{
           {"held by its owner", "'qrls \"7[].head\"'"},
           {"waiting for a job that it depends on", "'qstat -f "},
           {"waiting for its start time", "before a set time"},
           {"Not Running: Insufficient amount of resource: ncpus (R: 4 A: 0 T: 8)", "are in use"},
           {"Not Running: Insufficient amount of resource: nodegroup", "are in use"},
           {"Can Never Run: Insufficient amount of resource: mem (R: 9tb A: 8gb T: 8gb)", "can ever meet"},
           {"Not Running: User has reached queue workq running job limit.", "one user may have"},
           {"Not Running: would exceed project p's limit on resource ncpus in complex", "Your group"},
           {"Not Running: Job would conflict with reservation or top job", "are ahead"},
           {"Not Running: Job would cross dedicated time boundary", "such as maintenance"},
           {"Not Running: Queue not started.", "starts no jobs"}})
    EXPECT_TRUE(contains(told(reason, "7[].head", "pbs"), words)) << reason;
}

TEST(WaitingJobs, ARunningJobDoesNotWait) {
  EXPECT_FALSE(why_it_waits({.job = {.state = "RUNNING"}}));
}

}  // namespace
}  // namespace jobperf
