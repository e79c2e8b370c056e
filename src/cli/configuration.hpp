#pragma once

#include <memory>

#include "cli/arguments.hpp"
#include "config/config.hpp"
#include "session/job_session.hpp"

namespace jobperf::cli {

// Read at the first call, which also prints its warnings. Signals must have been blocked before. Throws
// Error.
const config::Config& configuration();

// Whether there is a page to serve, and no command to run or recording to make that should go on without it.
bool is_only_for_the_page(const Arguments& arguments);

RecordingOptions recording_options(const Arguments& arguments);
// It reads the configuration. A report can do without, so if that fails it has the defaults, with one
// warning.
SessionOptions session_options(const Arguments& arguments);
// Null without -record. Signals must have been blocked before.
std::unique_ptr<store::Recorder> recorder_if_asked(const Arguments& arguments);

}  // namespace jobperf::cli
