#include "model/need.hpp"

#include <algorithm>
#include <cmath>

#include "model/units.hpp"

namespace jobperf {

namespace {

constexpr double rounding_error = 1e-6;

// Upwards, by at most a 64th.
double finely_rounded_bytes(double bytes) {
  const double step = std::max(mib, std::exp2(std::floor(std::log2(std::max(bytes, mib)))) / 64);
  return std::ceil((bytes / step) - rounding_error) * step;
}

}  // namespace

std::string_view name_of(MemoryBasis basis) {
  if (basis == MemoryBasis::bounded) return "bounded";
  return basis == MemoryBasis::estimated ? "estimated" : "kept";
}

double tidy_bytes(double bytes) {
  constexpr double least_bytes = 16 * mib;
  bytes = std::max(bytes, least_bytes);
  const double step = std::exp2(std::floor(std::log2(bytes))) / (bytes < 32 * gib ? 4 : 16);
  return std::ceil((bytes / step) - rounding_error) * step;
}

double tidy_seconds(double seconds) {
  double step = seconds <= 12 * 3600 ? 900 : 3600;
  if (seconds <= 2 * 3600) step = 300;
  return std::max(1.0, std::ceil(seconds / step)) * step;
}

double Need::tidy_memory(double bytes) const {
  double tidy = rounds_finely ? finely_rounded_bytes(bytes) : tidy_bytes(bytes);
  if (memory_is_exact) tidy = std::ceil((bytes / mib) - rounding_error) * mib;
  if (!most_memory_factor) return tidy;
  return std::min(tidy, std::floor((bytes * *most_memory_factor / mib) + rounding_error) * mib);
}

}  // namespace jobperf
