#include "daemon/hook_events.hpp"

#include <fmt/core.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "daemon/log.hpp"
#include "daemon/state_folder.hpp"
#include "model/error.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"
#include "store/daemon_report_json.hpp"

namespace jobperf::daemon {
namespace {

// One that is left for later would come after its job's other events, so it is set aside.
std::optional<DaemonReport> read_event(const std::string& path, const std::string& place_aside) {
  try {
    const auto text = os::read_file(path);
    if (!text) throw Error(os::error_text(errno));
    return store::parse_daemon_report(*text);
  } catch (const Error& error) {
    try {
      set_aside(path, place_aside, error.what());
    } catch (const std::system_error& failure) {
      log_line(failure.what());
    }
    return std::nullopt;
  }
}

}  // namespace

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
  std::vector<std::string> handled;
  for (const auto& name : names) {
    const std::string path = folder_ + "/" + name;
    if (const auto event = read_event(path, folder_ + "-" + name)) {
      handle(*event);
      handled.push_back(path);
    }
  }
  commit();
  for (const auto& path : handled) unlink(path.c_str());
}

}  // namespace jobperf::daemon
