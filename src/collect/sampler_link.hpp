#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "collect/live_timeline.hpp"
#include "collect/sampler_channel.hpp"
#include "collect/wire.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf {

// One running launch of samplers: feeds what they say into a timeline, and keeps their nodes' status there.
class SamplerLink {
 public:
  SamplerLink(const SamplerLaunch& launch, double interval_seconds);

  // These are negative once the stream has closed.
  int output_fd() { return channel_.output_fd(); }
  int errors_fd() { return channel_.errors_fd(); }
  void read_output(LiveTimeline& timeline);
  void read_errors() { channel_.read_errors(); }

  void send_heartbeat() { channel_.send(wire::heartbeat); }
  void look_at(const std::string& node) { channel_.send(std::string(wire::detail_request) + node + "\n"); }
  void begin_look(const LookRequest& request);
  // Whether a node that still answers has yet to tell what its look found.
  bool is_looking(const Timeline& timeline) const;
  NodeDetails take_details() { return std::exchange(details_, {}); }
  // Marks the nodes that are overdue.
  void check_silence(LiveTimeline& timeline);
  // Asks for a last sample, after which the samplers exit.
  void request_stop();
  void terminate() { channel_.terminate(); }

  bool has_ended() { return channel_.has_ended(); }
  // Marks the nodes whose samplers ended without a last sample. One that has still not answered stays silent.
  void record_end(LiveTimeline& timeline, const std::set<std::string>& silent_before);

  bool covers(const std::string& node) const { return nodes_.contains(node); }
  // Whether its launcher is still at work, and not yet overdue.
  bool is_starting() const;
  bool is_sampling() const { return first_answer_time_ && !any_finished_; }
  // Whether the first sampler has ended or fallen silent, or the whole launch has ended, since the last call.
  bool take_ending();
  // Whether each node has sent the two samples that a rate needs, or is known to have failed.
  bool is_ready(const Timeline& timeline) const;

 private:
  struct Node {
    int samples = 0;
    bool finished = false;
    bool refused = false;
    bool is_looking = false;
    double heard_time = 0;
    double clock_offset = 0;  // ours minus the node's
  };

  void receive(wire::Message message, LiveTimeline& timeline);

  SamplerChannel channel_;
  wire::Decoder decoder_;
  std::string output_;
  std::map<std::string, Node> nodes_;
  NodeDetails details_;
  double look_deadline_ = 0;
  double interval_seconds_;
  double start_time_;
  std::optional<double> first_answer_time_;
  bool any_finished_ = false;
  bool told_of_finish_ = false;
  bool any_fell_silent_ = false;
  bool told_of_silence_ = false;
};

}  // namespace jobperf
