#include "analysis/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/runs.hpp"
#include "analysis/seen_memory.hpp"
#include "analysis/workload_name.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

constexpr double least_efficiency_percent = 70;
constexpr double noticeably = 1.05;

bool can_be_timed(const Report& run) {
  return got_to_its_end(run) && run.job.attempt == 1 && run.used.walltime_seconds.value_or(0) > 0;
}

std::string busiest_program(const Report& run) {
  const auto busiest = std::ranges::max_element(run.programs, {}, &Program::cpu_seconds);
  const bool did_most =
      busiest != run.programs.end() && busiest->cpu_seconds() > run.used.cpu().estimate.value_or(0) / 2;
  return did_most ? busiest->name : "";
}

class Comparer {
 public:
  explicit Comparer(const std::vector<Report>& reports) {
    std::set<double> gpus;
    for (const auto& report : reports) {
      result_.runs.push_back({&report});
      if (can_be_timed(report)) timed_.push_back(&report);
      if (can_be_timed(report)) gpus.insert(report.gpus.value_or(0));
    }
    result_.counts_gpus = gpus.size() > 1 && !gpus.contains(0);
    pays_for_gpus_ = !gpus.empty() && !gpus.contains(0);
    mixes_hardware_ = gpus.size() > 1 && gpus.contains(0);
    std::ranges::stable_sort(timed_, {}, [&](const Report* run) {
      return std::pair(run->gpus.value_or(0), size_of(*run).value_or(0));
    });
  }

  Comparison finish() {
    if (!timed_.empty()) result_.baseline = timed_.front();
    for (auto& run : result_.runs) rate(run);
    if (timed_.size() < 2) {
      result_.conclusion = "No size can be chosen: that takes two runs which have completed.";
      return std::move(result_);
    }
    for (const Report* run : timed_) add_doubts(*run);
    conclude();
    constexpr double exact_enough_seconds = 20;
    if (std::ranges::any_of(
            timed_, [](const Report* run) { return *run->used.walltime_seconds < exact_enough_seconds; }))
      result_.remarks.emplace_back(
          "The scheduler counts whole seconds and the start-up, so such short runs compare only roughly.");
    return std::move(result_);
  }

 private:
  Figure size_of(const Report& run) const { return result_.counts_gpus ? run.gpus : run.job.requested.cores; }
  Figure cost_of(const Report& run) const {
    return pays_for_gpus_ ? run.held.gpu_seconds : run.held.core_seconds;
  }
  std::string size_text(const Report& run) const {
    return counted(size_of(run).value_or(0), result_.counts_gpus ? "GPU" : "core");
  }
  const ComparedRun& rated(const Report* run) const {
    return *std::ranges::find(result_.runs, run, &ComparedRun::report);
  }

  void rate(ComparedRun& run) {
    const Report& own = *run.report;
    if (!can_be_timed(own)) {
      std::string why = own.job.attempt > 1 ? "it was requeued, and may have gone on from a checkpoint"
                                            : "it took no time, or lost a process for lack of memory";
      if (own.job.state != "COMPLETED") why = "it is " + own.job.state + ", not COMPLETED";
      run.speed_up = run.parallel_efficiency_percent = run.relative_cost = Absent{why};
      result_.remarks.push_back(fmt::format("Job {} has no speed-up: {}.", own.job.id, why));
      return;
    }
    const Report& base = *result_.baseline;
    run.speed_up = ratio(base.used.walltime_seconds, own.used.walltime_seconds);
    run.relative_cost =
        mixes_hardware_ ? Absent{"only some of the runs had GPUs"} : ratio(cost_of(own), cost_of(base));
    run.parallel_efficiency_percent =
        mixes_hardware_ ? run.relative_cost : percent(run.speed_up, ratio(size_of(own), size_of(base)));
  }

