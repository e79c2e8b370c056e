#include "session/recording_store.hpp"

#include <algorithm>
#include <set>

#include "analysis/report.hpp"
#include "model/job_id.hpp"
#include "model/units.hpp"
#include "os/background_call.hpp"
#include "os/clock.hpp"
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

std::shared_ptr<store::Store> open_store(const RecordingOptions& options,
                                         const std::vector<std::string>& job_ids, Purpose purpose) {
  constexpr double patience_seconds = 90;  // longer than it takes for a dead holder's lock to go stale
  auto store = std::make_shared<store::Store>(options.path, patience_seconds, row_of_recording);
  if (purpose == Purpose::change) store->claim();
  std::ranges::for_each(store->fold_jobs(job_ids), options.warn);
  return store;
}

FoundRecordings find_recordings(const RecordingOptions& options, const std::vector<std::string>& job_ids) {
  std::set<std::string> warnings;
  RecordingOptions warning_once = options;
  warning_once.warn = [&](const std::string& warning) {
    if (warnings.insert(warning).second) options.warn(warning);
  };
  const auto store = open_store(warning_once, job_ids);
  auto recordings = store->find_jobs(job_ids);
  const auto may_be_a_tasks_own_number = [&](const std::string& id) {
    return id == parent_id(id) && std::ranges::none_of(recordings, [&](const Recording& recording) {
             return id == recording.job.raw_id || names_job(id, recording.job.id);
           });
  };
  if (std::ranges::any_of(job_ids, may_be_a_tasks_own_number)) {
    store->search_harder();
    std::ranges::for_each(store->fold_jobs(job_ids), warning_once.warn);
    recordings = store->find_jobs(job_ids);
  }
  return {store, std::move(recordings)};
}

std::unique_ptr<store::Recorder> start_recorder(const RecordingOptions& options, double interval_seconds) {
  return std::make_unique<store::Recorder>(options.path, interval_seconds, options.warn, row_of_recording);
}

FoundRecordings find_if_readable(const RecordingOptions& options, const std::vector<std::string>& job_ids,
                                 double since_time) {
  static constexpr double lock_patience_seconds = 3;
  static constexpr double folding_share = 0.6;  // of the time; the rest is for loading what has been folded
  const double deadline = os::now() + (options.patience_seconds * folding_share);
  os::BackgroundCall<FoundRecordings> call([options, job_ids, since_time, deadline] {
    try {
      const auto store =
          std::make_shared<store::Store>(options.path, lock_patience_seconds, row_of_recording);
      std::ranges::for_each(store->fold_jobs(job_ids, deadline), options.warn);
      return FoundRecordings{store,
                             job_ids.empty() ? store->find_since(since_time) : store->find_jobs(job_ids)};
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

FoundRecordings find_if_readable(const RecordingOptions& options, const std::string& id) {
  return find_if_readable(options, id.empty() ? std::vector<std::string>() : std::vector{id});
}

}  // namespace jobperf
