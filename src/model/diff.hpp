#pragma once

#include <string>
#include <vector>

namespace jobperf {

// One line of a text before and after an edit, with its line break.
struct DiffLine {
  char mark = ' ';  // '-' for one that goes, '+' for one that comes
  std::string text;
};

using Diff = std::vector<DiffLine>;

inline std::string text_after(const Diff& diff) {
  std::string text;
  for (const auto& line : diff) {
    if (line.mark != '-') text += line.text;
  }
  return text;
}

}  // namespace jobperf
