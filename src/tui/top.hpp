#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tui/feed.hpp"
#include "tui/frame.hpp"
#include "tui/terminal.hpp"

// Each runs until the user leaves it.
namespace jobperf::tui {

enum class Parting : std::uint8_t { quit, nothing_live };

// It gives up on a job that cannot be found, and on one that had ended and `is_recorded`.
Parting show_live(Terminal& terminal, Feed& feed, bool is_recorded);

void show_recording(Terminal& terminal, const Report& report, const std::vector<Frame>& frames);

std::optional<std::string> pick_job(Terminal& terminal, const std::vector<Job>& jobs);

}  // namespace jobperf::tui
