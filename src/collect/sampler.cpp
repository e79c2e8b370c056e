#include "collect/sampler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <functional>
#include <limits>
#include <utility>

#include "collect/call_back.hpp"
#include "collect/look.hpp"
#include "collect/outbox.hpp"
#include "collect/wire.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/fd.hpp"
#include "os/signals.hpp"
#include "os/time_slices.hpp"
#include "os/wait_set.hpp"
#include "probe/node_probe.hpp"
#include "probe/own_cgroup.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf {
namespace {

// The second reading comes this soon, so that a single report has a present rate.
constexpr double first_interval_seconds = 0.25;
// Beside what it holds by then, a sampler takes about half of this as it settles.
constexpr double least_room_bytes = 3 * mib;
constexpr size_t most_kept_files = 2048;
constexpr double never = std::numeric_limits<double>::infinity();

// The first process of the step that we run in. When it ends, the scheduler kills the rest a moment later.
os::Fd step_exit_notice(const JobScope& scope) {
  const probe::Procfs procfs;
  for (auto process = procfs.stat(getppid()); process && process->parent > 1;) {
    auto parent = procfs.stat(process->parent);
    if (parent && (parent->name == scope.supervisor_name || parent->name == scope.launcher_name))
      return os::exit_notice(process->pid);
    process = std::move(parent);
  }
  return {};
}

using Keep = std::function<void(const Sample&)>;

class Sampler {
 public:
  Sampler(const SamplerOptions& options, const Keep& keep)
      : keep_(options.sampling.last_sample.path_start.empty() ? Keep() : keep),
        node_(options.node),
        interval_seconds_(options.sampling.interval_seconds),
        scope_(options.scope),
        probe_(options.scope),
        encoder_(options.node) {
    probe_.keep_process_files(std::min(os::allow_more_descriptors() / 2, most_kept_files));
    probe_.count_programs();
    if (options.sampling.lists_processes) probe_.list_processes_too();
    look_at(options.sampling.detailed_node);
    if (keep_) step_exit_ = step_exit_notice(options.scope);
  }

  void run(const os::SignalReader& stop_signals) {
    const Sample first = probe_.sample(probe::Effort::thorough);
    if (!outbox_.send(encoder_.encode(probe_.describe(first))) || !outbox_.send(encoder_.encode(first)))
      return;
    if (!send_programs(true) || !send_detail_if_due()) return;

    auto effort = probe::Effort::thorough;
    double due = os::now() + std::min(first_interval_seconds, interval_seconds_);
    if (detail_time_ != never) due = std::max(due, detail_time_);
    const os::WaitSet inputs(stop_signals.fd(), STDIN_FILENO, step_exit_.get());
    double glance_time = os::now() + probe::glance_seconds;
    while (silence_seconds_ < wire::heartbeat_timeout_seconds) {
      const double before = os::now();
      const double wait = std::clamp(std::min({due, detail_time_, glance_time, look_time()}) - before, 0.0,
                                     wire::heartbeat_timeout_seconds / 2);
      const auto ready = outbox_.is_empty() ? inputs.wait(wait) : inputs.wait(wait, STDOUT_FILENO);
      // Time spent suspended does not count as silence, since the collector may have been suspended too.
      silence_seconds_ += std::min(os::now() - before, wait);

      if (ready[2]) return send_last(probe::Effort::hurried);
      const bool input_open = !ready[1] || listen();
      if (ready[0] || stop_requested_) return send_last(probe::Effort::last);
      if (!input_open || !outbox_.flush() || !send_detail_if_due() || !go_on_looking()) return;
      const double now = os::now();
      if (now < due && now < glance_time) continue;
      // A sample is a look at the memory too, so the glances are spread evenly between two samples.
      const double next_due = now < due ? due : next_tick(now, interval_seconds_);
      glance_time = now + ((next_due - now) /
                           std::max(1.0, std::ceil(((next_due - now) / probe::glance_seconds) - 0.1)));
      if (now < due) {
        if (!glance()) return;
        continue;
      }
      if (!send_sample(std::exchange(effort, probe::Effort::routine))) return;
      due = next_tick(os::now(), interval_seconds_);
    }
  }

  // For when the collector has gone without a word.
  void keep_last_sample_if_none_was_taken() {
    if (keep_ && !has_taken_last_) keep_last(probe_.sample(probe::Effort::last));
  }

  // The scheduler knows a job's end only to the second, so the last sample passes for that of the whole job
  // if the script ends soon after. For so long, a copy of this process looks out for a higher peak.
  void outstay_the_collector() {
    constexpr unsigned seconds = 3;
    const auto step_ends_within = [&](double wait) -> bool {
      return os::wait_readable({step_exit_.get()}, wait).front();
    };
    if (!step_exit_ || step_ends_within(0) || fork() != 0) return;
    setsid();  // once the streams close, the collector kills what is left of our process group
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
    os::die_within(seconds + 1);
    bool has_ended = false;
    for (const double deadline = os::now() + seconds; !has_ended && os::now() < deadline;) {
      has_ended = step_ends_within(probe::glance_seconds);
      probe_.glance();
      // No sample will follow, so the bound must be exact.
      if (const auto news = probe_.peak_news(0, 0)) keep_(*news);
    }
    _exit(0);
  }

 private:
  // Like all that send, these return false once the collector has gone.
  bool glance() {
    probe_.glance();
    const auto news = probe_.peak_news(0.02, 4 * mib);
    return (!news || outbox_.send(encoder_.encode(*news))) && send_programs(false);
  }

