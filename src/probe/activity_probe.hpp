#pragma once

#include <list>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "probe/followed_process.hpp"

namespace jobperf::probe {

// A job on this node at one moment.
struct Census {
  std::vector<ProcessStat> workers;
  double cpu_seconds = 0;
  double thrash_seconds = 0;
};

// Gathers what a job's processes do during one look.
class ActivityProbe {
 public:
  explicit ActivityProbe(const std::string& root = "") : procfs_(root) {}
  ActivityProbe(const ActivityProbe&) = delete;
  ActivityProbe& operator=(const ActivityProbe&) = delete;
  ~ActivityProbe() = default;

  // The first call begins the look, and the last ends it.
  void add(const Census& census, double time);
  // Reads every thread once.
  std::vector<StackWish> poll(double time);
  void add_sample(int thread, CodeKind kind, bool follows_system_call, std::string_view name, double time);
  NodeActivity activity() const;

 private:
  double largest_team() const;
  std::set<int> ancestors_of_launchers() const;

  Procfs procfs_;
  std::list<FollowedProcess> processes_;
  std::map<int, FollowedProcess*> by_pid_;
  std::map<int, FollowedProcess*> by_sampled_thread_;
  size_t thread_count_ = 0;
  double first_time_ = 0;
  double last_time_ = 0;
  Census first_;  // these two have only the totals
  Census last_;
};

}  // namespace jobperf::probe
