// Warns the owner of a job that leaves all its GPUs idle, and later cancels it. In any doubt it does nothing.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "http/client.hpp"
#include "model/job_id.hpp"
#include "model/run_spans.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "scheduler/cancellation.hpp"
#include "sources/prometheus_answer.hpp"
#include "staff/database_reports.hpp"
#include "staff/idle_stretch.hpp"
#include "staff/notices.hpp"
#include "view/printable.hpp"

namespace jobperf::staff {
namespace {

constexpr const char* attempt_kind = "idle-attempt";

// What the snapshots show of the GPUs that a job holds now.
struct Idleness {
  Span known;               // in which all of them were idle
  double arrival_time = 0;  // of the job on the first of its nodes
  double gpus = 0;
};

class IdlePolicy {
 public:
  explicit IdlePolicy(const NotifyRun& run)
      : run_(&run),
        policy_(&run.config.idle_gpu),
        rule_{policy_->percent, longest_snapshot_gap_seconds(run.config),
              run.config.service.interval_seconds},
        warning_(idle_warning_template(*policy_)),
        cancellation_(idle_cancel_template(*policy_)),
        attempted_(run.notices.jobs_since(attempt_kind, os::system_time() - config::day)) {}

  void enforce() {
    constexpr double pause_seconds = 5;
    const double deadline = os::now() + rule_.longest_gap_seconds;
    std::vector<Job> left = suspects();
    for (;;) {
      std::erase_if(left, [&](const Job& suspect) { return settle(suspect); });
      if (left.empty() || os::now() >= deadline) break;
      os::wait_readable({}, std::min(pause_seconds, rule_.interval_seconds));
    }
    for (const auto& suspect : left) spare(suspect, "no fresh snapshot has come.");
  }

 private:
  // False if its warning or cancellation waits for the next snapshot.
  bool settle(const Job& suspect) {
    const auto is_long = [&](const auto& idle) {
      return idle && idle->known.seconds() >= policy_->warn_seconds;
    };
    // Most suspects are cleared by their recent snapshots. For the others, all tell when the idling began.
    const double recent_seconds = policy_->warn_seconds + (2 * rule_.longest_gap_seconds);
    if (!is_long(idleness_of(suspect, std::max(0.0, os::system_time() - recent_seconds)))) return true;
    const auto idle = idleness_of(suspect, 0);
    if (!is_long(idle)) return true;
    if (awaited_.contains(suspect.id) && !is_fresh_enough(*idle)) return false;
    try {
      return consider(suspect, *idle);
    } catch (const SqlError&) {
      throw;
    } catch (const std::runtime_error& error) {
      spare(suspect, error.what());
      return true;
    }
  }

  // Without Prometheus, nothing tells whether the job has begun to work since its snapshot.
  bool is_fresh_enough(const Idleness& idle) const {
    constexpr double delivery_seconds = 10;
    return !run_->config.prometheus_url.empty() || run_->notices.is_dry() ||
           os::system_time() - idle.known.end <= rule_.interval_seconds + delivery_seconds;
  }

  // The jobs that have an idle GPU in a recent snapshot, with only their ids, users and clusters.
  std::vector<Job> suspects() const {
    std::vector<Job> jobs;
    run_->database.query(
        fmt::format("SELECT DISTINCT job_id, user, cluster FROM jobperf_gpu_snapshots s WHERE time > {} AND "
                    "utilization_percent < {} AND NOT EXISTS (SELECT 1 FROM jobperf_nodes n WHERE n.job_id = "
                    "s.job_id "
                    "AND n.node = s.node AND n.start_time = s.start_time) ORDER BY job_id",
                    sql_time(os::system_time() - rule_.longest_gap_seconds), rule_.percent),
        [&](const SqlAnswerRow& row) {
          const std::string id(row.text(0));
          Job job{.id = id,
                  .raw_id = short_id(id),
                  .cluster = std::string(row.text(2)),
                  .user = std::string(row.text(1))};
          if (run_->users.empty() || std::ranges::count(run_->users, job.user) > 0)
            jobs.push_back(std::move(job));
        });
    return jobs;
  }

