#include <algorithm>
#include <optional>

#include "simulation/node_kernel.hpp"

namespace jobperf::simulation {
namespace {

double invent_cache(const Observation& at) {
  return at.cluster.has_cgroups && at.dice.one_in(3) ? at.dice.between(100, 5000) * mib : 0;
}

// One launch of samplers on all the nodes.
struct Launch {
  int start = 0;
  int end = 0;
  bool says_goodbye = false;
  std::optional<size_t> unreached_node;
  std::optional<size_t> dying_node;
  int death_time = 0;
};

void run_launch(const Observation& at, const Launch& launch, int interval, double cache_bytes,
                Timeline& timeline) {
  std::vector<std::optional<NodeKernel>> kernels(at.run.nodes.size());
  for (int time = launch.start; time <= launch.end; ++time) {
    for (size_t index = 0; index < kernels.size(); ++index) {
      const TrueNode& node = at.run.nodes[index];
      auto& kernel = kernels[index];
      if (time == launch.start && index == launch.unreached_node) {
        timeline.set_status(node.name, NodeStatus::unsampled, "no sampler could start");
      } else if (time == launch.start && time < node.held_until) {
        timeline.begin(node.name, kernel.emplace(at, index, time, cache_bytes).sources());
      }
      if (kernel && index == launch.dying_node && time == launch.death_time) {
        timeline.set_status(node.name, NodeStatus::lost, "its sampler was killed");
        kernel.reset();
      }
      const bool is_released = time == node.held_until && time < at.run.seconds;
      const bool is_last = is_released || (time == launch.end && launch.says_goodbye);
      // Ticks are counted back from the end, so that a running job's last sample is taken now.
      const bool is_tick =
          (at.run.seconds - time) % interval == 0 && (time < at.run.seconds || at.run.state == "RUNNING");
      if (!kernel || (time != launch.start && !is_tick && !is_last)) continue;
      Sample sample = kernel->sample(time);
      sample.last = is_last;
      timeline.add(node.name, sample);
      if (is_released) timeline.set_status(node.name, NodeStatus::released, "it was released");
      if (is_last) kernel.reset();
    }
  }
}

DaemonReport report_on_stay(const Observation& at, size_t index, int start, int end, int last_look,
                            double cache_bytes) {
  constexpr int interval = 10;
  const TrueNode& node = at.run.nodes[index];
  DaemonReport report =
      unsampled_report({.engine = "slurm", .id = "7", .cluster = "lab", .gpu_count = at.run.has_gpus ? 1 : 0},
                       node.name, at.run.start_time + start);
  NodeKernel kernel(at, index, start, cache_bytes);
  Timeline timeline;
  timeline.begin(node.name, kernel.sources());
  for (int time = start; time < last_look + interval; time += interval)
    timeline.add(node.name, kernel.sample(std::min(time, last_look)));
  report.measured = timeline.nodes().at(node.name);
  if (at.cluster.has_cgroups) report.job.memory_limit_bytes = node_limit_bytes;
  report.end_time = report.totals_time = at.run.start_time + last_look;
  report.sampled_seconds = report.gpu_details["GPU-" + node.name].counted_seconds = last_look - start;
  report.is_complete = last_look == end;
  report.ending = report.is_complete ? "gone" : "reboot";
  return report;
}

}  // namespace

Timeline sampled_timeline(const Observation& at, const Job& job, int interval, bool is_live) {
  Dice& dice = at.dice;
  const TrueRun& run = at.run;
  const bool goes_on = run.state == "RUNNING";
  const double cache_bytes = invent_cache(at);
  Launch launch{.start = dice.one_in(2) ? 0 : dice.between(0, run.seconds - 3),
                .end = run.seconds,
                .says_goodbye = !goes_on && run.state != "NODE_FAIL" && dice.one_in(2)};
  if (dice.one_in(10)) launch.unreached_node = dice.below(run.nodes.size());
  if (dice.one_in(8)) launch.dying_node = dice.below(run.nodes.size());
  launch.death_time = dice.between(launch.start + 1, run.seconds - 2);
  const bool stops_early = !(is_live && goes_on) && dice.one_in(4);
  if (stops_early) launch.end = dice.between(launch.start, run.seconds - 2);

  Timeline timeline;
  // Accounting may run a little behind.
  const double known_until = run.start_time + launch.start - dice.between(0, 2);
  std::vector<Step> earlier = job.steps;
  std::erase_if(earlier, [&](const Step& step) { return !step.end_time || *step.end_time > known_until; });
  timeline.set_earlier_steps(std::move(earlier));
  const bool pauses = launch.end - launch.start > 30 && dice.one_in(5);
  if (pauses) {
    Launch first = launch;
    first.end = dice.between(launch.start, launch.end - 10);
    first.says_goodbye = dice.one_in(2);
    run_launch(at, first, interval, cache_bytes, timeline);
    launch.start = dice.between(first.end + 2, launch.end - 3);
  }
  run_launch(at, launch, interval, cache_bytes, timeline);

  const bool saw_all = launch.start == 0 && !stops_early && !launch.unreached_node && !launch.dying_node &&
                       (goes_on || launch.says_goodbye);
  at.sight.has_exact_cpu = at.sight.has_exact_cpu || saw_all;
  at.sight.has_exact_gpu = at.sight.has_exact_gpu || (saw_all && interval == 1);
  // A last sample's gauges do not count, so only the kernel's mark has the last second.
  at.sight.has_exact_memory =
      at.sight.has_exact_memory || (saw_all && interval == 1 && at.cluster.has_cgroups && cache_bytes == 0);
  at.sight.longest_interval = std::max(at.sight.longest_interval, interval);
  return timeline;
}

std::vector<DaemonReport> daemon_reports(const Observation& at, const Job& job) {
  std::vector<DaemonReport> reports;
  const bool has_hooks = at.dice.one_in(2);
  const double cache_bytes = invent_cache(at);
  bool saw_all = job.has_ended();
  for (size_t index = 0; job.has_ended() && index < at.run.nodes.size(); ++index) {
    const TrueNode& node = at.run.nodes[index];
    const auto is_there = [&](int time) {
      return time < node.held_until && (has_hooks || at.cluster.keeps_cgroups || node.works_at(time));
    };
    for (int start = 0, end = 0; start < node.held_until; start = end + 1) {
      for (end = start; is_there(end);) ++end;
      if (end == start) continue;
      const bool was_down = at.dice.one_in(10);
      const bool crashes = end == at.run.seconds && at.run.state == "NODE_FAIL" && index == 0;
      saw_all = saw_all && !was_down && !crashes;
      if (!was_down)
        reports.push_back(report_on_stay(at, index, start, end,
                                         crashes ? at.dice.between(start, end - 2) : end, cache_bytes));
    }
  }
  at.sight.has_exact_cpu = at.sight.has_exact_cpu || saw_all;
  if (!reports.empty()) at.sight.longest_interval = std::max(at.sight.longest_interval, 10);
  return reports;
}

}  // namespace jobperf::simulation
