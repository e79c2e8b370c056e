#pragma once

#include "tui/frame.hpp"
#include "tui/line.hpp"

// The parts that the job's screen and a node's share.
namespace jobperf::tui {

// Two lines: which job this is, and how far it has come.
Lines heading(const Canvas& canvas, const Scene& scene);

// CPU, memory and GPUs side by side, each against the request and over time.
Lines usage_panels(const Canvas& canvas, const Scene& scene, size_t host, size_t height);

// The job's findings, and what is wrong with the figures. No lines if there is nothing to say.
Lines findings_panel(const Canvas& canvas, const Scene& scene, size_t most_rows);

Ink ink_of(Level level);

}  // namespace jobperf::tui
