#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/text.hpp"
#include "os/exit_status.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "probe/procfs.hpp"

namespace jobperf::cli {

int enter_command(const std::vector<std::string>& words) {
  constexpr std::ptrdiff_t program_start = 4;
  if (std::ssize(words) <= program_start) return 2;
  const std::string& entry = words[1];
  const auto prefixes = split(words[2], ',');
  const auto adopt = [](std::string_view variable) {
    const std::string name(take_until(variable, '='));
    setenv(name.c_str(), std::string(variable).c_str(),
           1);  // NOLINT(concurrency-mt-unsafe): there is one thread
  };
  adopt(entry);

  const probe::Procfs procfs;
  auto pids = procfs.pids();
  std::erase_if(pids, [&](int pid) { return pid == getpid() || !procfs.has_environment_entry(pid, entry); });
  const auto oldest = std::ranges::min_element(
      pids, {}, [&](int pid) { return procfs.stat(pid).value_or(probe::ProcessStat{}).start_ticks; });
  const std::string environment = oldest == pids.end() ? "" : procfs.file(*oldest, "environ");
  for (const auto variable : split(environment, '\0')) {
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return variable.starts_with(prefix); }))
      adopt(variable);
  }
  std::ignore = chdir(words[3].c_str());  // the node may not have it
  try {
    return os::run_in_foreground({{words.begin() + program_start, words.end()}, os::environment()},
                                 os::OnTerminate::hang_up_too);
  } catch (const std::system_error& error) {
    complain(error.what());
    return os::not_found_status;
  }
}

}  // namespace jobperf::cli
