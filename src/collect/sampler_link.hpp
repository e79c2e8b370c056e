#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collect/live_timeline.hpp"
#include "collect/wire.hpp"
#include "os/process.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf {

// One running launch of samplers: feeds what they say into a timeline, and keeps their nodes' status there.
class SamplerLink {
 public:
  SamplerLink(const SamplerLaunch& launch, double interval_seconds);

  // Negative once closed.
  int output_fd() { return helper_.output().get(); }
  int errors_fd() { return helper_.errors().get(); }
  void read_output(LiveTimeline& timeline);
  void read_errors();

  void send_heartbeat();
  // Marks the nodes that are overdue.
  void check_silence(LiveTimeline& timeline);
  // Asks for a last sample, after which the samplers exit.
  void request_stop();
  void terminate();

  bool has_ended() { return !helper_.output() && !helper_.errors(); }
  // Marks the nodes that did not say goodbye.
  void record_end(LiveTimeline& timeline) const;

  bool covers(const std::string& node) const { return nodes_.contains(node); }
  bool is_sampling() const { return first_answer_time_ && !any_finished_; }
  // Whether the first sampler has ended or fallen silent, or the whole launch has ended, since the last call.
  bool take_ending();
  // Whether each node has sent enough for a present rate, or is known not to.
  bool is_ready(const Timeline& timeline) const;

 private:
  struct Node {
    int samples = 0;
    bool finished = false;
    bool refused = false;
    double heard_time = 0;
    double clock_offset = 0;  // ours minus the node's
  };

  void receive(wire::Message message, LiveTimeline& timeline);

  os::Helper helper_;
  wire::Decoder decoder_;
  std::string output_;
  std::string errors_;
  std::map<std::string, Node> nodes_;
  double interval_seconds_;
  double start_time_;
  std::optional<double> first_answer_time_;
  bool any_finished_ = false;
  bool told_of_finish_ = false;
  bool any_fell_silent_ = false;
  bool told_of_silence_ = false;
};

}  // namespace jobperf
