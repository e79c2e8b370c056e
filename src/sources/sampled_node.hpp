#pragma once

#include <string>
#include <string_view>

#include "sources/forgotten_steps.hpp"
#include "sources/timeline_evidence.hpp"

namespace jobperf::sources {

// One node's samples, and which part of the run they can vouch for. The node must have a sample.
class SampledNode {
 public:
  SampledNode(const Sampled& sampled, const Subject& subject, const ForgottenSteps& forgotten,
              const NodeEvidence& row);

  // Whether the node may have lost what the steps before the first sample used.
  bool forgets(MeasuredBy by) const;
  bool forgets_cpu() const;
  const ForgottenSteps::Share& share() const { return *share_; }

  Total counter(Metric metric) const;
  // The node's own estimate, without what accounting fills in.
  double own_peak_bytes() const;
  void add_memory_peak(NodeEvidence& evidence) const;
  // A total without figures, for what only the samples themselves show, such as a GPU's use.
  Total sampled_part() const;

 private:
  bool lists_ended_steps() const;
  bool keeps_only_memory() const;
  bool has_lasting_step() const;
  double reach_time() const;
  double last_sample_seconds() const;
  bool idles_after_last_sample() const;
  bool outlasts_pauses() const;
  Unseen unseen(double head_seconds, double tail_seconds) const;
  Total coverage(MeasuredBy by, const Unseen& forgotten, double tail_seconds) const;
  std::string why_unbounded() const;
  double surely_held_bytes() const;
  // Older versions took only samples, and stored the plain high-water mark as the upper bound.
  bool has_glanced() const { return node_->series[Metric::memory_peak_lower].latest().has_value(); }

  const Sampled* sampled_;
  const Subject* subject_;
  std::string_view name_;
  const NodeTimeline* node_;
  const NodeSources* sources_;
  const ForgottenSteps::Share* share_;
  Span held_;
  double reach_time_ = 0;     // from when its counters and marks hold
  double last_time_ = 0;      // and until when
  double pause_seconds_ = 0;  // between two samplers
  bool has_last_moment_ = false;
  Unseen strictly_unseen_;
  // What counters cover, which is alike for all that are read in the same way.
  Total io_coverage_;
  Total cpu_coverage_;
};

// Whether a running job has gone on for so long since that sample that a mean over all its time would be
// wrong.
inline bool lags_behind(const Job& job, double sample_time, const RunSpans& spans) {
  constexpr double moment_seconds = 3;
  return job.is_running() && sample_time + moment_seconds < spans.whole().end;
}

}  // namespace jobperf::sources
