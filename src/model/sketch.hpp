#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace jobperf {

// One figure over a whole run, in a few equal parts. The parts double in length as the run goes on.
struct Sketch {
  static constexpr size_t most_points = 48;
  enum class Keep : bool { mean, highest };

  double step_seconds = 0;
  std::vector<std::optional<double>> points;  // empty where nothing was read

  // The value stands for that stretch, in seconds from the run's start. Stretches come in order.
  void add(Keep keep, double from, double to, double value, double first_step_seconds);
  std::optional<double> at(double seconds) const;
};

}  // namespace jobperf
