#pragma once

#include <string>
#include <utility>

#include "model/listener.hpp"
#include "model/timeline.hpp"

namespace jobperf {

// One job's timeline as it grows, and those who listen to it.
class LiveTimeline {
 public:
  // Lists of processes are most of a timeline's size, so it keeps them only if they are shown.
  LiveTimeline(std::string job_key, Timeline past, Listeners listeners, bool keeps_processes = true)
      : job_key_(std::move(job_key)),
        timeline_(std::move(past)),
        listeners_(std::move(listeners)),
        keeps_processes_(keeps_processes) {}

  const Timeline& operator*() const { return timeline_; }
  const Timeline* operator->() const { return &timeline_; }

  void apply(const std::string& node, NodeEvent event) {
    for (Listener* listener : listeners_) listener->node_event(job_key_, node, event);
    if (auto* sample = std::get_if<Sample>(&event); sample != nullptr && !keeps_processes_)
      sample->processes.reset();
    timeline_.apply(node, event);
  }

  void set_status(const std::string& node, NodeStatus status, const std::string& reason) {
    const auto known = timeline_.nodes().find(node);
    if (known != timeline_.nodes().end() && known->second.status == status && known->second.reason == reason)
      return;
    apply(node, StatusChange{status, reason});
  }

 private:
  std::string job_key_;
  Timeline timeline_;
  Listeners listeners_;
  bool keeps_processes_;
};

}  // namespace jobperf
