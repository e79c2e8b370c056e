#pragma once

#include <optional>
#include <vector>

#include "os/signals.hpp"
#include "tui/display.hpp"

struct screen;

namespace jobperf::tui {

// Takes over the terminal through ncurses, and restores it on destruction and while the process is suspended.
class Terminal final : public Display {
 public:
  // The signals that the constructor's SignalReader must catch.
  static std::vector<int> signals();

  // Throws Error.
  explicit Terminal(const os::SignalReader& signals);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() override;

  Canvas canvas() const override;
  void draw(const Lines& lines) override;
  std::optional<std::vector<Key>> wait(int fd) override;

 private:
  void choose_colours();

  const os::SignalReader* signals_;
  screen* screen_ = nullptr;
  bool unicode_ = false;
  bool has_colour_ = false;
  std::vector<unsigned> attributes_;  // by Ink
};

}  // namespace jobperf::tui
