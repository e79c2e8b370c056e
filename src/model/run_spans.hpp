#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"
#include "model/steps.hpp"

namespace jobperf {

struct Span {
  double start = 0;
  double end = 0;

  double seconds() const { return end > start ? end - start : 0; }
};

// At least a second long, since a step that starts and ends in the same second still ran.
Span span_of(const Step& step, Span run);
// In order, with those that touch joined.
std::vector<Span> joined(std::vector<Span> spans);

// The part of a job's work on one node that a source did not see.
struct Unseen {
  double seconds = 0;
  Span within;

  void add(Span span);
};

// When and where one attempt ran, by the scheduler's word. It is what coverage is measured against.
class RunSpans {
 public:
  // The job must outlive this.
  RunSpans(const Job& job, double now);

  Span whole() const { return whole_; }
  // The same, but for a node that the job released.
  Span held(std::string_view node) const;
  // With the nodes that the job released.
  std::vector<NodeAllocation> nodes() const;
  // An amount, times the seconds for which the job held it.
  Figure held_seconds(Figure Resources::* amount) const;
  // The most that the job held of it at one time.
  Figure most_held(Figure Resources::* amount) const;

  const StepList& steps_on(std::string_view node) const { return steps().groups()[steps().group_of(node)]; }
  // When a step ran on the node; where the scheduler lists no steps, all the time.
  std::vector<Span> working(std::string_view node) const;
  // Whether one step ran there throughout, so that the job's cgroup was never removed.
  bool has_lasting_step(std::string_view node) const;

  // What is left of its work without those spans. Schedulers count whole seconds, so slivers are left out.
  Unseen unseen(std::string_view node, std::vector<Span> seen) const;
  // The share of the time on that node that is left without those seconds; 1 if they are next to nothing.
  double coverage(std::string_view node, double unseen_seconds) const;
  // "00:00:13 to 00:01:06", counted from the job's start.
  std::string describe(Span span) const;

 private:
  struct Group {
    std::vector<Span> working;
    bool has_lasting_step = false;
  };
  const StepsByNode& steps() const;
  const Group& group_of(std::string_view node) const;

  const Job* job_;
  Span whole_;
  std::map<std::string_view, double> release_times_;
  // Made at the first use, since a list of thousands of jobs needs neither.
  mutable std::optional<StepsByNode> steps_;
  mutable std::vector<Group> groups_;
};

}  // namespace jobperf