  // Empty if any GPU that has a recent snapshot is not known to be idle.
  std::optional<Idleness> idleness_of(const Job& suspect, double since_time) const {
    const double now = os::system_time();
    std::map<std::tuple<std::string, double, std::string>, std::vector<GpuSnapshot>> by_gpu;
    run_->database.query(
        fmt::format("SELECT node, start_time, gpu, time, utilization_seconds, utilization_percent, "
                    "utilization_mean_percent, shared FROM jobperf_gpu_snapshots WHERE {} AND cluster = {} "
                    "AND time > {} ORDER BY time",
                    rows_of_job(run_->database, suspect), run_->database.quoted(suspect.cluster),
                    sql_time(since_time)),
        [&](const SqlAnswerRow& row) {
          by_gpu[{std::string(row.text(0)), row.time(1), std::string(row.text(2))}].push_back(
              {row.time(3), row.number(4).value_or(0), row.number(5), row.number(6), row.number(7) != 0});
        });
    Idleness idle{{0, now}, now};
    for (const auto& [key, snapshots] : by_gpu) {
      if (snapshots.back().time < now - rule_.longest_gap_seconds) continue;
      const auto since = idle_since(snapshots, std::get<1>(key), rule_);
      if (!since) return std::nullopt;
      idle = {{std::max(idle.known.start, *since), std::min(idle.known.end, snapshots.back().time)},
              std::min(idle.arrival_time, std::get<1>(key)),
              idle.gpus + 1};
    }
    return idle.gpus > 0 ? std::optional(idle) : std::nullopt;
  }

  // The scheduler's word on the very attempt that the snapshots are of. Throws Error if that is not running.
  Job confirmed(const Job& suspect, const Idleness& idle) const {
    constexpr double clock_slack_seconds = 5;
    const JobSet set = run_->scheduler.find(suspect.id);
    const auto job =
        std::ranges::find(set.jobs, suspect.raw_id, [](const Job& one) { return short_id(one.raw_id); });
    if (job == set.jobs.end() || !job->is_running()) throw Error("it is not running.");
    if (lower_case(job->user) != lower_case(suspect.user) ||
        (!suspect.cluster.empty() && job->cluster != suspect.cluster))
      throw Error("the scheduler's job with that id is another's.");
    if (!job->start_time || *job->start_time > idle.arrival_time + clock_slack_seconds)
      throw Error("it has started again since it was measured.");
    if (job->shares_gpus || job->requested.gpus.value_or(0) != idle.gpus)
      throw Error("not all its GPUs were measured.");
    return *job;
  }

  // The latest snapshot may be minutes old. Prometheus knows what has happened since.
  void confirm_still_idle(const Job& job, const Idleness& idle) const {
    const auto ask = http::prometheus_client(run_->config.prometheus_url);
    if (!ask) return;
    constexpr double least_window_seconds = 120;
    constexpr double longest_scrape_seconds = 60;
    const double now = os::system_time();
    const std::string query = fmt::format(
        "max by (node, gpu) (max_over_time(jobperf_job_gpu_utilization_percent{{{0}}}[{1:.0f}s]) and on "
        "(node) "
        "(time() - jobperf_job_sample_time_seconds{{{0}}} < {2:.0f}))",
        sources::job_matcher(job.engine, job.raw_id),
        std::max(now - idle.known.end, std::min(least_window_seconds, idle.known.seconds())) + 1,
        longest_scrape_seconds + (2 * rule_.interval_seconds));
    std::vector<sources::RangeSeries> gpus;
    try {
      gpus = sources::ask_range(ask, query, now, now, 1);
    } catch (const std::runtime_error& error) {
      throw Error(std::string("Prometheus cannot confirm that it is idle: ") + error.what() + ".");
    }
    const auto is_idle = [&](const sources::RangeSeries& gpu) {
      return !gpu.points.empty() && gpu.points.back().second < rule_.percent;
    };
    if (static_cast<double>(gpus.size()) != idle.gpus || !std::ranges::all_of(gpus, is_idle))
      throw Error("Prometheus does not show all its GPUs as idle.");
  }

  // A suspended job cannot use its GPUs, and is not to blame.
  static double blamed_seconds(const Job& job, const Idleness& idle) {
    constexpr double rounding_seconds = 3;
    const double suspended = job.observed_time - *job.start_time - job.elapsed_seconds.value_or(0);
    return idle.known.seconds() - std::max(0.0, suspended - rounding_seconds);
  }

