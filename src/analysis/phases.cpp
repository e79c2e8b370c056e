#include "analysis/phases.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace jobperf {
namespace {

using Stretch = std::span<const Bucket>;

Phase phase_of(Stretch stretch) {
  const auto count = static_cast<double>(stretch.size());
  Phase phase{stretch.front().start_time, stretch.back().end_time};
  for (const auto& bucket : stretch) {
    phase.cores += bucket.cores / count;
    phase.memory_bytes = std::max(phase.memory_bytes, bucket.memory_bytes);
    if (bucket.gpu_percent) phase.gpu_percent.add(*bucket.gpu_percent / count);
  }
  return phase;
}

// A bucket beside another phase may hold some of that, which is much where the two differ tenfold.
Phase phase_without_changeovers(Stretch stretch, Stretch whole) {
  Stretch inner = stretch.subspan(stretch.begin() == whole.begin() ? 0 : 1);
  if (stretch.end() != whole.end()) inner = inner.first(inner.size() - 1);
  Phase phase = phase_of(stretch);
  const Phase steady = phase_of(inner);
  phase.cores = steady.cores;
  phase.gpu_percent = steady.gpu_percent;
  return phase;
}

// The squared distance of cores and GPUs from their means, each as a share of its range.
double scatter(Stretch stretch, double most_cores) {
  const Phase mean = phase_of(stretch);
  double sum = 0;
  for (const auto& bucket : stretch) {
    const double cores = (bucket.cores - mean.cores) / most_cores;
    const double gpus = (bucket.gpu_percent.value_or(0) - mean.gpu_percent.value_or(0)) / 100;
    sum += (cores * cores) + (gpus * gpus);
  }
  return sum;
}

// Cuts where that explains most, for as long as the pieces stay long enough.
void cut(Stretch stretch, size_t shortest, double most_cores, std::vector<Stretch>& pieces) {
  size_t best_place = 0;
  double least = scatter(stretch, most_cores);
  for (size_t place = shortest; place + shortest <= stretch.size(); ++place) {
    const double sum =
        scatter(stretch.first(place), most_cores) + scatter(stretch.subspan(place), most_cores);
    if (sum < least) {
      least = sum;
      best_place = place;
    }
  }
  if (best_place == 0) return pieces.push_back(stretch);
  cut(stretch.first(best_place), shortest, most_cores, pieces);
  cut(stretch.subspan(best_place), shortest, most_cores, pieces);
}

bool differ_clearly(const Phase& one, const Phase& other, double least_ratio) {
  constexpr double least_cores = 0.75;
  constexpr double least_gpu_percent = 25;
  const auto differ = [&](double first, double second, double least) {
    return std::abs(first - second) >= least &&
           std::max(first, second) >= std::min(first, second) * least_ratio;
  };
  return differ(one.cores, other.cores, least_cores) ||
         differ(one.gpu_percent.value_or(0), other.gpu_percent.value_or(0), least_gpu_percent);
}

}  // namespace

std::vector<Phase> find_phases(const std::vector<Bucket>& profile, double least_ratio) {
  constexpr size_t fewest_buckets = 16;
  constexpr size_t most_phases = 5;  // more is a rhythm, which no splitting would help
  constexpr double most_unexplained = 0.25;
  if (profile.size() < fewest_buckets) return {};
  const double most_cores = std::max(1.0, std::ranges::max(profile, {}, &Bucket::cores).cores);
  std::vector<Stretch> pieces;
  cut(profile, std::max<size_t>(4, profile.size() / 12), most_cores, pieces);

  std::vector<Stretch> stretches;
  for (Stretch piece : pieces) {
    while (!stretches.empty() && !differ_clearly(phase_of(stretches.back()), phase_of(piece), least_ratio)) {
      piece = {stretches.back().begin(), piece.end()};
      stretches.pop_back();
    }
    stretches.push_back(piece);
  }

  std::vector<Phase> phases;
  double unexplained = 0;
  for (const Stretch stretch : stretches) {
    phases.push_back(phase_without_changeovers(stretch, profile));
    unexplained += scatter(stretch, most_cores);
  }
  const bool is_clear = phases.size() > 1 && phases.size() <= most_phases &&
                        unexplained <= scatter(profile, most_cores) * most_unexplained;
  return is_clear ? phases : std::vector<Phase>();
}

}  // namespace jobperf
