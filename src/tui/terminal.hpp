#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/signals.hpp"
#include "tui/keys.hpp"
#include "tui/line.hpp"
#include "tui/widgets.hpp"

struct screen;

namespace jobperf::tui {

// The whole terminal, given back as it was when this is destroyed or the process is suspended.
class Terminal {
 public:
  // Those that the reader must be made with.
  static std::vector<int> signals();

  // Throws Error.
  explicit Terminal(const os::SignalReader& signals);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  Canvas canvas() const;
  void draw(const Lines& lines) const;
  // Returns when keys were pressed, the size has changed, `fd` is readable or a second has passed. Empty when
  // it is time to quit.
  std::optional<std::vector<Key>> wait(int fd);

 private:
  void choose_colours();

  const os::SignalReader* signals_;
  screen* screen_ = nullptr;
  bool unicode_ = false;
  bool has_colour_ = false;
  std::vector<unsigned> attributes_;  // by Ink
};

}  // namespace jobperf::tui
