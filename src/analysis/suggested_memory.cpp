#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "analysis/runs.hpp"
#include "analysis/seen_memory.hpp"
#include "analysis/suggestion.hpp"
#include "analysis/workload.hpp"
#include "model/steps.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

constexpr const char* how_to_measure = "To measure it, start the job with 'jobperf submit'";

// Runs that lie close together need little room above the highest, and a long tail needs much. Few runs may
// lie close by chance, so the least margin falls from 20 % at ten of them to 2 %. docs/workloads.md has the
// trial.
double margin_over(const std::vector<double>& bounded_peaks) {
  constexpr double tail_lengths = 1.5;
  const RunSpread spread = spread_of_values(bounded_peaks);
  const double tail = 1 - ratio(spread.ninetieth_percentile, spread.highest).value_or(0);
  const double fewness = many_runs / std::max(1.0, static_cast<double>(bounded_peaks.size()));
  return 1 + std::max({tail * tail_lengths, 0.2 * fewness * fewness, 0.02});
}

// Gathers what each attempt wants on each of its nodes, and then decides.
class MemorySizer {
 public:
  MemorySizer(const std::vector<const Report*>& runs, const Thresholds& limits, JavaHeap heap,
              Suggestion& suggestion)
      : runs_(&runs),
        limits_(&limits),
        heap_(heap),
        suggestion_(&suggestion),
        latest_(&latest_run(runs)),
        had_(mean_node_memory(latest_->job)),
        completed_(std::ranges::count_if(runs, [](const Report* run) { return got_to_its_end(*run); })) {
    if (completed_ >= many_runs) survey();
  }

  void size() {
    for (const Report* run : with_earlier_attempts(*runs_)) {
      if (lacked_memory(*run) && !mean_node_memory(run->job)) {
        return keep_memory(
            "the job ran short of it without having named an amount. Ask for well above its peak",
            *suggestion_);
      }
      if (has_room_for_its_killed_step(*run)) {
        step_limit_bytes_.raise_to(exceeded_step_memory(*run));
      } else if (lacked_memory(*run)) {
        add_shortage(*run);
      }
      if (!was_killed_for_memory(*run)) add_attempt(*run);
    }
    if (!grows()) {
      if (const std::string why = why_it_stays(); !why.empty()) return keep_memory(why, *suggestion_);
    }
    if (!set_ceiling()) return;
    Need& need = suggestion_->need;
    need.memory_is_lower_bound = shortage_factor_ >= 1;
    need.rounds_finely = completed_ >= many_runs && basis_ == MemoryBasis::bounded;
    suggestion_->memory_basis = is_set_by_shortage() ? MemoryBasis::estimated : basis_;
    suggestion_->memory_reason =
        fmt::format("The memory request is {}: {}.", name_of(suggestion_->memory_basis), reason());
    remark_on_room();
    if (overlooks_blind_runs_)
      suggestion_->remarks.push_back(fmt::format(
          "The memory of {} of the {} completed runs was not seen, and is taken to be like the others'.",
          blind_runs_, completed_));
  }

 private:
  double factor() const { return suggestion_->need.memory_factor.value_or(0); }
  bool grows() const { return factor() > 1 && (is_close_ || shortage_factor_ > 1); }
  bool is_set_by_shortage() const { return shortage_factor_ > 0 && shortage_factor_ >= factor(); }

  void survey() {
    constexpr long runs_for_each_blind_one = 10;
    std::vector<double> peaks;
    for (const Report* run : *runs_) {
      if (!got_to_its_end(*run)) continue;
      const SeenMemory seen = seen_memory(*run);
      if (seen.basis == MemoryBasis::kept) ++blind_runs_;
      if (seen.basis == MemoryBasis::bounded)
        peaks.push_back(std::ranges::max(seen.nodes, {}, &NodePeak::bytes).bytes);
    }
    margin_of_many_bounds_ = margin_over(peaks);
    overlooks_blind_runs_ = blind_runs_ > 0 && blind_runs_ * runs_for_each_blind_one <= completed_;
  }

  // More runs make a bound more telling, but not a poll: what it cannot see, it misses every time.
  double margin(MemoryBasis basis) const {
    if (completed_ < many_runs) return limits_->memory_margin;
    if (limits_->memory_margin_many_runs > 0) return limits_->memory_margin_many_runs;
    return basis == MemoryBasis::bounded && !overlooks_blind_runs_
               ? std::min(margin_of_many_bounds_, limits_->memory_margin)
               : limits_->memory_margin;
  }

