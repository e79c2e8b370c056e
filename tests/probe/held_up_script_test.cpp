#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/process.hpp"
#include "probe/shared_pipe.hpp"
#include "probe/waiting_shell.hpp"
#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

// Process 10 is the shell, and 11 the watch.
FakeRoot::Files shell_in_wait(int wakeups, const std::string& children) {
  return {{"/proc/10/status",
           "State:\tS (sleeping)\nvoluntary_ctxt_switches:\t" + std::to_string(wakeups) + "\n"},
          {"/proc/10/wchan", "do_wait"},
          {"/proc/10/task/10/children", children},
          {"/proc/12/stat", "12 (sleep) S 10 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 777 0 0\n"}};
}

TEST(WaitingShell, IsHeldUpOnceTheWatchIsItsLastChild) {
  const FakeRoot root(shell_in_wait(5, "11 12 "));
  WaitingShell shell(Procfs(root.path()), 10, 11);
  for (int call = 0; call < 4; ++call) EXPECT_EQ(shell.awaited(), Awaited::something_else);
  root.write(shell_in_wait(6, "11 "));
  for (int call = 0; call < 2; ++call) shell.awaited();
  EXPECT_EQ(shell.awaited(), Awaited::only_us);
}

TEST(WaitingShell, IsNotHeldUpWhenItsCommandEndsDuringTheLook) {
  const FakeRoot root(shell_in_wait(5, "11 12 "));
  WaitingShell shell(Procfs(root.path()), 10, 11);
  EXPECT_EQ(shell.awaited(), Awaited::something_else);
  root.write(shell_in_wait(5, "11 "));
  EXPECT_EQ(shell.awaited(), Awaited::something_else);
  root.write(shell_in_wait(6, "11 12 "));
  for (int call = 0; call < 4; ++call) EXPECT_EQ(shell.awaited(), Awaited::something_else);
}

enum class Ends : bool { writing, both };

bool is_held_up_after_a_holder_of(Ends ends) {
  const os::Pipe pipe = os::make_pipe();
  const int holder = os::spawn({.arguments = {"/bin/sleep", "100"}}, [&] {
    dup2(pipe.writer.get(), STDOUT_FILENO);
    if (ends == Ends::both) dup2(pipe.reader.get(), STDIN_FILENO);
  });
  auto shared = SharedPipe::of(pipe.writer.get());
  EXPECT_FALSE(shared.value().is_held_up(false, 0));
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  return shared.value().is_held_up(false, 0);
}

TEST(SharedPipe, IsHeldUpOnceItsOtherWriterHasEnded) {
  EXPECT_TRUE(is_held_up_after_a_holder_of(Ends::writing));
}

TEST(SharedPipe, IsOurOwnThoughTheShellWasStillSettingItUp) {
  EXPECT_FALSE(is_held_up_after_a_holder_of(Ends::both));
}

}  // namespace
}  // namespace jobperf::probe
