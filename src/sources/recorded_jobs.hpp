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
  // forgotten. Jobs whose ending the recordings lack are added to `endings`, under their recorded keys.
  JobSet with_recorded_words(JobSet set, std::vector<Job>& endings) const;

 private:
  std::vector<Recording> all_;
  std::multimap<std::string, size_t> by_raw_id_;
};

}  // namespace jobperf