  bool send_sample(probe::Effort effort) {
    constexpr double longest_program_pause_seconds = 120;
    const Sample sample = probe_.sample(effort);
    return outbox_.send(encoder_.encode(sample)) &&
           send_programs(sample.time >= all_programs_time_ + longest_program_pause_seconds);
  }

  // Much news goes out at once, since a sampler may be killed before its next sample.
  bool send_programs(bool all) {
    if (all) all_programs_time_ = os::now();
    const auto news = probe_.program_news(all);
    return !news || outbox_.send(encoder_.encode(*news));
  }

  double look_time() const { return look_ ? look_->next_time() : wanted_look_time_; }

  bool go_on_looking() {
    if (os::now() < look_time()) return true;
    if (!look_) look_.emplace(wanted_look_, probe::memory_room_bytes(scope_));
    return !look_->advance(probe_) || finish_look();
  }

  bool finish_look() {
    const SharedActivity activity = look_ ? look_->finish(probe_) : nullptr;
    look_.reset();
    wanted_look_time_ = never;
    return (!activity || outbox_.send(encoder_.encode(*activity))) && send_programs(true);
  }

  bool listen() {
    const bool open = os::read_some(STDIN_FILENO, heard_);
    silence_seconds_ = 0;
    if (heard_ == wire::heartbeat) heard_.clear();
    if (heard_.empty()) return open;
    const size_t complete = heard_.rfind('\n') + 1;
    stop_requested_ = contains(heard_, wire::stop_request);
    for (const auto line : split(std::string_view(heard_).substr(0, complete), '\n')) {
      if (line.starts_with(wire::detail_request)) look_at(line.substr(wire::detail_request.size()));
      if (line.starts_with(wire::look_request)) {
        wanted_look_ = wire::parse_look_request(line);
        wanted_look_time_ = os::now() + std::exchange(wanted_look_.delay_seconds, 0);
      }
    }
    heard_.erase(0, complete);
    return open;
  }

  void look_at(std::string_view node) {
    const bool is_us = node == node_ || node == every_node;
    if (is_us == (detail_time_ != never)) return;
    detail_time_ = is_us ? 0 : never;
    probe_.forget_detail();
  }

  // Details are sent so seldom that they cost at most 5 % of a core, however many processes there are.
  bool send_detail_if_due() {
    constexpr double share_of_a_core = 0.05;
    if (os::now() < detail_time_) return true;
    const bool is_first = detail_time_ == 0;
    const double cpu_before = os::thread_cpu_seconds();
    const bool is_open = !outbox_.is_empty() && !is_first ? true : send_detail(is_first);
    const double earliest = os::now() + ((os::thread_cpu_seconds() - cpu_before) / share_of_a_core);
    detail_time_ = is_first ? os::now() + first_interval_seconds : next_tick(earliest, interval_seconds_);
    return is_open;
  }

  // The first reading has no rates, and is only kept for the second.
  bool send_detail(bool is_first) {
    const NodeDetail detail = probe_.detail();
    return is_first || outbox_.send(encoder_.encode(detail));
  }

  void keep_last(const Sample& last) {
    os::die_within(2);  // a file system that hangs must not hold up the job's end
    keep_(last);
  }

  void send_last(probe::Effort effort) {
    constexpr double patience_seconds = 1;
    const Sample last = probe_.sample(effort);
    has_taken_last_ = true;
    // Sending wakes the collector, which would take the core for the moment that is left.
    if (keep_ && !stop_requested_) keep_last(last);
    // What follows the last sample may find the collector gone.
    bool is_open = (effort == probe::Effort::hurried || finish_look()) && outbox_.send(encoder_.encode(last));
    for (const double deadline = os::now() + patience_seconds;
         is_open && !outbox_.is_empty() && os::now() < deadline;) {
      os::wait_readable({}, deadline - os::now(), STDOUT_FILENO);
      is_open = outbox_.flush();
    }
  }

  Keep keep_;  // empty unless the recorder dies with the job
  std::string node_;
  double interval_seconds_;
  JobScope scope_;
  probe::NodeProbe probe_;
  wire::Encoder encoder_;
  Outbox outbox_;
  os::Fd step_exit_;
  std::string heard_;
  double silence_seconds_ = 0;
  double detail_time_ = never;
  double all_programs_time_ = 0;
  LookRequest wanted_look_;
  double wanted_look_time_ = never;
  std::optional<Look> look_;
  bool stop_requested_ = false;
  bool has_taken_last_ = false;
};

}  // namespace

double next_tick(double now, double interval_seconds) {
  return (std::floor((now / interval_seconds) + 0.5) + 1) * interval_seconds;
}

int run_sampler(const SamplerOptions& options, const std::function<void(const Sample&)>& keep) {
  const os::SignalReader stop_signals({SIGTERM, SIGINT});
  // Signals for the job's own steps, as from `scancel --signal`, must not end the sampler.
  os::block_signals(os::outside_signals());
  give_way_to_the_job();
  if (!options.call_back.host.empty() && !call_back(options.call_back)) return cannot_call_back_status;
  if (probe::memory_room_bytes(options.scope).value_or(least_room_bytes) < least_room_bytes) {
    os::write_all(STDOUT_FILENO,
                  fmt::format("{}{} {}\n", sampler_failure_mark, options.node, no_room_for_a_sampler));
    return 0;
  }
  os::set_nonblocking(STDOUT_FILENO);
  os::ask_for_short_time_slices();
  Sampler sampler(options, keep);
  sampler.run(stop_signals);
  sampler.keep_last_sample_if_none_was_taken();
  sampler.outstay_the_collector();
  return 0;
}

}  // namespace jobperf
