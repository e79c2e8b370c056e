#include "daemon/hook_events.hpp"

#include <fmt/core.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "daemon/log.hpp"
#include "model/error.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"
#include "store/daemon_report_json.hpp"

namespace jobperf::daemon {

void post_event(const std::string& folder, const DaemonReport& event) {
  constexpr size_t most_waiting = 20'000;
  if (os::list_names(folder).size() >= most_waiting)
    throw Error(
        fmt::format("{} events wait in {}, and no more are kept; start jobperfd, or remove its hooks.",
                    most_waiting, folder));
  os::put_file(fmt::format("{}/{:018.6f}-{}", folder, event.start_time, getpid()), store::to_json(event),
               os::private_file_mode, os::Sync::no);
}

HookEvents::HookEvents(std::string folder)
    : folder_(std::move(folder)), changes_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  if (!changes_ || inotify_add_watch(changes_.get(), folder_.c_str(), IN_MOVED_TO) < 0)
    os::throw_errno("cannot watch " + folder_);
}

void HookEvents::take(const std::function<void(const DaemonReport&)>& handle,
                      const std::function<void()>& commit) {
  std::string notices;
  os::read_some(changes_.get(), notices);
  auto names = os::list_names(folder_);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  if (names.empty()) return;
  for (auto& path : names) {
    path.insert(0, folder_ + "/");
    try {
      handle(store::parse_daemon_report(os::read_file(path).value_or("")));
    } catch (const Error& error) {
      log_line(fmt::format("The event {} is dropped: {}.", path, error.what()));
    }
  }
  commit();
  for (const auto& path : names) unlink(path.c_str());
}

}  // namespace jobperf::daemon
