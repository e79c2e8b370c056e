#include "simulation/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "analysis/findings.hpp"
#include "analysis/notes.hpp"
#include "analysis/reconcile.hpp"
#include "model/units.hpp"
#include "simulation/observers.hpp"
#include "sources/jobperfd.hpp"
#include "view/json.hpp"

namespace jobperf::simulation {
namespace {

constexpr double rounding = 1e-6;

struct Truth {
  const char* name;
  const Total& (*total)(const Report&);
  double value;
};

std::vector<Truth> truths_of(const TrueRun& run) {
  std::vector<Truth> truths{
      {"CPU time", [](const Report& report) -> const Total& { return report.used.cpu(); },
       run.total(&Use::cores)},
      {"memory", [](const Report& report) -> const Total& { return report.used.memory_peak(); },
       run.peak(&Use::memory_bytes)},
      {"bytes read", [](const Report& report) -> const Total& { return report.used[Metric::read]; },
       run.total(&Use::read_bytes)}};
  if (!run.has_gpus) return truths;
  double gpu_bytes = 0;
  for (size_t node = 0; node < run.nodes.size(); ++node)
    gpu_bytes += run.peak(&Use::gpu_percent, node) * gib / 2;
  truths.insert(
      truths.end(),
      {{"GPU use",
        [](const Report& report) -> const Total& { return report.used.gpus.utilization_mean_percent; },
        run.total(&Use::gpu_percent) / run.node_seconds()},
       {"GPU memory", [](const Report& report) -> const Total& { return report.used.gpus.memory_peak_bytes; },
        gpu_bytes},
       {"GPU energy", [](const Report& report) -> const Total& { return report.used.gpus.energy_joules; },
        run.total(&Use::gpu_percent)}});
  return truths;
}

// Holds the reports on one attempt against its truth.
class Checker {
 public:
  Checker(const TrueRun& run, const Sight& sight, std::vector<std::string>& broken)
      : run_(&run), sight_(&sight), truths_(truths_of(run)), broken_(&broken) {}

  void check_bounds(const Report& report) {
    for (const auto& [name, total_of, truth] : truths_) {
      const Total& total = total_of(report);
      const double upper = total.upper.value_or(INFINITY) + rounding;
      expect(total.lower <= truth + rounding && truth <= upper, name, "lies outside its bounds", total,
             truth);
      expect(!total.estimate || (total.lower <= *total.estimate + rounding && *total.estimate <= upper), name,
             "has an estimate outside its bounds", total, truth);
      expect(!total.estimate || !total.origin.empty(), name, "has no origin", total, truth);
      expect(total.estimate || !total.estimate.given_reason().empty(), name, "is unknown without a reason",
             total, truth);
    }
    for (const auto& node : report.nodes) {
      const auto own = std::ranges::find(run_->nodes, node.allocation.name, &TrueNode::name);
      const double truth = run_->peak(&Use::memory_bytes, static_cast<size_t>(own - run_->nodes.begin()));
      const Total total{.estimate = node.values[Metric::memory_peak],
                        .upper = node.values[Metric::memory_peak_upper]};
      expect(truth <= total.upper.value_or(truth), own->name, "held more than its upper bound", total, truth);
    }
  }

  void check_growth(const Report& before, const Report& after) {
    for (const auto& [name, total_of, truth] : truths_) {
      const Total& was = total_of(before);
      const Total& is = total_of(after);
      expect(is.lower >= was.lower - rounding &&
                 is.upper.value_or(INFINITY) <= was.upper.value_or(INFINITY) + rounding,
             name, "has wider bounds with more evidence", is, truth);
      expect(is.estimate || !was.estimate, name, "is lost with more evidence", is, truth);
    }
  }

  void check_estimates(const Report& report) {
    const auto is_close = [&](size_t figure, double slack) {
      const auto& [name, total_of, truth] = truths_[figure];
      const Total& total = total_of(report);
      expect(truth < 0.05 || (total.estimate && std::abs(*total.estimate - truth) <= (truth * 0.05) + slack),
             name, "is off though it was seen exactly", total, truth);
    };
    if (sight_->has_exact_cpu) is_close(0, 0);
    if (sight_->has_exact_memory) is_close(1, 0);
    // Readings are joined by straight lines, which shifts them by half a second.
    if (sight_->has_exact_gpu && run_->has_gpus) is_close(3, 100.0 / 10);
  }

  void check_coverage(const Report& report) {
    check_share(0, report, sight_->cpu, true);
    check_share(1, report, sight_->memory, true);
    if (run_->has_gpus) check_share(3, report, sight_->gpu, false);
    for (const size_t figure : {0U, 1U}) {
      const auto& [name, total_of, truth] = truths_[figure];
      const Total& total = total_of(report);
      const bool is_said = report.used.incomplete && !total.unseen.empty() &&
                           std::ranges::any_of(report.notes, is_note_on_coverage);
      expect(!total.estimate || total.is_whole() || is_said, name,
             "is a part, and the report does not say which", total, truth);
      expect(total.estimate.value_or(1) > 0 || total.is_whole(), name, "is a zero that nobody saw", total,
             truth);
    }
  }

  void fail(const std::string& sentence) { broken_->push_back(sentence); }

