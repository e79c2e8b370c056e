#pragma once

#include <optional>
#include <vector>

#include "sources/source.hpp"

namespace jobperf::sources {

// Reports of other attempts, and of other jobs with the same id, are passed over. The result points into
// them.
std::optional<Evidence> daemon_evidence(const std::vector<DaemonReport>& reports, const Subject& subject,
                                        bool with_history = false);

}  // namespace jobperf::sources
