#pragma once

#include <string_view>
#include <vector>

#include "model/run_spans.hpp"
#include "model/timeline.hpp"

namespace jobperf::sources {

// A node may know nothing of the steps that ended before measuring began: their processes are gone, and Slurm
// removes the job's cgroup whenever no step runs there. This is what accounting can fill in for them.
class ForgottenSteps {
 public:
  // Accounting does not say which node used what, so a step is shared evenly among its nodes.
  struct Share {
    double cpu_seconds = 0;
    double read_bytes = 0;
    double written_bytes = 0;
    double memory_bytes = 0;
    double memory_upper_bytes = 0;
    bool has_work = false;
    std::vector<Span> spans;
    Unseen uncounted;  // accounting lacks their CPU time too
    Unseen unpolled;   // or their memory
  };

  // The arguments must outlive this.
  ForgottenSteps(const Timeline& timeline, const Job& job, const RunSpans& spans);

  const Share& share_of(std::string_view node) const { return shares_[by_node_.group_of(node)]; }
  bool any() const { return !steps_.empty(); }
  // Over all their nodes.
  double peak_bytes() const { return sweep_memory(steps_, step_peak).value_or(0); }

 private:
  StepList steps_;
  StepsByNode by_node_;
  std::vector<Share> shares_;
};

}  // namespace jobperf::sources
