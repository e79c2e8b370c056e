#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/job.hpp"

namespace jobperf::slurm {

inline constexpr std::string_view resized_note = "The job was resized: the request shown is its last size.";
inline constexpr std::string_view lost_in_resize = "Slurm's accounting lost it when the job was resized";

// It takes a reference because a Job is large, and a list passes thousands through several visitors.
using RecordVisitor = std::function<void(Job&&)>;

// When a job gains or loses nodes, Slurm closes its record as RESIZING and opens another that is submitted
// and started at that moment. This joins them again. It holds a record only until the next one of its job.
class ResizeJoiner {
 public:
  explicit ResizeJoiner(RecordVisitor visit) : visit_(std::move(visit)) {}

  // Records must come in the order of their submit times, as sacct prints them.
  void add(Job&& record);
  // Visits the jobs whose next record never came.
  void finish();

 private:
  RecordVisitor visit_;
  std::map<std::string, Job> waiting_;  // for a further record, by raw id
};

std::vector<Job> join_resizes(std::vector<Job> records);

}  // namespace jobperf::slurm
