#include "collect/sampler.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "collect/call_back.hpp"
#include "collect/wire.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/fd.hpp"
#include "os/signals.hpp"
#include "probe/node_probe.hpp"

namespace jobperf {
namespace {

// The second sample comes this soon, so that a single report has a present rate.
constexpr double first_interval_seconds = 0.25;

class Sampler {
 public:
  explicit Sampler(const SamplerOptions& options)
      : interval_seconds_(options.sampling.interval_seconds), probe_(options.scope), encoder_(options.node) {
    if (options.sampling.lists_processes) probe_.list_processes_too();
  }

  void run(const os::SignalReader& stop_signals) {
    const Sample first = probe_.sample(probe::Effort::thorough);
    if (!send(encoder_.encode(probe_.describe(first))) || !send(encoder_.encode(first))) return;

    auto effort = probe::Effort::thorough;
    double due = os::now() + std::min(first_interval_seconds, interval_seconds_);
    while (silence_seconds_ < wire::heartbeat_timeout_seconds) {
      const double before = os::now();
      const double wait = std::clamp(std::min(due, probe_.next_glance_time()) - before, 0.0,
                                     wire::heartbeat_timeout_seconds / 2);
      const auto ready = os::wait_readable({stop_signals.fd(), STDIN_FILENO}, wait);
      // Time spent suspended, perhaps with the collector, is no silence.
      silence_seconds_ += std::min(os::now() - before, wait);

      const bool input_open = !ready[1] || listen();
      if (ready[0] || stop_requested_) return send_last();
      if (!input_open) return;
      if (os::now() < due) {
        probe_.glance_if_due();
        continue;
      }
      if (!send(encoder_.encode(probe_.sample(std::exchange(effort, probe::Effort::routine))))) return;
      due = next_tick(os::now(), interval_seconds_);
    }
  }

 private:
  bool listen() {
    const bool open = os::read_some(STDIN_FILENO, heard_);
    silence_seconds_ = 0;
    stop_requested_ = contains(heard_, wire::stop_request);
    heard_.erase(0, heard_.rfind('\n') + 1);
    return open;
  }

  void send_last() { send(encoder_.encode(probe_.sample(probe::Effort::last))); }

  // A sample that does not fit is dropped: counters lose nothing, and a blocked sampler could not end.
  static bool send(const std::string& lines) { return os::write_if_room(STDOUT_FILENO, lines); }

  double interval_seconds_;
  probe::NodeProbe probe_;
  wire::Encoder encoder_;
  std::string heard_;
  double silence_seconds_ = 0;
  bool stop_requested_ = false;
};

}  // namespace

double next_tick(double now, double interval_seconds) {
  return (std::floor((now / interval_seconds) + 0.5) + 1) * interval_seconds;
}

int run_sampler(const SamplerOptions& options) {
  const os::SignalReader stop_signals({SIGTERM, SIGINT});
  // Those meant for the job's own steps, as from `scancel --signal`, must not end this one.
  std::vector<int> unwanted{SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU};
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) unwanted.push_back(signal);
  os::block_signals(unwanted);
  if (!options.call_back.host.empty() && !call_back(options.call_back)) return cannot_call_back_status;
  os::set_nonblocking(STDOUT_FILENO);
  Sampler(options).run(stop_signals);
  return 0;
}

}  // namespace jobperf
