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

// With the nodes marked whose samples stop well before the job did, or before now.
Timeline timeline_until_now(const Recording& recording, const Job& job, double now);

class Recordings {
 public:
  explicit Recordings(std::vector<Recording> recordings = {});

  bool empty() const { return all_.empty(); }
  const std::vector<Recording>& all() const { return all_; }
  // Null if that attempt was not recorded.
  const Recording* of(const Job& job) const;
  bool covers(const JobSet& set) const;

  // What the id names by the recordings alone: the newest such job. There must be one.
  JobSet jobs(const std::string& id, double now) const;
  // Adds what a scheduler forgets of ended jobs. Returns those whose ending is news, under their recorded
  // keys.
  std::vector<Job> complete(JobSet& set) const;

 private:
  std::vector<Recording> all_;
  std::multimap<std::string, size_t> by_raw_id_;
};

}  // namespace jobperf
