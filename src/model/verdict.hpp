#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace jobperf {

// How well a job, or one of its figures, is doing. The worst is last.
enum class Level : std::uint8_t { unknown, ok, note, warning, failed };

constexpr std::string_view name_of(Level level) {
  constexpr std::array names{"unknown", "ok", "note", "warning", "failed"};
  return names.at(static_cast<size_t>(level));
}

struct Verdict {
  Level level = Level::unknown;
  std::string message;  // a headline
  std::string detail;   // a sentence, for where no finding says more
};

// Every front end colours a figure by these, and has no thresholds of its own.
struct Tones {
  Level state = Level::unknown;
  Level walltime = Level::unknown;
  Level cpu = Level::unknown;
  Level memory = Level::unknown;
  Level gpu = Level::unknown;
  Level gpu_memory = Level::unknown;
};

}  // namespace jobperf
