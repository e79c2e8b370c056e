#include "daemon/user_names.hpp"

#include <algorithm>

namespace jobperf::daemon {

std::string UserNames::of(std::int64_t uid) {
  constexpr double patience_seconds = 0.5;
  const bool may_wait = stuck_lookups() == 0;
  const auto [entry, is_new] = lookups_.try_emplace(uid, [look_up = look_up_, uid] { return look_up(uid); });
  if (is_new) entry->second.start();
  const auto name = entry->second.result(may_wait ? patience_seconds : 0);
  if (name) lookups_.erase(entry);
  return name.value_or("");
}

size_t UserNames::stuck_lookups() const {
  return static_cast<size_t>(
      std::ranges::count_if(lookups_, [](const auto& entry) { return entry.second.busy_seconds() > 0; }));
}

}  // namespace jobperf::daemon