  bool consider(const Job& suspect, const Idleness& idle) {
    const Job job = confirmed(suspect, idle);
    const double seconds = blamed_seconds(job, idle);
    if (is_exempt(policy_->exempt, job.user, job.account, job.partition) || seconds < policy_->warn_seconds)
      return true;
    // Cancelling one component of a heterogeneous job can end the others, which may be at work.
    const bool may_cancel = policy_->action == config::IdleGpu::Action::cancel && !contains(job.id, "+");
    const double grace_seconds = policy_->cancel_seconds - policy_->warn_seconds;
    const std::string consequence = may_cancel
                                        ? "If they stay idle for another " + format_duration(grace_seconds) +
                                              ", the job will be cancelled."
                                        : "";
    const MailTemplate::Values values{
        {"user", view::printable(suspect.user)},
        {"cluster", view::printable(job.cluster)},
        {"job", view::printable(job.id)},
        {"name", view::printable(job.name)},
        {"gpus", counted(idle.gpus, "GPU")},
        {"idle", format_duration(seconds)},
        {"consequence", consequence},
        {"cancel_command", (job.engine == "pbs" ? "qdel " : "scancel ") + shell_word(job.id)}};
    const std::string address = run_->notices.address_of(suspect.user);
    // A warning that did not speak of cancelling is no ground for it.
    const Notices::Key warning{may_cancel ? "idle-warning" : "idle-note", suspect.user, job.id};
    const auto warned_time = run_->notices.last_time(warning);
    const bool was_warned = warned_time >= idle.known.start;
    const bool is_overdue = was_warned && may_cancel && seconds >= policy_->cancel_seconds &&
                            idle.known.end >= *warned_time + grace_seconds;
    if (was_warned && !is_overdue) return true;
    awaited_.insert(suspect.id);
    if (!is_fresh_enough(idle)) return false;
    if (was_warned) {
      cancel(suspect, idle, job, cancellation_.fill(address, values));
    } else {
      warn(warning, idle, job, warning_.fill(address, values));
    }
    return true;
  }

  void warn(const Notices::Key& warning, const Idleness& idle, const Job& job, const Mail& mail) {
    // An array can have hundreds of idle tasks.
    const double given = run_->notices.count_since(warning, os::system_time() - config::day);
    if (given + unlogged_warnings_[warning.user] >= policy_->most_warnings)
      throw Error("its owner has had idle_gpu.most_warnings warnings in the last 24 hours.");
    confirm_still_idle(job, idle);
    run_->notices.send(warning, mail);
    if (run_->notices.is_dry()) ++unlogged_warnings_[warning.user];
  }

  void cancel(const Job& suspect, const Idleness& idle, const Job& job, const Mail& mail) {
    // If a driver's fault made every card read zero, the policy would empty the cluster.
    if (!attempted_.contains(job.id) && static_cast<double>(attempted_.size()) >= policy_->most_cancels)
      throw Error("idle_gpu.most_cancels jobs have been cancelled in the last 24 hours.");
    confirm_still_idle(job, idle);
    const Job latest = confirmed(suspect, idle);
    if (latest.key() != job.key() || latest.start_time != job.start_time || latest.id != job.id)
      throw Error("it has started again since it was measured.");
    const std::string deed = fmt::format("cancel job {} of {}, with {} idle since {}.", job.id, job.user,
                                         counted(idle.gpus, "GPU"), format_local_time(idle.known.start));
    attempted_.insert(job.id);
    // Logged first, since a slow controller may act after the command has failed.
    run_->notices.log({attempt_kind, suspect.user, job.id}, deed);
    run_->notices.act(
        {"idle-cancel", suspect.user, job.id}, deed, [&] { cancel_job(latest, run_->scheduler); }, mail);
  }

  static void spare(const Job& suspect, const std::string& why) {
    Notices::tell("The job with the raw id " + suspect.raw_id + ", of " + suspect.user +
                  ", is left alone: " + why);
  }

  const NotifyRun* run_;
  const config::IdleGpu* policy_;
  IdleRule rule_;
  MailTemplate warning_;
  MailTemplate cancellation_;
  std::set<std::string> attempted_;  // the ids of the jobs that it has tried to cancel within a day
  std::set<std::string> awaited_;    // the ids of the jobs that are due to be warned or cancelled
  std::map<std::string, double> unlogged_warnings_;  // of a dry run, by user
};

}  // namespace

void check_idle_gpu_policy(const config::Config& config) {
  const config::IdleGpu& policy = config.idle_gpu;
  if (config.database.name.empty() || config.database.snapshot_seconds == 0)
    throw Error(
        "The idle-GPU policy needs the database's snapshots; set database.name and "
        "database.snapshot_interval.");
  if (policy.action == config::IdleGpu::Action::cancel && policy.cancel_seconds <= policy.warn_seconds)
    throw Error(
        "idle_gpu.cancel_after must be longer than idle_gpu.warn_after, so that users have time to act.");
}

void enforce_idle_gpu_policy(const NotifyRun& run) {
  check_idle_gpu_policy(run.config);
  IdlePolicy(run).enforce();
}

}  // namespace jobperf::staff
