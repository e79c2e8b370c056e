#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/activity.hpp"
#include "os/process.hpp"
#include "probe/activity_probe.hpp"
#include "probe/node_probe.hpp"

namespace jobperf {

// One look at what a job's processes do on this node. Stacks are unwound by a process of its own, so that no
// program's binary can crash or hang this one.
class Look {
 public:
  // `room_bytes` is how much more memory the job may take, if it has a limit.
  Look(const LookRequest& request, std::optional<double> room_bytes);

  double next_time() const { return next_time_; }
  // Call it at next_time(). Returns whether the look is over.
  bool advance(probe::NodeProbe& node);
  // It may be called before the look is over. Empty if it has hardly begun.
  SharedActivity finish(probe::NodeProbe& node);

 private:
  void take_census(probe::NodeProbe& node);
  void note_gpus(const std::vector<GpuSample>& gpus);
  void poll_threads();
  void hear_stacks();

  double seconds_;
  double next_time_;
  double end_time_ = 0;  // set by the first census
  double census_time_ = 0;
  double poll_time_ = 0;
  double busy_threads_ = 0;
  probe::ActivityProbe probe_;
  std::optional<os::Helper> stacks_;
  std::string heard_;
  std::string why_no_stacks_;
  double gpu_percent_sum_ = 0;
  double gpu_readings_ = 0;
};

}  // namespace jobperf
