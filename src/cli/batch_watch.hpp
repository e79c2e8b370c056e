#pragma once

#include <string_view>

#include "cli/batch_recorder.hpp"

namespace jobperf::cli {

// What the recorder tells the script's parent.
inline constexpr std::string_view batch_is_ready = "ready";  // and perhaps the page's port and secret
inline constexpr std::string_view batch_has_reported = "reported";

// The whole life of the recorder's process. `parent_fd` brings each ScriptEnding, and `hurry_fd` becomes
// readable when the scheduler has had enough time. It never throws.
void watch_batch(const BatchRecorder::Task& task, int parent_fd, int hurry_fd);

}  // namespace jobperf::cli
