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

enum class Purpose : bool { read, change };

// With the journals of those jobs folded in, or all. Throws Error.
std::shared_ptr<store::Store> open_store(const RecordingOptions& options,
                                         const std::vector<std::string>& job_ids = {},
                                         Purpose purpose = Purpose::read);

// Signals must have been blocked before.
std::unique_ptr<store::Recorder> start_recorder(const RecordingOptions& options, double interval_seconds);

struct FoundRecordings {
  std::shared_ptr<store::Store> store;
  std::vector<Recording> recordings;
};

// For a command that needs them. Throws Error, but not for an id that has no recording.
FoundRecordings find_recordings(const RecordingOptions& options, const std::vector<std::string>& job_ids);

// For a report that can do without: it only warns, and gives up on a file system that hangs. No ids stand
// for all jobs that were last seen since that time.
FoundRecordings find_if_readable(const RecordingOptions& options, const std::vector<std::string>& job_ids,
                                 double since_time = 0);
// The same for one id, or all if it is empty.
FoundRecordings find_if_readable(const RecordingOptions& options, const std::string& id);

}  // namespace jobperf
