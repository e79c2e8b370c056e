#include "daemon/service.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <limits>
#include <optional>

#include "daemon/alerts.hpp"
#include "daemon/folder_lock.hpp"
#include "daemon/hook_events.hpp"
#include "daemon/job_table.hpp"
#include "daemon/log.hpp"
#include "daemon/metrics.hpp"
#include "daemon/metrics_server.hpp"
#include "daemon/report_folder.hpp"
#include "daemon/sql_server.hpp"
#include "model/error.hpp"
#include "os/clock.hpp"
#include "os/signals.hpp"
#include "os/system.hpp"
#include "os/time_slices.hpp"
#include "os/whole_file.hpp"

namespace jobperf::daemon {
namespace {

// After a prolog or a process's end, a step is likely to start or a job to end. So /proc is searched again
// soon, and then at doubling pauses until the search before each sample is enough.
class ExtraLooks {
 public:
  double next_time() const { return next_time_; }

  void hurry() {
    hurried_time_ = os::now();
    pause_seconds_ = shortest_pause_seconds;
    next_time_ = std::min(next_time_, os::now() + pause_seconds_);
  }

  void looked(double interval_seconds, bool awaits_a_step) {
    if (!awaits_a_step || os::now() > hurried_time_ + close_watch_seconds) pause_seconds_ *= 2;
    next_time_ = pause_seconds_ < interval_seconds ? os::now() + pause_seconds_
                                                   : std::numeric_limits<double>::infinity();
  }

 private:
  static constexpr double shortest_pause_seconds = 0.1;
  double hurried_time_ = 0;
  double pause_seconds_ = std::numeric_limits<double>::infinity();
  double next_time_ = std::numeric_limits<double>::infinity();
};

os::Fd lock_state_folder(const StateFolder& state) {
  if (geteuid() != 0) throw Error("It must run as root, to read every user's jobs.");
  state.prepare();
  os::Fd folder = os::open_folder(state.path);
  // One that has just been killed has the lock until its last thread has gone.
  constexpr double patience_seconds = 2;
  if (!lock_within(folder, patience_seconds))
    throw Error("Another jobperfd uses " + state.path + "; stop it first.");
  return folder;
}

class Service {
 public:
  explicit Service(config::Config config)
      : config_(std::move(config)),
        state_{config_.service.state_folder},
        lock_(lock_state_folder(state_)),
        server_(config_.service.listen, state_.path),
        reports_(config_.reports_folder.empty()
                     ? nullptr
                     : start_worker("reports", report_folder(config_.reports_folder))),
        database_(config_.database.name.empty() ? nullptr
                                                : start_worker("database", sql_server(config_.database))),
        alerts_(config_.service.alert_command, config_.service.node),
        events_(state_.events()),
        table_(config_.service, [this](const DaemonReport& report) {
          for (DeliveryWorker* worker : workers()) worker->send({&report});
        }) {}

  void run(const os::SignalReader& stop_signals) {
    table_.start_gpu_drivers();
    os::ask_for_short_time_slices();
    const std::string& address = config_.service.listen.address;
    log_line(fmt::format("Serving /metrics on {}, port {}.", address.empty() ? "all addresses" : address,
                         server_.port()));
    for (bool has_events = true;;) {
      if (has_events) take_events();
      const bool samples = os::now() >= next_sample_time_;
      if (samples || has_events || os::now() >= looks_.next_time()) {
        table_.look();
        looks_.looked(config_.service.interval_seconds,
                      std::ranges::any_of(table_.jobs(), &TrackedJob::awaits_a_step));
      }
      if (samples) sample();
      if (os::now() >= next_glance_time()) glance();
      const bool has_news = samples || has_events || table_.has_changed();
      if (table_.has_changed() || samples_since_save_ >= samples_between_saves ||
          (samples && !table_.disk().problem.empty()))
        save();
      if (has_news) publish();
      if (table_.has_had_exits()) looks_.hurry();

      const auto ready = wait_and_handle_exits(stop_signals);
      if (ready[0]) return save();
      if (ready[3]) {
        save();
        throw Error("The process that serves /metrics has ended, so the service ends too; start it again.");
      }
      has_events = ready[2];
    }
  }

 private:
  static constexpr int samples_between_saves = 6;

