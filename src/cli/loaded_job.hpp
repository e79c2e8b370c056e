#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cli/archive.hpp"

namespace jobperf::cli {

// A recorded job, with what the scheduler adds.
class LoadedJob {
 public:
  // Throws Error.
  explicit LoadedJob(const Arguments& arguments);

  void refresh();
  bool goes_on() const;
  Report report(size_t overview_points) const;
  const Recordings& all_recordings() const { return archive_.recordings(); }
  // Of all its parts and attempts.
  std::vector<const Recording*> recordings() const;

 private:
  JobSet jobs() const { return answer_ ? *answer_ : archive_.jobs(); }
  void ask();

  SchedulerOptions options_;
  bool shows_processes_;
  std::unique_ptr<Scheduler> scheduler_;
  Archive archive_;
  std::optional<JobSet> answer_;
  double asked_time_ = 0;
};

}  // namespace jobperf::cli
