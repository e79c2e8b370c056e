#pragma once

#include <cstdint>
#include <string>

namespace jobperf {

enum class CheckResult : std::uint8_t { ok, limited, failed };

// One line of `jobperf doctor`.
struct Check {
  std::string subject;
  CheckResult verdict = CheckResult::ok;
  std::string detail;

  auto operator<=>(const Check&) const = default;
};

}  // namespace jobperf
