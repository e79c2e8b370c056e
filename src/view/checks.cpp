#include "view/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "view/printable.hpp"

namespace jobperf::view {

std::string_view name_of(CheckResult verdict) {
  constexpr std::array names{"ok", "limited", "failed"};
  return names.at(static_cast<size_t>(verdict));
}

std::string text_checks(const std::vector<Check>& checks, const Style& style) {
  constexpr std::array tones{Tone::good, Tone::caution, Tone::bad};
  constexpr size_t verdict_width = 9;
  size_t subject_width = 0;
  for (const auto& check : checks)
    subject_width = std::max(subject_width, display_width(printable(check.subject)) + 2);
  std::string text;
  for (const auto& check : checks) {
    text += style.paint(fmt::format("{:<{}}", name_of(check.verdict), verdict_width),
                        tones.at(static_cast<size_t>(check.verdict)));
    text += fmt::format("{:<{}}{}\n", printable(check.subject), subject_width,
                        wrap(printable(check.detail), verdict_width + subject_width, style.width));
  }
  return text;
}

}  // namespace jobperf::view
