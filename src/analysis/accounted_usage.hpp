#pragma once

#include "analysis/report.hpp"

namespace jobperf {

// What the scheduler alone knows of a job's use.
Usage accounted_usage(const Job& job, const Figure& walltime_seconds);

// The CPU time of the steps that have a figure, which for a running job is only a part.
Figure accounted_cpu_seconds(const Job& job);

Figure mean_cores(const Figure& cpu_seconds, const Figure& walltime_seconds);

}  // namespace jobperf
