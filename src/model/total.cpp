#include "model/total.hpp"

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"

namespace jobperf {

void CombinedTotal::add(const Total& part, double weight, const std::string& node) {
  constexpr double least_weight = 1e-3;  // so that a run of no length still counts
  weight = std::max(weight, least_weight);
  weight_ += weight;
  unseen_weight_ += weight * (1 - part.coverage);
  if (part.coverage < 1 && !node.empty()) {
    if (part.unseen.empty()) {
      add_unseen(part.estimate.reason(), node);
    } else {
      add_unseen(part.unseen, node);
    }
  }
  add_bounds(part, weight);
  if (part.estimate) {
    add_estimate(part, weight);
  } else if (estimates_ == 0) {
    total_.estimate.add(part.estimate);
  }
}

void CombinedTotal::add_unseen(const std::string& what, const std::string& node) {
  auto& nodes = nodes_by_unseen_[what];
  if (nodes.empty() || nodes.back() != node) nodes.push_back(node);  // a node's GPUs come in a row
}

void CombinedTotal::add_estimate(const Total& part, double weight) {
  if (how_ == Combine::highest) {
    total_.estimate.raise_to(part.estimate);
  } else {
    total_.estimate.add(*part.estimate * (how_ == Combine::mean ? weight : 1));
  }
  estimated_weight_ += weight;
  if (!contains(total_.origin, part.origin)) total_.origin += (estimates_ > 0 ? "+" : "") + part.origin;
  total_.measured_by = std::max(total_.measured_by, part.measured_by);
  total_.until_time = std::max(total_.until_time, part.until_time);
  reaches_the_end_ = reaches_the_end_ || !part.until_time;
  total_.may_include_cache = total_.may_include_cache || part.may_include_cache;
  total_.is_pieced_together =
      total_.is_pieced_together || part.is_pieced_together || (how_ == Combine::peaks && estimates_ > 0);
  ++estimates_;
}

void CombinedTotal::add_bounds(const Total& part, double weight) {
  if (how_ == Combine::mean) {
    total_.lower += part.lower * weight;
    total_.upper.add(part.upper.value_or(100) * weight);
    return;
  }
  if (how_ == Combine::sum) {
    total_.lower += part.lower;
  } else if (part.lower > total_.lower) {
    total_.lower = part.lower;
    total_.lower_basis = part.lower_basis;
  }
  if (!total_.upper) return;
  if (!part.upper) {
    total_.upper = part.upper;
  } else if (how_ == Combine::highest) {
    total_.upper.raise_to(part.upper);
  } else {
    total_.upper.add(part.upper);
  }
  for (const auto basis : {&UpperBasis::kernel_marks, &UpperBasis::glances, &UpperBasis::limit})
    total_.upper_basis.*basis = total_.upper_basis.*basis || part.upper_basis.*basis;
}

std::string CombinedTotal::describe_unseen() const {
  constexpr size_t most_clauses = 3;
  std::vector<std::string> clauses;
  for (const auto& [text, nodes] : nodes_by_unseen_) {
    if (clauses.size() == most_clauses) return join(clauses, "; ") + "; and more on other nodes";
    clauses.push_back("on " + compress_hosts(nodes) + ", " + text);
  }
  return join(clauses, "; ");
}

Total CombinedTotal::result() const {
  if (weight_ == 0) return {};
  Total total = total_;
  total.coverage = 1 - (unseen_weight_ / weight_);
  if (estimates_ == 0) total.measured_by = MeasuredBy::accounting;
  if (reaches_the_end_) total.until_time.reset();
  if (how_ == Combine::peaks && total.is_pieced_together)
    total.lower_basis = "the largest peak alone, if they came in turn";
  if (how_ == Combine::mean) {
    total.estimate = ratio(total.estimate, estimated_weight_);
    total.lower /= weight_;
    total.upper = ratio(total.upper, weight_);
  }
  if (estimates_ > 0) total.unseen = describe_unseen();
  return total;
}

}  // namespace jobperf
