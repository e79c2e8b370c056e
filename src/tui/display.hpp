#pragma once

#include <optional>
#include <vector>

#include "tui/keys.hpp"
#include "tui/line.hpp"

namespace jobperf::tui {

// Where `top` draws and gets its keys: the terminal, or a stand-in in tests.
class Display {
 public:
  Display() = default;
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  virtual ~Display() = default;

  virtual Canvas canvas() const = 0;
  // Lines that are too long, or too many, are cut.
  virtual void draw(const Lines& lines) = 0;
  // Returns when keys were pressed, the size has changed, `fd` is readable or a second has passed. Returns
  // nothing when it is time to quit.
  virtual std::optional<std::vector<Key>> wait(int fd) = 0;
};

}  // namespace jobperf::tui
