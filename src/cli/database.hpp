#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/recalled_jobs.hpp"
#include "cli/arguments.hpp"
#include "store/recorder.hpp"
#include "store/store.hpp"

// The user's database of recordings, as the arguments name it.
namespace jobperf::cli {

// With all journals folded. Throws Error.
std::shared_ptr<store::Store> open_store(const Arguments& arguments);

// Whether --cluster and --started let it pass.
bool is_chosen(const Arguments& arguments, const std::string& cluster, std::optional<double> start_time);

// All of the database's. Unless they are needed, a failure is only a warning.
Recordings recordings_since(const Arguments& arguments, std::optional<double> time, bool are_needed);

// Null without -record. Signals must have been blocked before.
std::unique_ptr<store::Recorder> start_recorder(const Arguments& arguments);

struct FoundRecordings {
  std::shared_ptr<store::Store> store;
  std::vector<Recording> recordings;
};

// For a report that can do without: it only warns, and gives up on a file system that hangs. `find` must own
// all that it uses.
FoundRecordings find_if_readable(const Arguments& arguments,
                                 const std::function<std::vector<Recording>(store::Store&)>& find);

}  // namespace jobperf::cli
