#include "daemon/job_finder.hpp"

#include <gtest/gtest.h>

#include <tuple>

#include "daemon/fake_node.hpp"

namespace jobperf::daemon {
namespace {

class DaemonFinder : public testing::Test, public FakeNode {
 protected:
  System files = system();
  JobFinder finder{files};
};

TEST_F(DaemonFinder, SightsEachProcessOnceAndADaemonBeforeItsChild) {
  now += 5;
  const Step step = start_step("7", "batch", "SLURM_JOB_ID=8\nSLURM_JOB_PARTITION=work");
  start_process("grandchild", step.task, alice_uid, "grandchild");
  const auto sightings = finder.look();
  ASSERT_EQ(sightings.size(), 2);
  EXPECT_EQ(std::tuple(sightings[0].pid, sightings[0].is_daemon, sightings[0].start_time),
            std::tuple(step.daemon, true, epoch + 5));
  const Sighting& task = sightings[1];
  EXPECT_EQ(std::tuple(task.pid, task.job.uid, task.job.partition, task.step.spans_job),
            std::tuple(step.task, alice_uid, "work", true));
  EXPECT_EQ(task.job.id, "7");  // from root's process, whatever the user's environment says

  EXPECT_TRUE(finder.lists(step.task));
  end_process(step.task);
  EXPECT_TRUE(finder.look().empty());
  EXPECT_FALSE(finder.lists(step.task));
}

TEST_F(DaemonFinder, AUsersProcessCannotPoseAsTheSchedulers) {
  start_process("work", start_process("slurmstepd", 1, bob_uid, "slurmstepd: [7.batch]"), bob_uid, "work");
  start_process("work", start_process("pbs_mom", 1, bob_uid, "pbs_mom"), bob_uid, "work",
                "PBS_JOBID=7.server");
  EXPECT_TRUE(finder.look().empty());
}

TEST_F(DaemonFinder, WaitsForADaemonToTakeItsTitle) {
  const int pid = start_process("slurmstepd", 1, 0, "/usr/sbin/slurmstepd");
  now += 60;
  EXPECT_TRUE(finder.look().empty());
  root.write({{"/proc/" + std::to_string(pid) + "/cmdline", "slurmstepd: [7.extern]"}});
  EXPECT_TRUE(finder.look().at(0).step.is_placeholder);
}

}  // namespace
}  // namespace jobperf::daemon
