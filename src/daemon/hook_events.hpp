#pragma once

#include <functional>
#include <string>

#include "model/daemon_report.hpp"
#include "os/fd.hpp"

// Hooks pass each event to the service as a file, so that none is lost while it is down. An event is a report
// without figures; an epilog's also has an ending.
namespace jobperf::daemon {

inline constexpr const char* epilog_ending = "epilog";

// Throws if the file cannot be written, or if too many are waiting already.
void post_event(const std::string& folder, const DaemonReport& event);

class HookEvents {
 public:
  explicit HookEvents(std::string folder);

  // Readable when there may be new ones.
  int fd() const { return changes_.get(); }
  // Handles the events, oldest first. After a crash they come again, unless `commit` had returned.
  void take(const std::function<void(const DaemonReport&)>& handle, const std::function<void()>& commit);

 private:
  std::string folder_;
  os::Fd changes_;
};

}  // namespace jobperf::daemon
