#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "store/recorder.hpp"
#include "store/store.hpp"

// The user's database of recordings.
namespace jobperf {

struct RecordingOptions {
  std::string path;
  // These two choose among recordings that have the same id.
  std::string cluster;
  std::string started;
  double patience_seconds = 20;  // for a report that can do without recordings
  store::Warn warn;

  bool chooses(const std::string& its_cluster, std::optional<double> start_time) const;
};

// What the database's columns hold of a recording: the figures of its report.
store::RecordingRow row_of_recording(const Recording& recording);

// With all journals folded in. Throws Error.
std::shared_ptr<store::Store> open_store(const RecordingOptions& options);

// Signals must have been blocked before.
std::unique_ptr<store::Recorder> start_recorder(const RecordingOptions& options, double interval_seconds);

struct FoundRecordings {
  std::shared_ptr<store::Store> store;
  std::vector<Recording> recordings;
};

// For a report that can do without: it only warns, and gives up on a file system that hangs. An empty id
// stands for all jobs that were last seen since that time.
FoundRecordings find_if_readable(const RecordingOptions& options, const std::string& id,
                                 double since_time = 0);

}  // namespace jobperf