  // A cgroup lasts only milliseconds after its last process, and on a busy node a turn takes longer to come.
  std::vector<bool> wait_and_handle_exits(const os::SignalReader& stop_signals) {
    std::optional<os::Precedence> precedence;
    if (std::ranges::any_of(table_.jobs(), &TrackedJob::has_processes)) precedence.emplace();
    auto ready =
        os::wait_readable({stop_signals.fd(), table_.exits_fd(), events_.fd(), server_.end_fd()},
                          std::min({next_sample_time_, looks_.next_time(), next_glance_time()}) - os::now());
    // A script often ends just after its last step.
    constexpr double burst_seconds = 0.1;
    const double burst_end = os::now() + burst_seconds;
    for (bool has_exits = ready[1]; has_exits;) {
      table_.handle_exits();
      has_exits =
          os::now() < burst_end && os::wait_readable({table_.exits_fd()}, burst_end - os::now()).front();
    }
    return ready;
  }

  std::unique_ptr<DeliveryWorker> start_worker(const std::string& name,
                                               std::unique_ptr<Destination> destination) const {
    return std::make_unique<DeliveryWorker>(name, state_.queue(name), config_.service.queue_bytes,
                                            std::move(destination));
  }

  std::vector<DeliveryWorker*> workers() const {
    std::vector<DeliveryWorker*> all{reports_.get(), database_.get()};
    std::erase(all, nullptr);
    return all;
  }

  void take_events() {
    events_.take([&](const DaemonReport& event) { table_.handle(event); }, [&] { save(); });
    looks_.hurry();
  }

  // On a node with very many jobs the glances are rarer, but still meet a peak of a second.
  double next_glance_time() const {
    constexpr double seconds_a_job = 0.0075;
    constexpr double longest_pause_seconds = 0.92;
    const auto jobs = static_cast<double>(table_.jobs().size());
    if (jobs == 0) return std::numeric_limits<double>::infinity();
    return last_glance_time_ + std::clamp(jobs * seconds_a_job, probe::glance_seconds, longest_pause_seconds);
  }

  void glance() {
    last_glance_time_ = os::now();
    table_.glance();
  }

  void sample() {
    last_glance_time_ = os::now();  // a sample is a look at the memory too
    table_.sample();
    last_sample_time_ = os::system_time();
    next_sample_time_ = std::max(next_sample_time_, os::now() - (config_.service.interval_seconds / 2)) +
                        config_.service.interval_seconds;
    if (!table_.jobs().empty()) ++samples_since_save_;

    const double snapshot_seconds = config_.database.snapshot_seconds;
    // All nodes take theirs at about the same time, so that a job's can be judged together.
    const auto period_of = [&](double time) { return std::floor(time / snapshot_seconds); };
    if (!database_ || snapshot_seconds == 0 || period_of(last_sample_time_) == period_of(last_snapshot_time_))
      return;
    last_snapshot_time_ = last_sample_time_;
    std::vector<const DaemonReport*> snapshot;
    for (const auto& job : table_.jobs()) {
      if (job.is_seen() && job.report().sampled_seconds > 0) snapshot.push_back(&job.report());
    }
    if (!snapshot.empty()) database_->send(snapshot);
  }

  void save() {
    table_.save();
    samples_since_save_ = 0;
  }

  void publish() {
    ServiceStatus status{config_.service.node, static_cast<double>(table_.jobs().size()), last_sample_time_};
    for (const DeliveryWorker* worker : workers())
      alerts_.update(status.deliveries.emplace_back(worker->status()));
    alerts_.update(status.deliveries.emplace_back(table_.disk()));
    status.stuck_calls = static_cast<double>(table_.stuck_calls());
    status.unreadable_files = static_cast<double>(state_.damaged_files());
    for (const auto& delivery : status.deliveries) status.unreadable_files += delivery.unreadable;
    server_.publish(job_metrics(table_.jobs()) + node_metrics(status));
  }

  config::Config config_;
  StateFolder state_;
  os::Fd lock_;
  MetricsServer server_;
  std::unique_ptr<DeliveryWorker> reports_;
  std::unique_ptr<DeliveryWorker> database_;
  Alerts alerts_;
  HookEvents events_;
  JobTable table_;

  ExtraLooks looks_;
  double next_sample_time_ = 0;
  double last_sample_time_ = 0;
  double last_glance_time_ = 0;
  double last_snapshot_time_ = os::system_time();
  int samples_since_save_ = 0;
};

}  // namespace

void run_service(config::Config config) {
  const os::SignalReader stop_signals({SIGTERM, SIGINT});
  os::block_signals({SIGHUP});
  os::allow_more_descriptors();
  if (config.service.node.empty()) config.service.node = os::short_host(os::host_name());
  Service(std::move(config)).run(stop_signals);
}

}  // namespace jobperf::daemon
