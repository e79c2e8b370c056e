#pragma once

#include <vector>

#include "os/fd.hpp"

namespace jobperf::daemon {

// Tells at once when processes end, which is the last moment at which their job's cgroup can be read.
class ExitWatch {
 public:
  ExitWatch();

  // Watches the process while the result stays open. The result is empty before Linux 5.3, or if the process
  // has gone.
  os::Fd watch(int pid) const;
  int fd() const { return events_.get(); }
  // Returns each pid only once.
  std::vector<int> take_ended() const;

 private:
  os::Fd events_;
};

}  // namespace jobperf::daemon
