#pragma once

#include <list>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "collect/sampler_link.hpp"
#include "model/timeline.hpp"
#include "os/fd.hpp"

namespace jobperf {

// Gathers one job's samples into a timeline. It has a thread of its own, so that a slow scheduler or
// reader never holds up the heartbeat.
class Collector {
 public:
  // `news` is notified when the first rates are in, when details come, and when samplers end.
  Collector(LiveTimeline timeline, double interval_seconds, const os::Wakeup& news);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  // Nodes that the plan does not reach are marked with its obstacle.
  void launch(const SamplerPlan& plan, const std::vector<std::string>& nodes);

  // Takes a last sample and ends the samplers, by force after a few seconds. It does not wait.
  void request_stop();
  void wait_until_stopped();

  // The job ended at `end_time`. Samplers that died shortly before were killed with it, and are not lost.
  void excuse_deaths(double end_time);

  // Asks for all processes and cores from now on: of one node, of every_node, or with "" of none.
  void look_at(const std::string& node);
  NodeDetails details() const;
  // What each node finds goes into the timeline.
  void begin_look(const LookRequest& request);
  bool is_looking() const;

  Timeline timeline() const;
  bool covers(const std::string& node) const;
  bool is_ready() const;
  bool is_sampling() const;
  // Whether a sampler has ended since the last call, as they do when the job ends.
  bool take_ending();

 private:
  void run();
  void start_waiting_launches();
  void serve(const std::vector<bool>& ready);
  void do_chores();
  bool links_are_ready() const;

  double interval_seconds_;
  const os::Wakeup* news_;
  os::Wakeup changed_;

  mutable std::mutex mutex_;
  LiveTimeline timeline_;
  std::list<SamplerLaunch> waiting_;
  std::list<SamplerLink> links_;
  std::set<std::string> silent_before_launch_;
  std::string detailed_node_;
  NodeDetails details_;
  std::optional<double> stop_time_;
  double next_heartbeat_time_ = 0;
  bool announced_ready_ = false;
  bool ending_ = false;

  std::thread thread_;
};

}  // namespace jobperf
