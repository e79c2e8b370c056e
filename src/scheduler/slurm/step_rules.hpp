#pragma once

#include <optional>
#include <string>

#include "scheduler/slurm/controller.hpp"

namespace jobperf::slurm {

// How many requests a user may send to the controller, under SlurmctldParameters=rl_enable.
struct RateLimit {
  double at_once = 30;
  double each_second = 2;
};

// What a cluster's settings mean for a step that must take nothing from its job.
struct StepRules {
  double max_step_count = 40'000;
  std::optional<RateLimit> rate_limit;
  bool has_network_slots = false;   // a step of several nodes takes one of the few, unless it declines
  bool sets_gpu_clocks = false;     // of a step's GPUs as it starts, and resets them as it ends
  bool has_launcher_steps = false;  // of --external-launcher, which hold nothing and see all that the job has
};

// `gres_conf` is that file's text, if it can be read here.
StepRules step_rules(const Config& config, const std::optional<std::string>& gres_conf,
                     std::string_view srun_version);

// The text of one of Slurm's configuration files, in lower case and without its comments.
std::optional<std::string> read_settings_file(const std::string& path);

}  // namespace jobperf::slurm
