#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/capture.hpp"
#include "scheduler/scheduler.hpp"
#include "scheduler/slurm/controller.hpp"

namespace jobperf::slurm {

using Arguments = std::vector<std::string>;

struct Answer {
  bool succeeded = false;
  std::string output;
  std::string problem;  // a clause such as "sacct did not answer within 20 s"
};

// The environment without the variables that would change what Slurm's commands select, print or start.
std::vector<std::string> clean_environment(std::vector<std::string> environment);

// Runs Slurm's commands against one cluster, with a clean environment and a time-out.
class Client {
 public:
  explicit Client(SchedulerOptions options) : options_(std::move(options)) {}

  // Runs the commands at the same time.
  std::vector<Answer> ask_all(const std::vector<Arguments>& questions) const;
  // The same, and reads the configuration at the same time unless it is known already.
  std::vector<Answer> ask_all_and_config(std::vector<Arguments> questions);
  Answer ask(const Arguments& question) const { return ask_all({question}).front(); }
  // For a question that a hung node would hold up, and whose answer can be done without.
  Answer ask_briefly(const Arguments& question) const;
  // For a question that may take the database a long time, and whose output is long.
  Answer stream(const Arguments& question, const std::function<void(std::string_view)>& take) const;
  os::Command command(Arguments arguments) const;

  // The configuration and the version are each asked for once. The first is empty if the controller is down.
  const Answer& config_answer();
  const Config& config();
  std::string config(const std::string& key);
  const std::string& version();
  void forget_failed_config() {
    if (config_answer_ && !config_answer_->succeeded) config_answer_.reset();
  }

  const std::string& cluster() const { return options_.cluster; }
  // The chosen cluster's name, or else the default one's.
  std::string cluster_name() { return cluster().empty() ? config("ClusterName") : cluster(); }
  void use_default_cluster() { options_.cluster.clear(); }

 private:
  SchedulerOptions options_;
  std::optional<Answer> config_answer_;
  Config config_;
  std::optional<std::string> version_;
};

}  // namespace jobperf::slurm
