#include "tui/keys.hpp"

namespace jobperf::tui {

bool move_choice(const Key& key, Scroll& scroll) {
  size_t& row = scroll.chosen;
  if (key.name == KeyName::up || key.is('k')) {
    row = spare(row, 1);
  } else if (key.name == KeyName::down || key.is('j')) {
    ++row;
  } else if (key.name == KeyName::page_up) {
    row = spare(row, scroll.height);
  } else if (key.name == KeyName::page_down) {
    row += scroll.height;
  } else if (key.name == KeyName::home || key.name == KeyName::end) {
    row = key.name == KeyName::home ? 0 : SIZE_MAX / 2;
  } else {
    return false;
  }
  return true;
}

}  // namespace jobperf::tui
