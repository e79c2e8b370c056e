#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdlib>
#include <string>

#include "os/system.hpp"
#include "scheduler/pbs/pbs.hpp"
#include "support/fake_root.hpp"

namespace jobperf::pbs {
namespace {

struct BeforeAndAfter {
  Job running;
  Job forgotten;
};

// qstat shows a running job, and then no longer knows it.
BeforeAndAfter forget_job(double seconds_since_seen) {
  const char* answer = "echo 'Job Id: 1.head\n    job_state = R\n    stime = Thu Jan  1 00:00:00 2015'";
  const FakeRoot root({{"/qstat", "#!/bin/sh\n. \"$0-answer\"\n"}, {"/qstat-answer", answer}});
  chmod((root.path() + "/qstat").c_str(), S_IRWXU);
  const std::string path = os::environment_variable("PATH");
  setenv("PATH", root.path().c_str(), 1);
  setenv("PBS_EXEC", root.path().c_str(), 1);  // hides a real installation
  Pbs pbs({.engine = "pbs"});
  setenv("PATH", path.c_str(), 1);
  unsetenv("PBS_EXEC");

  const Job running = pbs.find("1").jobs.at(0);
  root.write({{"/qstat-answer", "echo 'qstat: Unknown Job Id' >&2; exit 153"}});
  pbs.seen_running(running.key(), running.observed_time - seconds_since_seen);
  return {running, pbs.find("1").jobs.at(0)};
}

TEST(PbsForgottenJob, EndsWhenItsSamplersLastSawIt) {
  const auto [running, forgotten] = forget_job(5);
  EXPECT_EQ(forgotten.state, "UNKNOWN");
  EXPECT_EQ(forgotten.end_time, running.observed_time - 5);
  EXPECT_NEAR(*forgotten.elapsed_seconds, *running.elapsed_seconds - 5, 1e-3);
}

TEST(PbsForgottenJob, EndsWhenItIsMissedIfItOutlivedItsSamplers) {
  const auto [running, forgotten] = forget_job(100);
  EXPECT_EQ(forgotten.end_time, forgotten.observed_time);
  EXPECT_GT(*forgotten.elapsed_seconds, *running.elapsed_seconds);
}

}  // namespace
}  // namespace jobperf::pbs
