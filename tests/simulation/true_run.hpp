#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

// Jobs whose truth is known, second by second.
namespace jobperf::simulation {

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  // Both ends included. Not std's distribution, so that a seed means the same job with every library.
  int between(int low, int high) {
    return low + static_cast<int>(engine_() % static_cast<unsigned>(high - low + 1));
  }
  size_t below(size_t count) { return engine_() % count; }
  bool one_in(int count) { return between(1, count) == 1; }

 private:
  std::mt19937 engine_;
};

// In one second.
struct Use {
  double cores = 0;
  double memory_bytes = 0;
  double read_bytes = 0;
  double gpu_percent = 0;

  void add(const Use& other);
};

// One step's process on one node. Times are seconds since the attempt's start, and ends are not included.
struct Task {
  int step = 0;
  int start = 0;
  std::vector<Use> seconds;

  int end() const { return start + static_cast<int>(seconds.size()); }
  bool runs_at(int time) const { return time >= start && time < end(); }
  const Use& at(int time) const { return seconds.at(static_cast<size_t>(time - start)); }
};

struct TrueNode {
  std::string name;
  int held_until = 0;
  std::vector<Task> tasks;

  Use at(int time) const;
  bool works_at(int time) const;
};

inline constexpr int script_step = -1;
inline constexpr double node_limit_bytes = 64.0 * (1U << 30U);

// One attempt.
struct TrueRun {
  double start_time = 0;
  int seconds = 0;
  std::string state;
  int steps = 0;
  bool has_gpus = false;  // one on each node
  std::vector<TrueNode> nodes;

  // Of the whole job, or of one node.
  double total(double Use::* field, std::optional<size_t> node = {}) const;
  double peak(double Use::* field, std::optional<size_t> node = {}) const;
  double node_seconds() const;
};

// How the cluster is set up.
struct Cluster {
  bool has_cgroups = true;
  bool keeps_cgroups = false;  // PrologFlags=contain
  bool has_accounting = true;
  int poll_seconds = 30;
};

// Its attempts, oldest first.
std::vector<TrueRun> invent_job(Dice& dice);
Cluster invent_cluster(Dice& dice);

}  // namespace jobperf::simulation
