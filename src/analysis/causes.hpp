#pragma once

#include <optional>

#include "analysis/why.hpp"

namespace jobperf {

// Needs all else of `why`. A wrong accusation costs more than a missed one, so each cause needs clear
// figures.
void add_causes(bool has_gpus, Why& why);

std::optional<Cause> find_hang(const Why& why);

}  // namespace jobperf
