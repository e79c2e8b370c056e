#pragma once

#include <algorithm>
#include <csignal>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "collect/monitor.hpp"
#include "collect/wire.hpp"
#include "model/error.hpp"
#include "os/clock.hpp"
#include "os/fd.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/scheduler.hpp"
#include "support/fake_root.hpp"

namespace jobperf {

// Time that passes only when a test says so, or when the code under test waits.
class SimulatedTime {
 public:
  double now() const { return now_; }
  void set(double time) { now_ = time; }
  void pass(double seconds) { now_ += seconds; }

  // The event interrupts the wait in which it falls.
  void after(double seconds, std::function<void()> event) {
    events_.emplace(now_ + seconds, std::move(event));
  }

  MonitorClock clock() {
    return {[this] { return now_; },
            [this](const std::vector<int>& fds, double seconds) { return wait(fds, seconds); }};
  }

 private:
  std::vector<bool> wait(const std::vector<int>& fds, double seconds) {
    const double deadline = now_ + std::max(seconds, 0.0);
    for (;;) {
      auto ready = os::wait_readable(fds, 0);
      if (std::ranges::count(ready, true) > 0) return ready;
      if (events_.empty() || events_.begin()->first > deadline) {
        now_ = deadline;
        return ready;
      }
      const auto event = events_.extract(events_.begin());
      now_ = std::max(now_, event.key());
      event.mapped()();
    }
  }

  // Samples are stamped by the real clock, so this starts near it. Whole seconds add up exactly.
  double now_ = static_cast<double>(static_cast<long>(os::now()));
  std::multimap<double, std::function<void()>> events_;
};

// Answers with `jobs`, and keeps a record of what it was asked. A sampler is a shell that prints two samples.
class StandInScheduler final : public Scheduler {
 public:
  explicit StandInScheduler(const SimulatedTime& time) : time_(&time) {}

  static Job running_job(const std::string& id, const std::vector<std::string>& nodes = {"n1"}) {
    Job job{.id = id, .raw_id = id, .state = "RUNNING"};
    for (const auto& name : nodes) job.nodes.push_back({.name = name});
    return job;
  }

  JobSet jobs{.id = "1", .jobs = {running_job("1")}};
  bool is_down = false;
  std::vector<std::string> reachable_nodes;
  std::string dead_node;  // as with srun, a launch that includes it fails, and kills its other samplers
  bool samplers_die_with_job = false;
  double memory_peak_upper_bytes = 1e9;  // samplers measure 1e9

  std::vector<double> question_times;
  std::vector<std::string> launches;  // "JOB: NODE NODE"
  std::map<std::string, double> seen_running_until;
  int step_questions = 0;

  JobSet find(const std::string& /*id*/) override {
    question_times.push_back(time_->now());
    if (is_down) throw Error("The controller is down.");
    return jobs;
  }

  void seen_running(const std::string& job_key, double time) override { seen_running_until[job_key] = time; }
  void add_step_details(Job& /*job*/) override { ++step_questions; }

  SamplerPlan plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                            const Sampling& /*sampling*/) override {
    SamplerPlan plan{.obstacle = "it is out of reach", .dies_with_job = samplers_die_with_job};
    launches.push_back(job.id + ":");
    for (const auto& node : nodes) {
      launches.back() += " " + node;
      if (std::ranges::count(reachable_nodes, node) > 0)
        plan.launches.push_back({sampler(job, node), {node}});
    }
    if (std::ranges::count(nodes, dead_node) > 0) plan.launches = {{aborted_launch(nodes), nodes}};
    return plan;
  }

  // Returns once the monitor has noticed, and leaves its news_fd() readable.
  void kill_sampler(const Monitor& monitor, const Job& job, const std::string& node) const {
    kill(std::stoi(os::read_file(pid_file(job, node)).value()), SIGKILL);
    const double deadline = os::now() + 60;
    while (monitor.timelines().at(job.key()).nodes().at(node).status != NodeStatus::lost) {
      if (os::now() > deadline) throw std::runtime_error("the monitor has not noticed the sampler's end");
      os::wait_readable({monitor.news_fd()}, 1);
    }
  }

  // A monitor needs none of these.
  std::optional<EnclosingJob> enclosing_job(const std::string& /*id*/) override { return {}; }
  std::vector<Job> active_jobs() override { return {}; }
  std::vector<Job> recently_ended_jobs() override { return {}; }
  Remembered list_jobs(const JobQuery& /*query*/, const JobVisitor& /*visit*/) override { return {}; }
  Census census() override { return {}; }
  std::optional<PartitionLimits> partition_limits(const Job& /*job*/) override { return {}; }
  os::Command plan_session(const Job& /*job*/, const Session& /*session*/) override { return {}; }
  std::string submit_program() override { return {}; }
  std::vector<Check> diagnose() override { return {}; }

 private:
  std::string pid_file(const Job& job, const std::string& node) const {
    return folder_.path() + "/" + job.id + "-" + node;
  }

  // It has used 2 CPU-s at first, and 3 in the last sample, which it prints when its input closes.
  os::Command sampler(const Job& job, const std::string& node) const {
    wire::Encoder encoder(node);
    const auto sample = [&](double cpu_seconds, bool is_last) {
      Sample reading{.time = cpu_seconds / 1000, .last = is_last};
      reading.values[Metric::cpu] = cpu_seconds;
      reading.values[Metric::memory_peak] = 1e9;
      reading.values[Metric::memory_peak_upper] = memory_peak_upper_bytes;
      return encoder.encode(reading);
    };
    std::string first = encoder.encode(NodeSources{"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup});
    first += sample(1, false);
    first += sample(2, false);
    const char* script = R"(echo $$ >"$0"; printf %s "$1"; while read -r line; do :; done; printf %s "$2")";
    return {{"/bin/sh", "-c", script, pid_file(job, node), first, sample(3, true)}, os::environment()};
  }

  os::Command aborted_launch(const std::vector<std::string>& nodes) const {
    std::string output;
    for (const auto& node : nodes) {
      if (node != dead_node) output += wire::Encoder(node).encode(Sample());
    }
    return {{"/bin/sh", "-c", R"(printf %s "$0"; exit 1)", output}, os::environment()};
  }

  const SimulatedTime* time_;
  FakeRoot folder_{FakeRoot::Files()};
};

}  // namespace jobperf
