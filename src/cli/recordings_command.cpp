#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/job_id.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"
#include "view/job_tables.hpp"
#include "view/json.hpp"

namespace jobperf::cli {
namespace {

// Two questions, however many recordings there are. They tell states but no steps.
std::vector<Job> jobs_known_to(Scheduler& scheduler) {
  std::vector<Job> jobs;
  try {
    jobs = scheduler.active_jobs();
    std::ranges::move(scheduler.recently_ended_jobs(), std::back_inserter(jobs));
  } catch (const Error& error) {
    os::debug(error.what());
  }
  return jobs;
}

Job with_ending(Job recorded, const Job& ended) {
  recorded.state = ended.state;
  recorded.reason = ended.reason;
  recorded.exit_code = ended.exit_code;
  recorded.exit_signal = ended.exit_signal;
  recorded.end_time = ended.end_time;
  recorded.elapsed_seconds = ended.elapsed_seconds;
  recorded.accounting_lags = true;  // so that -load still asks for the rest
  return recorded;
}

// Most recorders are killed with their jobs, and never learn how those ended.
std::vector<RecordingSummary> current_summaries(store::Store& store, const Arguments& arguments) {
  constexpr double remembered_seconds = 7 * 86400;
  const Recordings unended(store.find_unended(os::now() - remembered_seconds, arguments.more_jobs));
  std::map<std::string, std::string> states;
  std::set<std::string> growing;
  for (const auto& recording : unended.all()) {
    states[recording.job.key()] = as_known_now(recording, os::now()).state;
    if (recording.may_be_growing(os::now())) growing.insert(recording.job.key());
  }

  const bool any_scheduled = std::ranges::any_of(
      unended.all(), [](const Recording& recording) { return !recording.job.is_command(); });
  const auto scheduler = any_scheduled ? detect_scheduler(arguments.scheduler) : nullptr;
  std::vector<Job> endings;
  for (const auto& job : scheduler ? jobs_known_to(*scheduler) : std::vector<Job>()) {
    const Recording* recording = unended.of(job);
    if (recording == nullptr) continue;
    states[recording->job.key()] = job.state;
    growing.erase(recording->job.key());
    if (job.has_ended() && job.end_time) endings.push_back(with_ending(recording->job, job));
  }
  try {
    store.update(endings);
  } catch (const Error& error) {
    os::debug(error.what());
  }

  const RecordingOptions options = recording_options(arguments);
  auto summaries = store.list(arguments.more_jobs);
  std::erase_if(summaries, [&](const RecordingSummary& summary) {
    return !options.chooses(summary.cluster, summary.start_time);
  });
  for (auto& summary : summaries) {
    if (const auto state = states.find(summary.key); state != states.end()) summary.state = state->second;
    summary.may_be_growing = growing.contains(summary.key);
  }
  return summaries;
}

bool is_active(const RecordingSummary& summary) {
  return summary.may_be_growing || (!is_final_state(summary.state) && summary.state != "REQUEUED");
}

// All of them can go, or none does.
std::vector<RecordingSummary> named_recordings(const std::vector<RecordingSummary>& all,
                                               const Arguments& arguments, const std::string& path) {
  std::map<std::string, RecordingSummary> chosen;
  for (const auto& id : arguments.more_jobs) {
    std::vector<RecordingSummary> named;
    std::ranges::copy_if(all, std::back_inserter(named),
                         [&](const RecordingSummary& summary) { return names_job(id, summary.job_id); });
    if (named.empty())
      throw Error(fmt::format(
          "There is no recording of job {} in {}, so nothing was deleted; 'jobperf recordings' lists them.",
          id, path));
    std::erase_if(named, [](const RecordingSummary& summary) { return summary.is_clemsons; });
    if (named.empty())
      throw Error(fmt::format(
          "Job {} is in the tables of Clemson's jobperf, which are never changed; nothing was deleted.", id));
    std::set<std::pair<std::string, std::int64_t>> attempts;
    for (const auto& summary : named) {
      if (is_active(summary))
        throw Error(
            fmt::format("Job {} may still be running, so nothing was deleted; try again once it has ended.",
                        summary.job_id));
      // Attempts follow each other, and tasks have ids of their own.
      if (summary.cluster != named.front().cluster ||
          !attempts.emplace(summary.job_id, summary.attempt).second) {
        throw Error(fmt::format(
            "Several jobs have the id {}, so nothing was deleted; choose with --cluster or --started.", id));
      }
      chosen.emplace(summary.key, summary);
    }
  }
  std::vector<RecordingSummary> summaries;
  summaries.reserve(chosen.size());
  for (auto& [key, summary] : chosen) summaries.push_back(std::move(summary));
  return summaries;
}

}  // namespace

int recordings_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  const bool only_lists = arguments.command == "recordings" || arguments.command == "recordings list";
  const auto store = open_store(recording_options(arguments), arguments.more_jobs,
                                only_lists ? Purpose::read : Purpose::change);
  auto summaries = current_summaries(*store, arguments);
  if (only_lists) {
    output.write(arguments.json ? view::json_recordings(summaries)
                                : view::recordings_list(summaries, store->path(), output.style()));
    return 0;
  }

  if (arguments.command == "recordings delete") {
    summaries = named_recordings(summaries, arguments, store->path());
  } else {
    std::erase_if(summaries, [&](const RecordingSummary& summary) {
      return summary.is_clemsons || is_active(summary) ||
             summary.last_time > os::now() - arguments.older_than_seconds.value_or(0);
    });
  }
  std::vector<std::string> keys;
  keys.reserve(summaries.size());
  for (const auto& summary : summaries) keys.push_back(summary.key);
  store->remove(keys);
  output.write(arguments.json
                   ? view::json_recordings(summaries)
                   : fmt::format("Deleted {}.\n", counted(static_cast<double>(keys.size()), "recording")));
  return 0;
}

}  // namespace jobperf::cli
