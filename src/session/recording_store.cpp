#include "session/recording_store.hpp"

#include <algorithm>

#include "analysis/report.hpp"
#include "model/units.hpp"
#include "os/background_call.hpp"
#include "sources/source.hpp"

namespace jobperf {

bool RecordingOptions::chooses(const std::string& its_cluster, std::optional<double> start_time) const {
  return (cluster.empty() || its_cluster.empty() || its_cluster == cluster) &&
         format_local_time(start_time.value_or(0)).starts_with(started);
}

store::RecordingRow row_of_recording(const Recording& recording) {
  // A column cannot notice that a job has died, so it never says that one runs.
  const Job job = as_last_seen(recording);
  const double last_time = recording.samples > 0 ? recording.timeline.last_time() : job.observed_time;
  const sources::Context context{.recordings = Recordings({recording})};
  const Usage used = build_report({.jobs = {job}}, sources::gather_from(context), last_time).used;
  return {job,
          last_time,
          used.walltime_seconds,
          used.cpu().estimate,
          used.memory_peak().estimate,
          used.gpus.utilization_mean_percent.estimate,
          used.gpus.memory_peak_bytes.estimate,
          used.gpus.energy_joules.estimate};
}

std::shared_ptr<store::Store> open_store(const RecordingOptions& options) {
  constexpr double patience_seconds = 90;  // longer than it takes for a dead holder's lock to go stale
  auto store = std::make_shared<store::Store>(options.path, patience_seconds, row_of_recording);
  std::ranges::for_each(store->fold(), options.warn);
  return store;
}

std::unique_ptr<store::Recorder> start_recorder(const RecordingOptions& options, double interval_seconds) {
  return std::make_unique<store::Recorder>(options.path, interval_seconds, options.warn, row_of_recording);
}

FoundRecordings find_if_readable(const RecordingOptions& options, const std::string& id, double since_time) {
  static constexpr double lock_patience_seconds = 3;
  os::BackgroundCall<FoundRecordings> call([options, id, since_time] {
    try {
      const auto store =
          std::make_shared<store::Store>(options.path, lock_patience_seconds, row_of_recording);
      std::ranges::for_each(store->fold(id), options.warn);
      return FoundRecordings{store, id.empty() ? store->find_since(since_time) : store->find(id)};
    } catch (const std::exception& error) {
      options.warn(std::string("Recordings are left out: ") + error.what());
      return FoundRecordings();
    }
  });
  call.start();
  auto found = call.result(options.patience_seconds);
  if (!found)
    options.warn("Recordings are left out: " + options.path + " takes too long to read; -load waits for it.");
  return std::move(found).value_or(FoundRecordings());
}

}  // namespace jobperf
