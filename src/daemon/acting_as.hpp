#pragma once

#include <sys/types.h>

namespace jobperf::daemon {

// Changes the user and group for file access only, and in this thread only, so the user cannot signal or
// trace jobperfd. Throws std::runtime_error if it may not.
class ActingAs {
 public:
  ActingAs(uid_t uid, gid_t gid);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  gid_t gid_before_;
  uid_t uid_before_;
};

}  // namespace jobperf::daemon
