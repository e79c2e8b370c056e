#pragma once

#include <string>

namespace jobperf::pbs {

// PBS_EXEC, say: from the environment, else from pbs.conf. Empty if neither has it.
std::string installation_setting(const std::string& name);

}  // namespace jobperf::pbs
