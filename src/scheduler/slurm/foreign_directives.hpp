#pragma once

#include <string>
#include <string_view>

namespace jobperf::slurm {

// The first #BSUB or #PBS line that sbatch would obey and that asks for resources; empty if there is none.
// Without --ignore-pbs, such a line overrides every #SBATCH, wherever the two stand.
std::string overriding_directive(std::string_view script);

}  // namespace jobperf::slurm
