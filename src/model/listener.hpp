#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/timeline.hpp"

namespace jobperf {

// Hears all that is learnt of jobs as it happens, from any thread. A job is described before it is measured.
class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  virtual ~Listener() = default;

  virtual void job_seen(const Job& job) = 0;
  virtual void measuring_begins(const std::string& job_key, const std::vector<Step>& earlier_steps) = 0;
  virtual void node_event(const std::string& job_key, const std::string& node, const NodeEvent& event) = 0;
};

using Listeners = std::vector<Listener*>;

// Those that are not null.
inline Listeners listeners_of(Listeners candidates) {
  std::erase(candidates, nullptr);
  return candidates;
}

}  // namespace jobperf
