#include "model/run_spans.hpp"

#include <algorithm>
#include <set>

#include "model/units.hpp"

namespace jobperf {
namespace {

Span run_of(const Job& job, double now) {
  constexpr double longest_epilog_seconds = 60;
  const double start = job.start_time.value_or(now);
  if (!job.has_ended()) return {start, now};
  const double worked_until = start + job.elapsed_seconds.value_or(job.end_time.value_or(start) - start);
  // A short difference is an epilog, and a long one time spent suspended.
  const bool was_suspended = job.end_time > worked_until + longest_epilog_seconds;
  return {start, was_suspended ? *job.end_time : std::min(worked_until, job.end_time.value_or(worked_until))};
}

}  // namespace

Span span_of(const Step& step, Span run) {
  const double start = step.start_time.value_or(run.start);
  return {start, std::max(start + 1, step.end_time.value_or(run.end))};
}

std::vector<Span> joined(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start);
  std::vector<Span> result;
  for (const Span& span : spans) {
    if (result.empty() || span.start > result.back().end) result.push_back(span);
    result.back().end = std::max(result.back().end, span.end);
  }
  return result;
}

void Unseen::add(Span span) {
  within = seconds > 0 ? Span{std::min(within.start, span.start), std::max(within.end, span.end)} : span;
  seconds = std::min(seconds + span.seconds(), within.seconds());
}

RunSpans::RunSpans(const Job& job, double now) : job_(&job), whole_(run_of(job, now)) {
  for (const auto& size : job.earlier_sizes) {
    for (const auto& node : size.nodes) release_times_[node.name] = size.until_time;
  }
  for (const auto& node : job.nodes) release_times_.erase(node.name);
}

Span RunSpans::held(std::string_view node) const {
  const auto released = release_times_.find(node);
  return {whole_.start, released == release_times_.end() ? whole_.end : released->second};
}

std::vector<NodeAllocation> RunSpans::nodes() const {
  std::vector<NodeAllocation> nodes = job_->nodes;
  std::set<std::string_view> added;
  for (const auto& size : job_->earlier_sizes) {
    for (const auto& node : size.nodes) {
      if (release_times_.contains(node.name) && added.insert(node.name).second) nodes.push_back(node);
    }
  }
  return nodes;
}

Figure RunSpans::held_seconds(Figure Resources::* amount) const {
  const Figure& last = job_->requested.*amount;
  if (!last) return last;
  double sum = 0;
  double time = whole_.start;
  for (const auto& size : job_->earlier_sizes) {
    sum += (size.held.*amount).value_or(*last) * Span{time, size.until_time}.seconds();
    time = std::max(time, size.until_time);
  }
  return sum + (*last * Span{time, whole_.end}.seconds());
}

Figure RunSpans::most_held(Figure Resources::* amount) const {
  Figure most = job_->requested.*amount;
  for (const auto& size : job_->earlier_sizes) most.raise_to(size.held.*amount);
  return most;
}

const StepsByNode& RunSpans::steps() const {
  return steps_ ? *steps_ : steps_.emplace(list_of(job_->steps));
}

const RunSpans::Group& RunSpans::group_of(std::string_view node) const {
  if (groups_.empty()) {
    const auto& all = job_->steps;
    // PBS has one step that stands for the whole job, and names no nodes.
    const bool is_one_step = std::ranges::any_of(all, [](const Step& step) { return step.nodes->empty(); });
    const bool are_known =
        !is_one_step && !job_->accounting_lags &&
        std::ranges::any_of(all, [](const Step& step) { return step.start_time.has_value(); });
    for (const StepList& list : steps().groups()) {
      // Steps may have started since the scheduler was asked.
      std::vector<Span> spans{{are_known ? job_->observed_time : whole_.start, whole_.end}};
      for (const Step* step : list)
        spans.push_back({step->start_time.value_or(whole_.start), step->end_time.value_or(whole_.end)});
      const bool lasts = is_one_step || std::ranges::any_of(list, &Step::spans_job);
      groups_.push_back({lasts ? std::vector{whole_} : joined(std::move(spans)), lasts});
    }
  }
  return groups_[steps().group_of(node)];
}

std::vector<Span> RunSpans::working(std::string_view node) const {
  const Span limits = held(node);
  std::vector<Span> spans;
  for (const Span& span : group_of(node).working) {
    const Span inside{std::max(span.start, limits.start), std::min(span.end, limits.end)};
    if (inside.seconds() > 0) spans.push_back(inside);
  }
  return spans;
}

bool RunSpans::has_lasting_step(std::string_view node) const {
  return group_of(node).has_lasting_step;
}

Unseen RunSpans::unseen(std::string_view node, std::vector<Span> seen) const {
  constexpr double sliver_seconds = 1.5;
  seen = joined(std::move(seen));
  Unseen unseen;
  const auto add = [&](Span span) {
    if (span.seconds() > sliver_seconds) unseen.add(span);
  };
  auto next = seen.begin();
  for (Span rest : working(node)) {
    while (next != seen.end() && next->end <= rest.start) ++next;
    for (auto part = next; part != seen.end() && part->start < rest.end; ++part) {
      add({rest.start, part->start});
      rest.start = part->end;
    }
    add(rest);
  }
  return unseen;
}

double RunSpans::coverage(std::string_view node, double unseen_seconds) const {
  constexpr double negligible_share = 0.01;
  if (unseen_seconds <= 0) return 1;
  double work_seconds = 0;
  for (const Span& span : working(node)) work_seconds += span.seconds();
  if (unseen_seconds <= work_seconds * negligible_share) return 1;
  return std::max(0.0, 1 - (unseen_seconds / std::max(held(node).seconds(), 1.0)));
}

std::string RunSpans::describe(Span span) const {
  return format_duration(Span{whole_.start, span.start}.seconds()) + " to " +
         format_duration(Span{whole_.start, std::min(span.end, whole_.end)}.seconds());
}

}  // namespace jobperf
