#include "daemon/acting_as.hpp"

#include <sys/fsuid.h>

#include <stdexcept>

namespace jobperf::daemon {

// These calls return the earlier value whether they succeed or not, so each is made twice.
ActingAs::ActingAs(uid_t uid, gid_t gid)
    : gid_before_(static_cast<gid_t>(setfsgid(gid))), uid_before_(static_cast<uid_t>(setfsuid(uid))) {
  if (static_cast<uid_t>(setfsuid(uid)) == uid && static_cast<gid_t>(setfsgid(gid)) == gid) return;
  setfsuid(uid_before_);
  setfsgid(gid_before_);
  throw std::runtime_error("jobperfd may not act as other users");
}

ActingAs::~ActingAs() {
  setfsuid(uid_before_);
  setfsgid(gid_before_);
}

}  // namespace jobperf::daemon
