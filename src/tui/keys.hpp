#pragma once

#include <cstdint>

#include "tui/widgets.hpp"

namespace jobperf::tui {

enum class KeyName : std::uint8_t {
  text,
  up,
  down,
  left,
  right,
  page_up,
  page_down,
  home,
  end,
  enter,
  escape,
  erase,
  other
};

struct Key {
  KeyName name = KeyName::other;
  char letter = 0;  // one byte of text

  bool is(char wanted) const { return name == KeyName::text && letter == wanted; }
};

// True if it was one of the keys that move a choice.
bool move_choice(const Key& key, Scroll& scroll);

}  // namespace jobperf::tui
