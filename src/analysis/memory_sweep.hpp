#pragma once

#include <functional>
#include <vector>

#include "model/job.hpp"

namespace jobperf {

using StepBytes = std::function<Figure(const Step&)>;

// Accounting keeps a peak for each step but none for the job. This is the largest sum over steps that ran at
// one time (start <= t < end), absent if no step has a figure. Steps come in the order in which they started.
Figure sweep_memory(const std::vector<Step>& steps, const StepBytes& bytes_of);

Figure step_peak(const Step& step);
// As if every task were the largest.
Figure largest_task_times_tasks(const Step& step);

}  // namespace jobperf
