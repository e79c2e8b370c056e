#pragma once

#include "tui/frame.hpp"
#include "tui/keys.hpp"
#include "tui/widgets.hpp"

namespace jobperf::tui {

// The latest look at where the time goes, and the job's programs.
class WhyScreen {
 public:
  Lines draw(const Canvas& canvas, const Scene& scene);
  void press(const Key& key);

 private:
  size_t first_row_ = 0;
};

}  // namespace jobperf::tui
