#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "tui/display.hpp"
#include "tui/feed.hpp"
#include "tui/frame.hpp"
#include "tui/terminal.hpp"

// The three views of `top`. Each function returns when the user leaves its view.
namespace jobperf::tui {

enum class Parting : std::uint8_t { quit, nothing_live };

// Returns nothing_live if the job cannot be found, or has already ended and has a recording to show instead.
Parting show_live(Display& display, Feed& feed, bool is_recorded,
                  const std::function<double()>& now = os::now);

void show_recording(Display& display, const Report& report, const std::vector<Frame>& frames);

std::optional<std::string> pick_job(Display& display, const std::vector<Job>& jobs);

}  // namespace jobperf::tui
