#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace jobperf::tui {

inline constexpr float no_reading = std::numeric_limits<float>::quiet_NaN();

inline Figure figure_of(float reading) {
  return std::isnan(reading) ? Figure() : Figure(reading);
}

// What a node, or a whole job, used at one moment. Floats keep it small: a thousand nodes have
// hundreds of these each.
struct Reading {
  float cores = no_reading;
  float memory_bytes = no_reading;
  float gpu_percent = no_reading;  // averaged over its GPUs
  float gpu_memory_bytes = no_reading;
};

// A node of the job, or of one of its parts.
struct Host {
  const Report* run;
  const NodeReport* node;
  std::string label;
};

std::vector<Host> hosts_of(const Report& report);

struct Frame {
  double time = 0;
  Reading whole;
  std::vector<Reading> hosts;  // in the order of hosts_of()
};

Frame present_frame(const Report& report);

// Up to a few hundred frames, in equal steps through the recording.
std::vector<Frame> recorded_frames(const Report& report);

// What a screen shows: the last of the frames is the present.
struct Scene {
  const Report& report;
  const std::vector<Host>& hosts;
  std::span<const Frame> frames;
  bool is_replay = false;
  std::string problem;
  double clock_time = 0;  // later than the report's time, so that the time left counts down between reports
  bool is_looking = false;

  // `host` is an index into `hosts`, or whole_job for their sum.
  static constexpr size_t whole_job = SIZE_MAX;
  Reading now(size_t host) const;
  // The last `count` values, as shares of `top`, or of the highest if that is absent.
  std::vector<float> shares(size_t host, float Reading::* field, const Figure& top, size_t count) const;
};

}  // namespace jobperf::tui
