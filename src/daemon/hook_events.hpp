#pragma once

#include <functional>
#include <string>

#include "model/daemon_report.hpp"
#include "os/fd.hpp"

// What hooks tell the service, a file each, so that nothing is lost while it is down. An event is a report
// without figures, and that of an epilog has an ending.
namespace jobperf::daemon {

inline constexpr const char* epilog_ending = "epilog";

// Throws where it cannot be written, or too many wait already.
void post_event(const std::string& folder, const DaemonReport& event);

class HookEvents {
 public:
  explicit HookEvents(std::string folder);

  // Readable when there may be new ones.
  int fd() const { return changes_.get(); }
  // Oldest first. They come again after a crash, unless `commit` has returned.
  void take(const std::function<void(const DaemonReport&)>& handle, const std::function<void()>& commit);

 private:
  std::string folder_;
  os::Fd changes_;
};

}  // namespace jobperf::daemon
