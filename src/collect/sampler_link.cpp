#include "collect/sampler_link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/peak_news.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"

namespace jobperf {
namespace {

constexpr double first_answer_seconds = 20;
constexpr double straggler_seconds = 5;  // after another node has answered
constexpr size_t longest_line_bytes = 65536;

}  // namespace

SamplerLink::SamplerLink(const SamplerLaunch& launch, double interval_seconds)
    : channel_(launch), interval_seconds_(interval_seconds), start_time_(os::now()) {
  for (const auto& name : launch.nodes) nodes_[name] = {};
}

void SamplerLink::read_output(LiveTimeline& timeline) {
  channel_.read_output(output_);
  const size_t complete = output_.rfind('\n') + 1;
  for (const auto line : split(std::string_view(output_).substr(0, complete), '\n')) {
    if (auto message = decoder_.decode(line)) receive(std::move(*message), timeline);
  }
  output_.erase(0, output_.size() - complete > longest_line_bytes ? output_.size() : complete);
}

void SamplerLink::receive(wire::Message message, LiveTimeline& timeline) {
  const auto found = nodes_.find(message.node);
  if (found == nodes_.end()) return;
  Node& node = found->second;
  node.heard_time = os::now();
  if (!first_answer_time_) first_answer_time_ = node.heard_time;

  if (const auto* sources = std::get_if<NodeSources>(&message.content)) {
    os::debug(message.node + ": sampling with " + sources->method);
    timeline.apply(message.node, *sources);
  } else if (auto* sample = std::get_if<Sample>(&message.content)) {
    // Nodes' clocks may disagree with ours, so only their intervals count.
    if (node.samples == 0) node.clock_offset = node.heard_time - sample->time;
    if (!is_peak_news(*sample)) ++node.samples;
    sample->time += node.clock_offset;
    node.finished = sample->last;
    any_finished_ = any_finished_ || sample->last;
    timeline.apply(message.node, std::move(*sample));
  } else if (auto* detail = std::get_if<NodeDetail>(&message.content)) {
    detail->time += node.clock_offset;
    details_[message.node] = std::make_shared<NodeDetail>(std::move(*detail));
  } else if (auto* list = std::get_if<ProgramList>(&message.content)) {
    for (Program& program : list->programs) {
      program.first_time += node.clock_offset;
      program.last_time += node.clock_offset;
    }
    timeline.apply(message.node, std::move(*list));
  } else if (auto* activity = std::get_if<NodeActivity>(&message.content)) {
    activity->end_time += node.clock_offset;
    node.is_looking = false;
    timeline.apply(message.node, std::make_shared<const NodeActivity>(std::move(*activity)));
  } else {
    timeline.set_status(message.node, NodeStatus::unsampled,
                        std::get<wire::CannotSample>(message.content).reason);
    node.refused = true;
  }
}

void SamplerLink::begin_look(const LookRequest& request) {
  channel_.send(wire::look_request_line(request));
  for (auto& [name, node] : nodes_) node.is_looking = true;
  look_deadline_ = os::now() + request.delay_seconds + request.seconds + (straggler_seconds / 2);
}

bool SamplerLink::is_looking(const Timeline& timeline) const {
  return os::now() < look_deadline_ && std::ranges::any_of(
                                           nodes_,
                                           [&](const auto& entry) {
                                             const auto& [name, node] = entry;
                                             return node.is_looking && !node.finished &&
                                                    timeline.nodes().at(name).status == NodeStatus::ok;
                                           });
}

bool SamplerLink::is_starting() const {
  return !first_answer_time_ && os::now() < start_time_ + straggler_seconds;
}

void SamplerLink::check_silence(LiveTimeline& timeline) {
  const double now = os::now();
  const double first_deadline =
      first_answer_time_ ? *first_answer_time_ + straggler_seconds : start_time_ + first_answer_seconds;
  for (const auto& [name, node] : nodes_) {
    if (node.finished || node.refused) continue;
    const double allowed = node.samples < 2 ? straggler_seconds : (2 * interval_seconds_) + straggler_seconds;
    if (node.samples == 0 && now > first_deadline) {
      timeline.set_status(name, NodeStatus::silent, "it has not answered, and may be dead or hung");
    } else if (node.samples > 0 && now > node.heard_time + allowed) {
      timeline.set_status(name, NodeStatus::silent, "it has stopped answering, and may be dead or hung");
      any_fell_silent_ = true;
    }
  }
}

void SamplerLink::request_stop() {
  channel_.send(wire::stop_request);
  channel_.close_input();
}

void SamplerLink::record_end(LiveTimeline& timeline, const std::set<std::string>& silent_before) {
  const std::string complaint = channel_.complaint();
  const std::string cause = complaint.empty() ? "" : fmt::format(" ({})", complaint);
  for (const auto& [name, node] : nodes_) {
    if (node.finished || node.refused) continue;
    if (node.samples > 0) {
      timeline.set_status(name, NodeStatus::lost, "its sampler ended" + cause);
    } else {
      const bool is_silent = first_answer_time_ || silent_before.contains(name);
      timeline.set_status(name, is_silent ? NodeStatus::silent : NodeStatus::unsampled,
                          "its sampler did not start" + cause);
    }
  }
}

bool SamplerLink::take_ending() {
  return has_ended() || (any_finished_ && !std::exchange(told_of_finish_, true)) ||
         (any_fell_silent_ && !std::exchange(told_of_silence_, true));
}

bool SamplerLink::is_ready(const Timeline& timeline) const {
  return std::ranges::all_of(nodes_, [&](const auto& entry) {
    const auto& [name, node] = entry;
    const NodeStatus status = timeline.nodes().at(name).status;
    return node.samples >= 2 || node.finished || (status != NodeStatus::ok && status != NodeStatus::starting);
  });
}

}  // namespace jobperf
