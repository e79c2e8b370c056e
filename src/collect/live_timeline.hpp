#pragma once

#include <string>
#include <utility>

#include "model/listener.hpp"
#include "model/timeline.hpp"

namespace jobperf {

// One job's timeline as it grows, and those who listen to it.
class LiveTimeline {
 public:
  LiveTimeline(std::string job_key, Timeline past, Listeners listeners)
      : job_key_(std::move(job_key)), timeline_(std::move(past)), listeners_(std::move(listeners)) {}

  const Timeline& operator*() const { return timeline_; }
  const Timeline* operator->() const { return &timeline_; }

  void apply(const std::string& node, const NodeEvent& event) {
    timeline_.apply(node, event);
    for (Listener* listener : listeners_) listener->node_event(job_key_, node, event);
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
};

}  // namespace jobperf
