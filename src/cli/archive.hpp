#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analysis/recalled_jobs.hpp"
#include "analysis/report.hpp"
#include "cli/arguments.hpp"
#include "scheduler/scheduler.hpp"
#include "store/store.hpp"

namespace jobperf::cli {

// The recordings of one job id.
class Archive {
 public:
  Archive() = default;
  // Those of the job that was named, else the one that we run in, else the latest. Throws Error if there are
  // none.
  static Archive load(const Arguments& arguments, Scheduler* scheduler);
  // For a report that can do without: it only warns, and gives up on a file system that hangs.
  static Archive look_up(const Arguments& arguments, const std::string& id);

  const Recordings& recordings() const { return recordings_; }
  // Takes in what has been recorded since.
  void reload();

  // What the scheduler says of the recorded job, if it still knows that very job and has anything to add.
  std::optional<JobSet> ask(Scheduler* scheduler, const SchedulerOptions& options) const;
  // By the recordings alone.
  JobSet jobs() const;
  // Joins the scheduler's word with the recordings', and stores the endings that are news.
  void complete(JobSet& set, Scheduler* scheduler) const;

  Timeline past(const Job& job) const;
  Report report(JobSet set, Timelines live, size_t overview_points, Scheduler* scheduler) const;

 private:
  Archive(std::shared_ptr<store::Store> store, std::string id, Arguments arguments);
  void choose_among(std::vector<Recording> found);

  std::shared_ptr<store::Store> store_;
  std::string id_;
  Arguments arguments_;
  Recordings recordings_;
};

}  // namespace jobperf::cli
