#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "os/background_call.hpp"

namespace jobperf::daemon {

// Looks users up on threads of their own, since a directory such as LDAP may hang.
class UserNames {
 public:
  using LookUp = std::function<std::string(std::int64_t)>;

  explicit UserNames(LookUp look_up) : look_up_(std::move(look_up)) {}

  // Empty while the answer has not come.
  std::string of(std::int64_t uid);
  size_t stuck_lookups() const;

 private:
  LookUp look_up_;
  std::map<std::int64_t, os::BackgroundCall<std::string>> lookups_;  // that have not been answered
};

}  // namespace jobperf::daemon
