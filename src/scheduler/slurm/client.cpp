#include "scheduler/slurm/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/text.hpp"
#include "os/system.hpp"

namespace jobperf::slurm {
namespace {

// Slurm's last complaint is usually the plainest.
std::string complaint(const os::Captured& captured) {
  auto line = last_line(trim(captured.errors).empty() ? captured.output : captured.errors);
  for (const std::string_view label : {"error: ", "fatal: "}) {
    if (const size_t at = line.find(label); at != std::string_view::npos)
      line.remove_prefix(at + label.size());
  }
  line = line.substr(0, std::min<size_t>(line.find(".  "), 200));
  if (line.ends_with('.')) line.remove_suffix(1);
  return line.empty() ? fmt::format("exit status {}", captured.status.value_or(0)) : std::string(line);
}

Answer answer_of(os::Captured captured, const std::string& program, double timeout_seconds) {
  if (captured.succeeded()) return {.succeeded = true, .output = std::move(captured.output)};
  if (captured.status) return {.problem = fmt::format("{} failed: {}", program, complaint(captured))};
  return {.problem = fmt::format("{} did not answer within {} s", program, timeout_seconds)};
}

Arguments version_question() {
  return {"srun", "--version"};
}

}  // namespace

std::vector<std::string> clean_environment(std::vector<std::string> environment) {
  // The last two would have a plugin start our step inside the job's container.
  constexpr std::array dropped{"SINFO_",  "SLURM_",    "SLURMD_", "SRUN_",  "SACCT_",
                               "SQUEUE_", "SCONTROL_", "SSTAT_",  "PYXIS_", "_SLURM_SPANK_OPTION_"};
  constexpr std::array needed_to_connect{"SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT=", "SLURM_SACK_"};
  std::erase_if(environment, [&](const std::string& entry) {
    const auto starts = [&](const char* prefix) { return entry.starts_with(prefix); };
    return std::ranges::any_of(dropped, starts) && std::ranges::none_of(needed_to_connect, starts);
  });
  environment.emplace_back("SLURM_TIME_FORMAT=%s");
  environment.emplace_back("SLURM_BITSTR_LEN=0");  // or a long list of array tasks is cut short
  return environment;
}

os::Command Client::command(Arguments arguments) const {
  // sstat alone cannot address another cluster.
  if (!options_.cluster.empty() && arguments.front() != "sstat" && arguments != version_question()) {
    arguments.insert(arguments.begin() + 1, "--clusters=" + options_.cluster);
  }
  return {std::move(arguments), clean_environment(os::environment())};
}

std::vector<Answer> Client::ask_all(const std::vector<Arguments>& questions) const {
  std::vector<os::Command> commands;
  commands.reserve(questions.size());
  for (const auto& question : questions) commands.push_back(command(question));
  std::vector<Answer> answers;
  for (auto& captured : os::capture(commands, options_.timeout_seconds, options_.cancel_fd)) {
    answers.push_back(
        answer_of(std::move(captured), questions[answers.size()].front(), options_.timeout_seconds));
  }
  return answers;
}

Answer Client::ask_briefly(const Arguments& question) const {
  constexpr double patience_seconds = 2;
  SchedulerOptions options = options_;
  options.timeout_seconds = std::min(options.timeout_seconds, patience_seconds);
  return Client(options).ask(question);
}

Answer Client::stream(const Arguments& question, const std::function<void(std::string_view)>& take) const {
  constexpr double patience = 15;
  const double seconds = options_.timeout_seconds * patience;
  return answer_of(os::stream(command(question), seconds, take, options_.cancel_fd), question.front(),
                   seconds);
}

std::vector<Answer> Client::ask_all_and_config(std::vector<Arguments> questions) {
  if (config_answer_) return ask_all(questions);
  questions.push_back({"scontrol", "show", "config"});
  auto answers = ask_all(questions);
  config_answer_ = std::move(answers.back());
  config_ = parse_config(config_answer_->output);
  answers.pop_back();
  return answers;
}

const Answer& Client::config_answer() {
  if (!config_answer_) ask_all_and_config({});
  return *config_answer_;
}

const Config& Client::config() {
  config_answer();
  return config_;
}

std::string Client::config(const std::string& key) {
  config_answer();
  return config_[key];
}

const std::string& Client::version() {
  if (!version_) {
    // Whoever needs the one needs the other next.
    const Answer answer = ask_all_and_config({version_question()}).front();
    const auto line = last_line(answer.output);
    version_ = answer.succeeded ? line.substr(line.rfind(' ') + 1) : "";
  }
  return *version_;
}

}  // namespace jobperf::slurm
