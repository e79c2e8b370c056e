#include "scheduler/pbs/client.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/pbs/installation.hpp"

namespace jobperf::pbs {
namespace {

std::string installed_command(const std::string& name) {
  const std::string folder = installation_setting("PBS_EXEC");
  const std::string path = folder + "/bin/" + name;
  return !folder.empty() && access(path.c_str(), X_OK) == 0 ? path : "";
}

// Slurm, Torque and Grid Engine each have a qstat too. A site's wrapper may not know --version.
std::string find_qstat(const SchedulerOptions& options) {
  std::string installed = installed_command("qstat");
  const auto in_path = os::find_program("qstat");
  if (!in_path || *in_path == installed) return installed;
  const auto answer =
      os::capture({{{*in_path, "--version"}, os::environment()}}, options.timeout_seconds, options.cancel_fd)
          .front();
  if (contains(answer.output, "pbs_version")) return *in_path;
  const bool may_be_wrapper = options.engine == "pbs" && !contains(answer.output + answer.errors, "slurm");
  return installed.empty() && may_be_wrapper ? *in_path : installed;
}

}  // namespace

Client::Client(SchedulerOptions options) : options_(std::move(options)), qstat_(find_qstat(options_)) {
  // qstat prints times without a zone. A wrapper script may answer from a cache, and then ignores our TZ.
  if (os::file_starts_with(qstat_, "#!")) zone_ = Zone::local;
}

std::optional<std::string> Client::find_command(const std::string& name) const {
  if (name == "qstat") return has_qstat() ? std::optional(qstat_) : std::nullopt;
  std::string beside = qstat_.substr(0, qstat_.rfind('/') + 1) + name;
  if (has_qstat() && os::exists(beside)) return beside;
  const std::string installed = installed_command(name);
  return installed.empty() ? os::find_program(name) : installed;
}

os::Captured Client::ask(Words question) const {
  const std::string name = question.front();
  const auto path = find_command(name);
  if (!path)
    throw Error(fmt::format("PBS's {} is not in your PATH; add it, or ask from a login node.", name));
  question.front() = *path;
  os::Command command{std::move(question), os::environment()};
  if (zone_ == Zone::utc) command.set("TZ", "UTC0");
  if (!options_.cluster.empty()) {
    command.set("PBS_SERVER", options_.cluster);
    command.set("PBS_DEFAULT", options_.cluster);
  }
  auto answer = os::capture({command}, options_.timeout_seconds, options_.cancel_fd).front();
  if (!answer.status)
    throw_cannot_reach(fmt::format("{} did not answer within {} s", name, options_.timeout_seconds));
  return answer;
}

os::Captured Client::ask_with_history(Words question) {
  if (keeps_history_) {
    Words wider = question;
    wider.insert(wider.begin() + 1, "-x");
    auto answer = ask(std::move(wider));
    keeps_history_ = !contains(answer.errors, "not configured to maintain job history");
    if (keeps_history_) return answer;
  }
  return ask(std::move(question));
}

ServerStatus Client::server_status() const {
  const auto answer = ask({"qstat", "-B", "-f"});
  auto servers = parse_attributes(answer.output, "Server:");
  if (servers.empty()) return {.problem = complaint_of(answer)};
  return {.attributes = std::move(servers.front())};
}

std::string complaint_of(const os::Captured& answer) {
  constexpr size_t longest = 200;
  auto line = contains(answer.errors, "pbsconf error") ? split(answer.errors, '\n').front()
                                                       : last_line(answer.errors);
  if (line.starts_with("qstat: ") || line.starts_with("qselect: ")) take_until(line, ' ');
  line = trim(line.substr(0, std::min(line.find("(errno"), longest)));
  return line.empty() ? fmt::format("exit status {}", answer.status.value_or(0)) : std::string(line);
}

void throw_cannot_reach(const std::string& problem) {
  throw Error(fmt::format("PBS cannot be reached ({}); try again later, or run 'jobperf doctor'.", problem));
}

}  // namespace jobperf::pbs