 private:
  // A sample stands for the time until the next, but for an ended job's CPU time. Starting and ending take a
  // few seconds.
  void check_share(size_t figure, const Report& report, const Sight::Seconds& seen, bool only_work) {
    const auto& [name, total_of, truth] = truths_[figure];
    double unseen = 0;
    for (size_t index = 0; index < seen.size(); ++index) {
      const TrueNode& node = run_->nodes[index];
      double own = 0;
      for (int time = 0; time < node.held_until; ++time) {
        const bool counts = !only_work || node.at(time).cores > 0.01;
        own += counts && !seen[index][static_cast<size_t>(time)] ? 1 : 0;
      }
      const bool saw_nothing = std::ranges::count(seen[index], true) == 0;
      const double allowance =
          saw_nothing ? 0 : 6 + (figure == 0 && run_->state != "RUNNING" ? 0 : sight_->longest_interval);
      unseen += std::max(0.0, own - allowance - (node.held_until * 0.01));
    }
    const Total& total = total_of(report);
    expect(!total.estimate || total.coverage <= 1 - (unseen / run_->node_seconds()) + rounding, name,
           "claims more of the run than was seen", total, truth);
  }

  void expect(bool holds, std::string_view name, const char* otherwise, const Total& total, double truth) {
    if (holds) return;
    fail(fmt::format("{} {}: {:g} by {} in [{:g}, {:g}], covering {:.3f}; the truth is {:g}", name, otherwise,
                     total.estimate.value_or(NAN), total.origin, total.lower, total.upper.value_or(INFINITY),
                     total.coverage, truth));
  }

  const TrueRun* run_;
  const Sight* sight_;
  std::vector<Truth> truths_;
  std::vector<std::string>* broken_;
};

void shuffle(std::vector<Evidence>& evidence, Dice& dice) {
  for (size_t count = evidence.size(); count > 1; --count)
    std::swap(evidence[count - 1], evidence[dice.below(count)]);
}

// Returns the report from all the evidence.
Report check_attempt(const Subject& subject, std::vector<Evidence> evidence, Dice& dice, Checker& checker) {
  const auto report_from = [&](const std::vector<Evidence>& some) {
    Report report = reconcile(subject.job, subject.spans, some, subject.now);
    add_notes(report);
    add_findings(report, {.min_runtime_seconds = 30});
    return report;
  };
  shuffle(evidence, dice);
  std::vector<Evidence> so_far;
  Report report = report_from(so_far);
  for (const auto& one : evidence) {
    so_far.push_back(one);
    Report next = report_from(so_far);
    checker.check_bounds(next);
    checker.check_growth(report, next);
    report = std::move(next);
  }
  checker.check_estimates(report);
  checker.check_coverage(report);
  std::ranges::reverse(evidence);
  if (view::json_report(report_from(evidence), view::JsonLayout::one_line) !=
      view::json_report(report, view::JsonLayout::one_line))
    checker.fail("the order of the evidence changes the report");
  return report;
}

void count(const Report& report, const Sight& sight, size_t sources, Counts& counts) {
  const Total& peak = report.used.memory_peak();
  ++counts.attempts;
  counts.resized += report.job.earlier_sizes.empty() ? 0 : 1;
  counts.with_several_sources += sources > 2 ? 1 : 0;
  counts.exact_cpu += sight.has_exact_cpu ? 1 : 0;
  counts.exact_memory += sight.has_exact_memory ? 1 : 0;
  counts.tight_memory_bounds += peak.upper && !peak.upper_basis.limit ? 1 : 0;
  counts.partial += peak.estimate && peak.is_partial() ? 1 : 0;
  counts.unknown += peak.estimate ? 0 : 1;
}

}  // namespace

std::vector<std::string> broken_promises(std::uint32_t seed, Counts& counts) {
  constexpr std::array intervals{1, 1, 2, 10, 30};
  Dice dice(seed);
  const Cluster cluster = invent_cluster(dice);
  const std::vector<TrueRun> runs = invent_job(dice);
  const bool has_daemon = dice.one_in(2);
  const int live_interval = intervals.at(dice.below(intervals.size()));
  const double now =
      runs.back().start_time + runs.back().seconds + (runs.back().state == "RUNNING" ? 0 : 600);

  // The sources hold all attempts at once, and must tell them apart.
  sources::Context context{.live_interval_seconds = static_cast<double>(live_interval)};
  std::vector<Recording> recordings;
  std::vector<DaemonReport> reports;
  std::vector<Sight> sights(runs.begin(), runs.end());
  std::vector<Job> jobs;
  for (size_t index = 0; index < runs.size(); ++index) {
    const Observation at{dice, cluster, runs[index], sights[index]};
    const Job& job = jobs.emplace_back(scheduled_job(at, static_cast<int>(index) + 1));
    if (dice.one_in(job.is_running() ? 1 : 3))
      context.live[job.key()] = sampled_timeline(at, job, live_interval, true);
    if (dice.one_in(2)) {
      const int interval = intervals.at(dice.below(intervals.size()));
      recordings.push_back({.job = job,
                            .timeline = sampled_timeline(at, job, interval, false),
                            .interval_seconds = static_cast<double>(interval)});
    }
    if (has_daemon) std::ranges::move(daemon_reports(at, job), std::back_inserter(reports));
  }
  context.recordings = Recordings(std::move(recordings));
  Job latest = jobs.back();
  latest.earlier_attempts = {jobs.begin(), jobs.end() - 1};

  std::vector<std::string> broken;
  const Gather gather = sources::gather_from(context);
  for (size_t index = 0; index < runs.size(); ++index) {
    const RunSpans spans(jobs[index], now);
    const Subject subject{jobs[index], latest, spans, now};
    std::vector<Evidence> evidence = gather(subject);
    if (auto daemons = sources::daemon_evidence(reports, subject); daemons && subject.job.has_ended())
      evidence.push_back(std::move(*daemons));
    Checker checker(runs[index], sights[index], broken);
    count(check_attempt(subject, evidence, dice, checker), sights[index], evidence.size(), counts);
  }
  for (auto& sentence : broken) sentence = fmt::format("seed {}: {}", seed, sentence);
  return broken;
}

}  // namespace jobperf::simulation
