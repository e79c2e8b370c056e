#pragma once

#include <cstdint>
#include <string>

namespace jobperf {

enum class Verdict : std::uint8_t { ok, limited, failed };

// One line of `jobperf doctor`.
struct Check {
  std::string subject;
  Verdict verdict = Verdict::ok;
  std::string detail;

  auto operator<=>(const Check&) const = default;
};

}  // namespace jobperf
