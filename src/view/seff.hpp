#pragma once

#include <string>

#include "analysis/report.hpp"

namespace jobperf::view {

// The lines and labels of Slurm's seff, with our figures.
std::string seff_report(const Report& report);

}  // namespace jobperf::view