  // More cores may add waiting and a copy of the data each, but they take neither work nor data away.
  void add_doubts(const Report& run) {
    const Report& base = *result_.baseline;
    const auto doubt = [&](const std::string& own, const std::string& other) {
      result_.doubts.push_back(fmt::format("Job {} {}, and job {} {}.", run.job.id, own, base.job.id, other));
    };
    const double growth = std::max(1.0, ratio(size_of(run), size_of(base)).value_or(1));
    const auto differ = [&](const Total& own, const Total& other, double factor, double least) {
      if (!own.estimate || !other.estimate || !own.is_whole() || !other.is_whole()) return false;
      return (*own.estimate * factor) + least < *other.estimate ||
             *own.estimate > (*other.estimate * factor * growth) + least;
    };
    if (const auto own = busiest_program(run), other = busiest_program(base);
        own != other && !own.empty() && !other.empty())
      doubt("mostly ran " + own, other);
    if (workload_of(run.job).name != workload_of(base.job).name && run.job.name != base.job.name)
      doubt("is named " + run.job.name, base.job.name);
    constexpr double least_cpu_seconds = 5;
    const bool works_on_gpus = run.gpus.value_or(0) > 0 || base.gpus.value_or(0) > 0;
    if (!works_on_gpus && differ(run.used.cpu(), base.used.cpu(), 1.5, least_cpu_seconds))
      doubt("used " + format_duration(*run.used.cpu().estimate) + " of CPU time",
            format_duration(*base.used.cpu().estimate));
    // Polls that miss the peak miss the I/O too.
    if (seen_memory(run).basis == MemoryBasis::kept || seen_memory(base).basis == MemoryBasis::kept) return;
    if (differ(run.used.memory_peak(), base.used.memory_peak(), 2, 256 * mib))
      doubt("needed " + format_bytes(*run.used.memory_peak().estimate) + " of memory",
            format_bytes(*base.used.memory_peak().estimate));
    if (differ(run.used[Metric::read], base.used[Metric::read], 2, gib))
      doubt("read " + format_bytes(*run.used[Metric::read].estimate),
            format_bytes(*base.used[Metric::read].estimate));
  }

  std::string against_baseline(const Report& run) const {
    const ComparedRun& own = rated(&run);
    const std::string cost =
        own.relative_cost ? fmt::format(", at {:.1f} times the cost", *own.relative_cost) : "";
    if (*own.speed_up * noticeably < 1)
      return fmt::format("took {:.1f} times as long{}", 1 / *own.speed_up, cost);
    return *own.speed_up < noticeably ? "was no faster" + cost
                                      : fmt::format("was {:.1f} times as fast{}", *own.speed_up, cost);
  }

  void conclude() {
    const Report& base = *result_.baseline;
    const auto seconds = [](const Report* run) { return *run->used.walltime_seconds; };
    const Report* fastest_other = *std::ranges::min_element(timed_.begin() + 1, timed_.end(), {}, seconds);
    const bool has_sizes =
        !mixes_hardware_ && size_of(base) && size_of(*timed_.back()).value_or(0) > *size_of(base);
    if (!has_sizes) {
      result_.conclusion = fmt::format(
          "{} Job {} {}, compared with job {}.",
          mixes_hardware_ ? "Only some of the runs had GPUs, so the cost depends on your site's prices."
                          : "The runs are of one size, so there is none to choose.",
          fastest_other->job.id, against_baseline(*fastest_other), base.job.id);
      return;
    }
    const Report* choice = &base;
    for (const Report* run : timed_) {
      if (size_of(*run).value_or(0) > *size_of(base) && seconds(run) * noticeably <= seconds(choice) &&
          percent(1, rated(run).relative_cost).value_or(0) >= least_efficiency_percent)
        choice = run;
    }
    result_.choice = choice;
    std::string text =
        fmt::format("{} {}.", result_.doubts.empty() ? "Choose" : "If they did the same work, choose",
                    size_text(*choice));
    if (choice != &base)
      text += fmt::format(" Compared with {}, that run {}.", size_text(base), against_baseline(*choice));
    const auto larger = std::ranges::find_if(
        timed_, [&](const Report* run) { return size_of(*run).value_or(0) > *size_of(*choice); });
    if (larger != timed_.end()) {
      text += fmt::format(" The run on {} {}.", size_text(**larger), against_baseline(**larger));
    } else {
      text += " It is the largest that you tried, so more may pay too.";
    }
    result_.conclusion = std::move(text);
  }

  Comparison result_;
  std::vector<const Report*> timed_;  // the smallest first
  bool pays_for_gpus_ = false;
  bool mixes_hardware_ = false;  // some had GPUs and some none, so their costs are of different kinds
};

}  // namespace

Comparison compare(const std::vector<Report>& reports) {
  return Comparer(reports).finish();
}

}  // namespace jobperf
