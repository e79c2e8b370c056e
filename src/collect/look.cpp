#include "collect/look.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "collect/wire_payload.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"

namespace jobperf {
namespace {

// Odd, so that it keeps step with no program's own period.
constexpr double poll_seconds = 0.093;
constexpr double census_seconds = 1;
constexpr double least_room_for_stacks = 64 * mib;

// The pause after work that has cost so much, for it to take a thousandth of each busy core.
double pause_after(double cpu_seconds, double busy_threads) {
  constexpr double share_of_a_core = 0.001;
  return cpu_seconds / (share_of_a_core * std::max(2.0, busy_threads));
}

}  // namespace

Look::Look(const LookRequest& request, std::optional<double> room_bytes)
    : seconds_(request.seconds), next_time_(os::now() + request.delay_seconds) {
  if (!request.wants_stacks) {
    why_no_stacks_ = "--no-stacks was given";
  } else if (room_bytes.value_or(least_room_for_stacks) < least_room_for_stacks) {
    why_no_stacks_ = fmt::format("the job has less than {} to spare", format_bytes(least_room_for_stacks));
  } else {
    try {
      stacks_.emplace(
          os::Command{{os::own_executable(), std::string(stacks_command_name)}, os::environment()},
          os::Helper::Lifetime::dies_with_parent);
    } catch (const std::system_error& error) {
      why_no_stacks_ = error.what();
    }
  }
}

bool Look::advance(probe::NodeProbe& node) {
  const double now = os::now();
  if (end_time_ == 0) end_time_ = now + seconds_;
  if (now >= end_time_) return true;
  if (now >= census_time_) take_census(node);
  if (now >= poll_time_) poll_threads();
  hear_stacks();
  next_time_ = std::min(os::now() + poll_seconds, end_time_);
  return false;
}

void Look::take_census(probe::NodeProbe& node) {
  const double cpu_before = os::thread_cpu_seconds();
  probe_.add(node.census(), os::now());
  note_gpus(node.read_gpus());
  const double pause = pause_after(os::thread_cpu_seconds() - cpu_before, busy_threads_);
  census_time_ = os::now() + std::max(census_seconds, std::min(pause, seconds_ / 3));
}

void Look::poll_threads() {
  const double cpu_before = os::thread_cpu_seconds();
  for (const auto& [pid, thread] : probe_.poll(os::now())) {
    busy_threads_ += pid == 0 ? -1 : 1;
    if (stacks_) os::write_if_room(stacks_->input().get(), fmt::format("{} {}\n", pid, thread));
  }
  poll_time_ = os::now() + pause_after(os::thread_cpu_seconds() - cpu_before, busy_threads_);
}

void Look::hear_stacks() {
  constexpr size_t most_bytes_at_once = size_t{1} << 20U;
  while (stacks_ && heard_.size() < most_bytes_at_once &&
         os::wait_readable({stacks_->output().get()}, 0).front()) {
    if (os::read_some(stacks_->output().get(), heard_)) continue;
    stacks_->output().close();
    if (why_no_stacks_.empty()) why_no_stacks_ = "the process that reads them ended early";
  }
  const double now = os::now();
  const size_t complete = heard_.rfind('\n') + 1;
  for (auto line : split(std::string_view(heard_).substr(0, complete), '\n')) {
    const auto first = take_until(line, ' ');
    if (first == stacks_refusal) {
      why_no_stacks_ = line;
      continue;
    }
    const auto kind = static_cast<size_t>(parse_integer(take_until(line, ' ')).value_or(0));
    const bool follows_system_call = take_until(line, ' ') == "1";
    probe_.add_sample(static_cast<int>(parse_integer(first).value_or(0)),
                      static_cast<CodeKind>(kind < code_kind_count ? kind : 0), follows_system_call,
                      wire::unescape(line), now);
  }
  heard_.erase(0, complete);
}

void Look::note_gpus(const std::vector<GpuSample>& gpus) {
  for (const GpuSample& gpu : gpus) {
    const Figure& percent = gpu.values[GpuMetric::utilization];
    if (!percent || gpu.values[GpuMetric::memory].value_or(0) <= 0) continue;
    gpu_percent_sum_ += *percent;
    ++gpu_readings_;
  }
}

SharedActivity Look::finish(probe::NodeProbe& node) {
  constexpr double shortest_seconds = 0.2;
  if (end_time_ == 0 || os::now() < end_time_ - seconds_ + std::min(shortest_seconds, seconds_))
    return nullptr;
  hear_stacks();
  probe_.poll(os::now());
  probe_.add(node.census(), os::now());
  if (stacks_) stacks_->input().close();
  NodeActivity activity = probe_.activity();
  activity.why_no_stacks = why_no_stacks_;
  if (gpu_readings_ > 0) activity.gpu_percent = gpu_percent_sum_ / gpu_readings_;
  return std::make_shared<NodeActivity>(std::move(activity));
}

}  // namespace jobperf
