// The process that samples stacks for a Look. model/activity.hpp has the lines that it reads and writes.

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "collect/wire_payload.hpp"
#include "model/text.hpp"
#include "os/fd.hpp"
#include "os/file.hpp"
#include "os/signals.hpp"
#include "scheduler/scheduler.hpp"
#include "stacks/code_kind.hpp"

namespace jobperf::cli {

int stacks_command() {
  prctl(PR_SET_NAME, "jobperf");  // by this name, samplers leave it out of the job's figures
  give_way_to_the_job();
  os::block_signals(os::outside_signals());
  stacks::StackSampler sampler;
  std::string said;
  const auto watch = [&](int pid, int thread) {
    const std::string refusal = sampler.watch(pid, thread);
    if (!refusal.empty() && os::exists(fmt::format("/proc/{}/task/{}", pid, thread)))
      said += fmt::format("{} {}\n", stacks_refusal, refusal);
  };
  watch(getpid(), getpid());  // so that a site's ban is told even where the whole job sleeps
  sampler.forget(getpid());

  for (std::string heard;; said.clear()) {
    if (os::wait_readable({STDIN_FILENO}, stacks::StackSampler::drain_seconds).front() &&
        !os::read_some(STDIN_FILENO, heard))
      return 0;
    sampler.drain([&](const stacks::StackSample& sample) {
      const auto [kind, name] = stacks::code_of(sample);
      said += fmt::format("{} {} {:d} {}\n", sample.thread, static_cast<int>(kind),
                          sample.follows_system_call, wire::escape(name));
    });
    const size_t complete = heard.rfind('\n') + 1;
    for (auto line : split(std::string_view(heard).substr(0, complete), '\n')) {
      const auto pid = static_cast<int>(parse_integer(take_until(line, ' ')).value_or(0));
      const auto thread = static_cast<int>(parse_integer(line).value_or(0));
      pid == 0 ? sampler.forget(thread) : watch(pid, thread);
    }
    heard.erase(0, complete);
    if (!os::write_all(STDOUT_FILENO, said)) return 0;
  }
}

}  // namespace jobperf::cli