  double wanted_bytes(const NodePeak& node, MemoryBasis basis) const {
    constexpr double most_above_a_ceiling = 1.1;
    const double least_spare_bytes =
        basis == MemoryBasis::bounded && !overlooks_blind_runs_ ? 256 * mib : gib;
    return std::max({node.bytes * margin(basis), node.bytes + least_spare_bytes,
                     node.ceiling_bytes * std::min(margin(basis), most_above_a_ceiling)});
  }

  // An amount on one of a run's nodes, as a factor of what such a node has in the latest request.
  double factor_of(double bytes, const Figure& allocated, const Report& run) const {
    const double unevenness = ratio(allocated, mean_node_memory(run.job)).value_or(1);
    return ratio(ratio(bytes, unevenness), had_).value_or(0);
  }

  void want(double bytes, double factor, bool is_exact) {
    Need& need = suggestion_->need;
    if (bytes >= need.node_memory_bytes.value_or(0)) need.memory_is_exact = is_exact;
    need.node_memory_bytes = std::max(need.node_memory_bytes.value_or(0), bytes);
    if (had_) need.memory_factor = std::max(need.memory_factor.value_or(0), factor);
  }

  void add_shortage(const Report& run) {
    const double had = *mean_node_memory(run.job);
    const double worked = what_last_worked(*runs_, run, mean_node_memory).value_or(0);
    const double mean = std::max(2 * had, worked);
    Figure fullest = had;
    for (const auto& node : run.job.nodes) fullest.raise_to(node.memory_bytes);
    const double factor = mean / had_.value_or(mean);
    want(*fullest * mean / had, factor, true);
    if (factor >= shortage_factor_) goes_back_ = worked >= 2 * had;
    shortage_factor_ = std::max(shortage_factor_, factor);
  }

  void add_attempt(const Report& run) {
    const SeenMemory seen = seen_memory(run);
    // A task that has only just begun need not hold up advice that rests on the others.
    const bool is_overlooked = overlooks_blind_runs_ && got_to_its_end(run);
    if (seen.basis == MemoryBasis::kept && !is_overlooked &&
        (run.job.has_ended() ? !blind_has_ended_ : blind_ == nullptr)) {
      blind_ = &run;
      blind_has_ended_ = run.job.has_ended();
      why_blind_ = seen.why_blind;
    }
    if (seen.basis != MemoryBasis::kept && shows_its_needs(run, *limits_)) has_sighted_run_ = true;
    if (has_finding(run, Rule::memory_growth) && !got_to_its_end(run)) was_growing_ = true;
    if (seen.basis != MemoryBasis::bounded) basis_ = MemoryBasis::estimated;
    is_polled_ = is_polled_ || seen.is_polled;
    is_running_ = is_running_ || !run.job.has_ended();
    for (const auto& node : seen.nodes) add_node(run, seen, node);
    if (!seen.nodes.empty()) add_hidden_need(run, seen);
  }

  // It keeps the request from falling, but never raises it: the job did well with what it had.
  void add_hidden_need(const Report& run, const SeenMemory& seen) {
    const NodePeak& node = *std::ranges::max_element(seen.nodes, {}, &NodePeak::bytes);
    HiddenNeed hidden = hidden_need(run, node.bytes, heap_);
    const double bytes = std::min(hidden.node_bytes, node.allocated_bytes.value_or(hidden.node_bytes));
    if (bytes > suggestion_->need.node_memory_bytes.value_or(0)) {
      const bool takes_all = bytes < hidden.node_bytes;
      lacks_room_ = lacks_room_ || takes_all;
      want(bytes, factor_of(bytes, node.allocated_bytes, run), takes_all);
      add_narrow_steps(run, seen, bytes);
      hidden_ = {bytes, std::move(hidden.why)};
    }
    for (const auto& one : run.nodes)
      cached_read_bytes_ = std::max(cached_read_bytes_, cached_read_bytes(one));
  }

  bool is_set_by_hidden_need() const {
    return hidden_.node_bytes > 0 && hidden_.node_bytes >= suggestion_->need.node_memory_bytes.value_or(0);
  }

