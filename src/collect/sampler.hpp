#pragma once

#include <functional>

#include "model/sample.hpp"
#include "model/sampler_options.hpp"

namespace jobperf {

// Measures a job on this node and writes the samples to stdout. It ends on SIGTERM, on request, and when
// the collector's heartbeat on stdin stops. Returns the exit status.
// `keep` gets its last sample if that has a place, and the collector may not have lived to hear it.
int run_sampler(const SamplerOptions& options, const std::function<void(const Sample&)>& keep);

// Ticks fall on multiples of the interval, so that all nodes sample, and disturb a parallel job, together.
// The next is at least half an interval away.
double next_tick(double now, double interval_seconds);

}  // namespace jobperf
