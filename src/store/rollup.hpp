#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"
#include "store/chunk.hpp"

// The lowest, mean and highest of every few samples, so that a long chart need not read them all.
namespace jobperf::store {

inline constexpr size_t samples_per_rollup = 32;

class SpreadSum {
 public:
  void add(const Spread& spread, double seconds) {
    constexpr double moment_seconds = 1e-6;  // a lone reading counts too
    const double weight = std::max(seconds, moment_seconds);
    low_ = weight_ > 0 ? std::min(low_, spread.low) : spread.low;
    high_ = weight_ > 0 ? std::max(high_, spread.high) : spread.high;
    area_ += spread.mean * weight;
    weight_ += weight;
  }
  std::optional<Spread> spread() const {
    return weight_ > 0 ? std::optional(Spread{low_, area_ / weight_, high_}) : std::nullopt;
  }

 private:
  double low_ = 0;
  double high_ = 0;
  double area_ = 0;
  double weight_ = 0;
};

std::string encode_rollups(const Chunk& chunk);

// The first argument is the metric's place among those asked for.
using RollupVisitor = std::function<void(size_t, double start_time, double end_time, const Spread&)>;
void decode_rollups(std::string_view stored, const std::vector<Column>& metrics, const RollupVisitor& visit);

}  // namespace jobperf::store