  void remark_on_room() {
    const double bytes = suggestion_->need.node_memory_bytes.value_or(0);
    if (is_set_by_hidden_need()) {
      suggestion_->remarks.push_back("It is well above the peak because " + hidden_.why + ".");
    } else if (factor() < 1 && cached_read_bytes_ > bytes &&
               seconds_on_slow_storage(cached_read_bytes_) > latest_->used.walltime_seconds.value_or(0)) {
      suggestion_->remarks.push_back(fmt::format(
          "The job read {} that did not come from storage. If that was files in page cache, it may be slower "
          "with less memory.",
          format_bytes(cached_read_bytes_)));
    }
  }

  void add_node(const Report& run, const SeenMemory& seen, const NodePeak& node) {
    double bytes = wanted_bytes(node, seen.basis);
    const double own = node.allocated_bytes.value_or(std::numeric_limits<double>::infinity());
    const double percent = factor_of(node.bytes - node.mapped_bytes, node.allocated_bytes, run) * 100;
    const bool is_close = percent >= std::min(limits_->memory_note_percent, limits_->memory_limit_percent);
    // Cache fills whatever there is, and is no reason to ask for more unless the job thrashed.
    const bool has_only_files_to_add = node.mapped_bytes > 0 && !is_close && !lacked_memory(run);
    const bool is_filled_by_cache = (seen.may_be_cache || has_only_files_to_add) && bytes > own;
    if (is_filled_by_cache) {
      bytes = own;
      lacks_room_ = true;
    } else if (is_close) {
      is_close_ = true;
    }
    want(bytes, factor_of(bytes, node.allocated_bytes, run), is_filled_by_cache);
    peak_bytes_ = std::max(peak_bytes_, node.bytes);
    ceiling_bytes_ = std::max({ceiling_bytes_, node.ceiling_bytes, node.bytes});
    add_narrow_steps(run, seen, bytes);
  }

  // Under an amount for each core, a step gets only that of its own cores. Any one step may have held a peak
  // that polls missed.
  void add_narrow_steps(const Report& run, const SeenMemory& seen, double node_bytes) {
    const Job& job = run.job;
    if (&run == steps_of_ && node_bytes <= steps_node_bytes_) return;
    steps_of_ = &run;
    steps_node_bytes_ = node_bytes;
    const double node_cores = ratio(job.requested.cores, job.requested.nodes).value_or(0);
    double& most = suggestion_->need.step_core_memory_bytes;
    for (const auto& step : job.steps) {
      const double cores = ratio(step.cores, step.node_count()).value_or(node_cores);
      if (step.spans_job || cores >= node_cores || cores <= 0 || !may_have_worked(step, job)) continue;
      const bool is_known =
          seen.is_polled && step.memory_peak_bytes && !spans_few_polls(step.seconds().value_or(0), run);
      const double bytes = is_known ? wanted_bytes({*busiest_node_share(step)}, seen.basis) : node_bytes;
      most = std::max(most, bytes / cores);
    }
  }

  std::string name_of_blind_run() const {
    const Job& job = blind_->job;
    const bool is_earlier = std::ranges::count(*runs_, blind_) == 0;
    const std::string attempt = is_earlier ? fmt::format("attempt {}", job.attempt) : "";
    if (runs_->size() == 1) return is_earlier ? "in " + attempt + ", " : "";
    return fmt::format("in {}{}job {}, ", attempt, is_earlier ? " of " : "", job.id);
  }

  // Empty if it may be lowered.
  std::string why_it_stays() const {
    if (shortage_factor_ >= 1) return "";
    if (step_limit_bytes_) {
      return fmt::format("it was a step's own limit of {} that was too low. Raise the --mem of its srun",
                         format_bytes(*step_limit_bytes_));
    }
    if (std::ranges::any_of(*runs_, [](const Report* run) { return may_hide_a_kill(*run); }))
      return std::string("the job reached its limit, where a process may have been killed. ") +
             how_to_measure;
    if (holds_whole_nodes(*latest_) && !suggestion_->need.cores)
      return "the job holds whole nodes, so nobody else could use it";
    if (blind_ != nullptr && (blind_has_ended_ || !has_sighted_run_)) {
      const bool was_recorded = (blind_->recording && !blind_->recording->is_the_sites) || !blind_has_ended_;
      return name_of_blind_run() + why_blind_ + (was_recorded ? "" : std::string(". ") + how_to_measure);
    }
    if (!has_sighted_run_) return "no run has got far enough to show what it needs";
    if (was_growing_) return "its use was still growing";
    if (factor() < 1 || (factor() == 1 && !lacks_room_)) return "";
    if (is_set_by_hidden_need()) return hidden_.why;
    if (are_far_apart(peak_bytes_, ceiling_bytes_)) {
      return fmt::format("the peak may have been as high as {}, which leaves nothing to save",
                         format_bytes(ceiling_bytes_));
    }
    if (basis_ == MemoryBasis::bounded) return "less would leave too little room above the peak";
    return fmt::format("the peak of {} is an estimate, and less would leave too little room above it",
                       format_bytes(peak_bytes_));
  }

