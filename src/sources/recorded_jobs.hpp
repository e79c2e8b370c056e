#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/recording.hpp"

// Recordings, and what a scheduler says of the same jobs now.
namespace jobperf {

// Its state is UNKNOWN unless its end was recorded.
Job as_last_seen(const Recording& recording);
// The same, unless its recorder vouches that it still runs.
Job as_known_now(const Recording& recording, double now);

// Each job's earlier attempts, and then its latest.
template <class Jobs, class Visit>
void for_each_attempt(Jobs& jobs, const Visit& visit) {
  for (auto& job : jobs) {
    for (auto& attempt : job.earlier_attempts) visit(attempt);
    visit(job);
  }
}

class Recordings {
 public:
  Recordings() = default;
  explicit Recordings(std::vector<Recording> recordings);

  bool empty() const { return all_.empty(); }
  const std::vector<Recording>& all() const { return all_; }
  // Null if that attempt was not recorded.
  const Recording* of(const Job& job) const;
  bool covers(const JobSet& set) const;

  // What the id names by the recordings alone: the newest such job. There must be one.
  JobSet jobs(const std::string& id, double now) const;
  // What the scheduler says now, joined with what it said while the jobs were recorded and has since
  // forgotten.
  JobSet with_recorded_words(JobSet set) const;
  // Those of its attempts whose ending the recordings lack, under their recorded keys.
  std::vector<Job> unrecorded_endings(const JobSet& set) const;

 private:
  std::vector<Recording> all_;
  std::multimap<std::string, size_t> by_raw_id_;
};

}  // namespace jobperf
