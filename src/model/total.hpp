#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/figure.hpp"
#include "model/metric.hpp"
#include "model/sample.hpp"

namespace jobperf {

// What the upper bound of a memory peak rests on. That of several nodes may rest on several of these.
struct UpperBasis {
  bool kernel_marks = false;
  bool glances = false;
  bool limit = false;
};

// One figure over a whole run, of a job, a node or a GPU. The bounds are promises; the estimate is not.
struct Total {
  Figure estimate;
  double lower = 0;
  Figure upper;
  double coverage = 0;  // the share of the run that was seen, from 0 to 1
  std::string unseen;   // which part was not, and why
  std::string origin;   // the source of the estimate
  MeasuredBy measured_by = MeasuredBy::accounting;
  std::optional<double> until_time;  // where it stops short of the run's end

  // It may be too high: peaks are added that need not have come together, or a step is shared out evenly.
  bool is_pieced_together = false;

  // Only of a memory peak.
  std::string_view lower_basis;
  UpperBasis upper_basis;
  bool may_include_cache = false;

  bool is_whole() const { return estimate && coverage >= 1; }
  // Some of the run is known to be missing from it.
  bool is_partial() const { return coverage < 1 && (estimate || !unseen.empty()); }
};

// A total that nobody saw.
inline Total unknown_total(const Reason& reason) {
  return {.estimate = Absent{reason}, .upper = Absent{reason}};
}

// Counters add up over a run, and so does the memory peak in its way. The other metrics describe a moment.
constexpr bool has_total(const MetricInfo<Metric>& info) {
  return info.kind == MetricKind::counter || info.metric == Metric::memory_peak;
}

using Totals = std::map<Metric, Total>;

// Null if there is none.
inline const Total* find_total(const Totals& totals, Metric metric) {
  const auto found = totals.find(metric);
  return found == totals.end() ? nullptr : &found->second;
}

// How the totals of several nodes, GPUs or tasks make one.
enum class Combine : std::uint8_t {
  sum,
  peaks,  // a sum, but they need not have come together
  highest,
  mean,  // of percentages
};

inline Combine combine_of(Metric metric) {
  return metric == Metric::memory_peak ? Combine::peaks : Combine::sum;
}

class CombinedTotal {
 public:
  explicit CombinedTotal(Combine how) : how_(how) {}

  // The weight is the part's share of the run, in any unit. `node` is named where the part is not whole.
  void add(const Total& part, double weight, const std::string& node = "");
  Total result() const;

 private:
  void add_unseen(const std::string& what, const std::string& node);
  void add_estimate(const Total& part, double weight);
  void add_bounds(const Total& part, double weight);
  std::string describe_unseen() const;

  Combine how_;
  Total total_{.upper = 0, .measured_by = MeasuredBy::cgroup};
  size_t estimates_ = 0;
  double weight_ = 0;
  double estimated_weight_ = 0;
  double unseen_weight_ = 0;
  bool reaches_the_end_ = false;
  std::map<std::string, std::vector<std::string>> nodes_by_unseen_;
};

}  // namespace jobperf