  // False if nothing is left of a request for more.
  bool set_ceiling() {
    Need& need = suggestion_->need;
    // Rounding must not raise what is being lowered.
    if (had_ && factor() <= 1) need.most_memory_factor = 1 / factor();
    const auto& partition = latest_->partition_limits;
    if (!partition || need.most_memory_factor) return true;
    Figure most = partition->most_node_memory_bytes;
    if (!most) most = ratio(partition->most_memory_bytes, latest_->job.requested.nodes);
    if (!most) return true;
    // The job has had its present amount, whatever the rules say.
    need.most_memory_factor = std::max(*most, had_.value_or(0)) / *need.node_memory_bytes;
    if (*need.most_memory_factor >= 1) return true;
    const auto limit =
        fmt::format("partition allows at most {} a node; more takes another partition, or more nodes",
                    format_bytes(*most));
    if (had_.value_or(0) >= *most) {
      keep_memory("the " + limit, *suggestion_);
      return false;
    }
    suggestion_->remarks.push_back("The " + limit + ".");
    if (*most < std::max(ceiling_bytes_, peak_bytes_ + (256 * mib))) basis_ = MemoryBasis::estimated;
    return true;
  }

  std::string reason() const {
    if (is_set_by_shortage()) {
      return goes_back_ ? "the job ran short after a cut, so it goes back to what last worked"
                        : "the job ran short, so its need is not known, and it may run short again";
    }
    const char* where = latest_->job.requested.nodes.value_or(1) > 1 ? " on its fullest node" : "";
    if (basis_ == MemoryBasis::bounded) {
      return fmt::format("{} measured from start to end, and needed at most {}{}",
                         runs_->size() > 1 ? "every run was" : "the job was", format_bytes(ceiling_bytes_),
                         where);
    }
    const auto peak = format_bytes(peak_bytes_) + where;
    if (is_running_) return fmt::format("the job has reached {} so far, and may yet need more", peak);
    if (!is_polled_) return fmt::format("the job reached {}, and no measured bound rules out more", peak);
    return fmt::format(
        "accounting saw {}, but it looks only now and then, and can miss a brief peak or shared memory. {}",
        peak, how_to_measure);
  }

  const std::vector<const Report*>* runs_;
  const Thresholds* limits_;
  JavaHeap heap_;
  Suggestion* suggestion_;
  const Report* latest_;
  Figure had_;  // by a node of the latest run
  long completed_;
  long blind_runs_ = 0;  // among many that completed
  bool overlooks_blind_runs_ = false;
  double margin_of_many_bounds_ = 1;

  MemoryBasis basis_ = MemoryBasis::bounded;
  double peak_bytes_ = 0;
  double ceiling_bytes_ = 0;
  double shortage_factor_ = 0;  // that a run which ran short calls for
  Figure step_limit_bytes_;     // at which a step was killed although the job had room
  HiddenNeed hidden_;
  double cached_read_bytes_ = 0;
  bool goes_back_ = false;
  bool is_close_ = false;    // some node's need is close to the latest request
  bool lacks_room_ = false;  // some run's own request is less than the margin calls for
  bool is_polled_ = false;
  bool is_running_ = false;
  bool was_growing_ = false;
  bool has_sighted_run_ = false;
  const Report* blind_ = nullptr;
  bool blind_has_ended_ = false;
  std::string why_blind_;
  const Report* steps_of_ = nullptr;  // a job may have thousands of both nodes and steps
  double steps_node_bytes_ = 0;
};

}  // namespace

void keep_memory(const std::string& why, Suggestion& suggestion) {
  Need& need = suggestion.need;
  need.node_memory_bytes = need.memory_factor = need.most_memory_factor = std::nullopt;
  suggestion.memory_basis = MemoryBasis::kept;
  suggestion.memory_reason = "The memory request is kept: " + why + ".";
}

void size_memory(const std::vector<const Report*>& runs, const Thresholds& limits, JavaHeap heap,
                 Suggestion& suggestion) {
  MemorySizer(runs, limits, heap, suggestion).size();
}

}  // namespace jobperf
