#include "scheduler/slurm/step_budget.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/table.hpp"

namespace jobperf::slurm {
namespace {

constexpr double our_share_of_steps = 0.1;
constexpr double share_left_to_the_job = 0.5;

// It has a byte for each step. /tmp never hangs as a home folder can, and the system cleans it up.
os::Fd open_tally(const std::string& job_key, int flags) {
  const std::string path =
      fmt::format("/tmp/jobperf-steps-{}-{:x}", os::user_id(), std::hash<std::string>()(job_key));
  return os::Fd(open(path.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, os::private_file_mode));
}

}  // namespace

std::map<std::string, StepCount> count_steps(std::string_view sacct_text) {
  std::map<std::string, StepCount> counts;
  read_table(sacct_text, sacct_delimiter, [&](const Row& row) {
    auto step = row["JobIDRaw"];
    const std::string job(take_until(step, '.'));
    if (step.empty()) {
      counts.erase(job);  // each attempt numbers its steps from 0
      return;
    }
    StepCount& count = counts[job];
    if (const auto number = parse_number(take_until(step, '+'))) count.all = std::max(count.all, *number + 1);
    if (row["JobName"] == sampler_step_name || row["JobName"] == session_step_name) ++count.ours;
  });
  return counts;
}

double remembered_steps(const std::string& job_key) {
  struct stat status{};
  const bool is_ours =
      fstat(open_tally(job_key, O_RDONLY).get(), &status) == 0 && status.st_uid == os::user_id();
  return is_ours ? static_cast<double>(status.st_size) : 0;
}

void remember_steps(const std::string& job_key, size_t count) {
  os::write_all(open_tally(job_key, O_WRONLY | O_APPEND | O_CREAT).get(), std::string(count, '.'));
}

std::string why_no_session_step(const StepCount& count, const StepRules& rules) {
  if (count.all < rules.max_step_count * (1 - share_left_to_the_job)) return "";
  return fmt::format(
      "the job has used half of the {:.0f} steps that it may start (MaxStepCount), and may need "
      "the rest",
      rules.max_step_count);
}

std::string why_no_sampler_step(const StepCount& count, const StepRules& rules) {
  if (count.ours < rules.max_step_count * our_share_of_steps) return why_no_session_step(count, rules);
  return fmt::format(
      "each look takes one of the {:.0f} steps that the job may start (MaxStepCount), and jobperf "
      "has taken its tenth; a watch with -w takes only one",
      rules.max_step_count);
}

double sampler_steps_left(const StepCount& count, const StepRules& rules) {
  return std::ceil(std::min((rules.max_step_count * our_share_of_steps) - count.ours,
                            (rules.max_step_count * (1 - share_left_to_the_job)) - count.all));
}

double RequestBudget::steps_left(const std::optional<RateLimit>& limit, double now) {
  // srun looks up the job, creates the step, and reports its end.
  constexpr double requests_a_step = 3;
  constexpr double steps_a_request = 1 / requests_a_step / 3;
  if (!limit) return std::numeric_limits<double>::infinity();
  spent_steps_ = std::max(0.0, spent_steps_ - ((now - time_) * limit->each_second * steps_a_request));
  time_ = now;
  return std::floor(std::max(1.0, limit->at_once * steps_a_request) - spent_steps_);
}

}  // namespace jobperf::slurm
