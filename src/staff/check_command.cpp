#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "daemon/sql_server.hpp"
#include "daemon/state_folder.hpp"
#include "http/client.hpp"
#include "model/text.hpp"
#include "os/capture.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/slurm/client.hpp"
#include "sources/prometheus_answer.hpp"
#include "staff/commands.hpp"
#include "staff/notices.hpp"
#include "view/checks.hpp"

namespace jobperf::staff {
namespace {

constexpr unsigned check_patience_seconds = 10;

// A check that throws has failed.
struct Outcome {
  CheckResult result;
  std::string detail;
};

Outcome fine(std::string detail) {
  return {CheckResult::ok, std::move(detail)};
}

Outcome limited(std::string detail) {
  return {CheckResult::limited, std::move(detail)};
}

struct stat status_of_folder(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) os::throw_errno("cannot open " + path);
  if (!S_ISDIR(status.st_mode)) throw Error(path + " is not a folder.");
  return status;
}

Outcome check_reports_folder(const std::string& path) {
  if (path.empty()) return limited("reports.folder is not set, so users get no report of their ended jobs.");
  const struct stat status = status_of_folder(path);
  if ((status.st_mode & S_IXOTH) == 0) throw Error("Users cannot enter " + path + "; give it mode 3773.");
  if ((status.st_mode & S_IWOTH) != 0 && (status.st_mode & S_ISVTX) == 0)
    throw Error("Any user can rename the others' folders in " + path + "; give it mode 3773.");
  if ((status.st_mode & S_ISGID) == 0)
    return limited("Only root can read all of " + path + "; mode 3773 opens it to its group.");
  return fine(path + ", which its group can read.");
}

Outcome check_service(const config::Service& settings) {
  if (!os::exists(settings.state_folder))
    return limited("It has not run on this host, which is right unless this is a compute node.");
  status_of_folder(settings.state_folder);
  const daemon::StateFolder state{settings.state_folder};
  if (geteuid() == 0) state.prepare();
  const std::string& address = settings.listen.address;
  const std::string host = address.empty() ? "127.0.0.1" : address;
  const std::string url =
      fmt::format(fmt::runtime(contains(host, ":") ? "http://[{}]:{}/metrics" : "http://{}:{}/metrics"), host,
                  settings.listen.port);
  std::string metrics;
  try {
    metrics = http::post_form(url, {}, check_patience_seconds).body;
  } catch (const std::runtime_error& error) {
    throw Error(url + " fails: " + error.what() + "; see 'systemctl status jobperfd'.");
  }
  for (const auto line : split(metrics, '\n')) {
    if (line.starts_with("jobperfd_delivery_up") && line.ends_with(" 0"))
      throw Error("It cannot deliver, and its log says why: " + std::string(line));
  }
  if (!contains(metrics, "\njobperfd_jobs")) throw Error("Something else answers at " + url + ".");
  if (state.damaged_files() > 0)
    return limited("It has set damaged files aside in " + state.path + "; its log says why.");
  return fine("It answers at " + url + ".");
}

Outcome check_shell_command(const std::string& setting, const std::string& command) {
  const auto run = [](std::vector<std::string> words) {
    return os::capture({{std::move(words), os::environment()}}, check_patience_seconds).front();
  };
  if (const auto syntax = run({"/bin/sh", "-nc", command}); !syntax.succeeded())
    throw Error(setting + " is no shell command: " + std::string(last_line(syntax.errors)));
  const std::string_view line = trim(command);
  const std::string program(line.substr(0, line.find_first_of(" \t;|&<>")));
  const bool is_plain = !program.empty() && program.find_first_of("='\"$({") == std::string::npos;
  if (is_plain && !run({"/bin/sh", "-c", R"(command -v "$0")", program}).succeeded())
    return limited(program + ", which " + setting + " runs, is not on this host.");
  return fine(setting + " can be run; it was not tried.");
}

Outcome check_nodes_account(const config::Database& settings, bool is_node) {
  if (settings.name.empty())
    return limited("database.name is not set, so there is no usage report, and no notices.");
  const std::string& file = settings.options_file;
  struct stat status{};
  if (!file.empty() && !is_node && stat(file.c_str(), &status) != 0 && errno == ENOENT)
    return limited(file + " is not on this host, which is right unless this is a compute node.");
  if (!file.empty() && geteuid() != 0 && access(file.c_str(), R_OK) != 0)
    return limited("Only root can try it, since the password is in " + file + ".");
  SqlConnection database(settings, check_patience_seconds);
  if (!daemon::has_tables(database)) return limited("It has no tables yet; run 'jobperfd migrate'.");
  for (const char* table :
       {"jobperf_nodes", "jobperf_gpus", "jobperf_node_snapshots", "jobperf_gpu_snapshots"})
    database.run(fmt::format("INSERT INTO {0} SELECT * FROM {0} WHERE FALSE", table));
  if (stat(file.c_str(), &status) == 0 && (status.st_mode & S_IROTH) != 0)
    throw Error("Every user can read the password in " + file +
                ", and forge rows with it; give it mode 600.");
  return fine("The nodes' account can deliver to " + settings.name + ".");
}

Outcome check_tables(const config::Database& settings, const std::string& options_file) {
  const auto database = connect_as_staff(settings, options_file, check_patience_seconds);
  require_tables(*database);
  if (const auto missing = missing_revisions(*database); !missing.empty())
    return limited("They lack " + missing.front().description + "; run 'jobperfd migrate'.");
  std::string last;
  database->query("SELECT MAX(end_time) FROM jobperf_nodes",
                  [&](const SqlAnswerRow& row) { last = row.text(0); });
  if (last.empty()) return limited("They are up to date, but no job has arrived yet.");
  return fine("They are up to date, and the last job ended at " + last.substr(0, last.find('.')) + " UTC.");
}

Outcome check_prometheus(const std::string& url) {
  if (url.empty())
    return limited("prometheus.url is not set, so staff cannot see a running job without a step.");
  const double now = os::system_time();
  try {
    const auto nodes = sources::ask_range(http::prometheus_client(url), "count(jobperfd_jobs)", now, now, 1);
    if (nodes.empty() || nodes.front().points.empty()) throw Error("it scrapes no jobperfd");
    return fine(url + " scrapes " + counted(nodes.front().points.front().second, "node") + ".");
  } catch (const std::runtime_error& error) {
    throw Error(url + " fails: " + error.what() + ".");
  }
}

Outcome check_notices(const config::Config& config) {
  waste_template(config.notify);
  idle_warning_template(config.idle_gpu);
  idle_cancel_template(config.idle_gpu);
  if (config.idle_gpu.action == config::IdleGpu::Action::off)
    return fine("The templates are good. The idle-GPU policy is off.");
  check_idle_gpu_policy(config);
  return fine(std::string("The templates are good. The idle-GPU policy warns") +
              (config.idle_gpu.action == config::IdleGpu::Action::cancel ? ", and cancels." : "."));
}

Outcome check_hooks() {
  if (!detect_scheduler({}))
    return limited("No scheduler's commands are in PATH; usage and notify need them.");
  if (!os::find_program("scontrol")) return fine("PBS's commands are there. Its hook is not checked.");
  slurm::Client client({.timeout_seconds = check_patience_seconds});
  if (!client.config_answer().succeeded) throw Error(client.config_answer().problem + ".");
  std::vector<std::string> missing;
  for (const std::string hook : {"Prolog", "Epilog"}) {
    const std::string path = client.config(hook) + client.config(hook + "[0]");
    if (path.empty() || path == "(null)") missing.push_back(hook);
    const auto script = client.config(hook + "[1]").empty() ? os::read_file(path) : std::nullopt;
    if (script && !contains(*script, "jobperf"))
      return limited(
          path + " does not mention jobperfd; unless it is called another way, short jobs can be missed.");
  }
  if (!contains(lower_case(client.config("PrologFlags")), "contain"))
    missing.emplace_back("PrologFlags=contain");
  if (!missing.empty())
    return limited("slurm.conf lacks " + join(missing, " and ") + ", so short jobs and steps can be missed.");
  return fine("Slurm has a prolog, an epilog and PrologFlags=contain.");
}

std::vector<Check> all_checks(const Options& options) {
  std::vector<Check> checks;
  const auto add = [&](const char* subject, const std::function<Outcome()>& check) {
    try {
      auto [result, detail] = check();
      checks.push_back({subject, result, std::move(detail)});
    } catch (const std::exception& error) {
      checks.push_back({subject, CheckResult::failed, error.what()});
    }
  };
  config::Config config;
  add("Settings", [&] {
    config = config::load_site({});
    return fine("They can be read.");
  });
  if (checks.front().verdict == CheckResult::failed) return checks;
  if (!config.mistakes.empty() || !config.warnings.empty()) checks.clear();
  for (const auto& mistake : config.mistakes) checks.push_back({"Settings", CheckResult::failed, mistake});
  for (const auto& warning : config.warnings) checks.push_back({"Settings", CheckResult::limited, warning});

  add("Scheduler", check_hooks);
  add("Service", [&] { return check_service(config.service); });
  if (const std::string& command = config.service.alert_command; !command.empty())
    add("Alerts", [&] { return check_shell_command("service.alert_command", command); });
  if (const std::string& folder = config.service.dcgm_mapping_folder; !folder.empty()) {
    add("DCGM", [&] {
      status_of_folder(os::exists(folder) ? folder : folder.substr(0, folder.rfind('/') + 1));
      return fine(folder + " is there, or can be made.");
    });
  }
  add("Reports", [&] { return check_reports_folder(config.reports_folder); });
  add("Database",
      [&] { return check_nodes_account(config.database, os::exists(config.service.state_folder)); });
  if (!config.database.name.empty())
    add("Tables", [&] { return check_tables(config.database, options.text("--options-file")); });
  add("Prometheus", [&] { return check_prometheus(config.prometheus_url); });
  add("Mail", [&] { return check_shell_command("mail.command", config.mail.command); });
  add("Notices", [&] { return check_notices(config); });
  return checks;
}

}  // namespace

int check_command(const Options& options) {
  const auto checks = all_checks(options);
  print(view::text_checks(checks, {}));
  return std::ranges::count(checks, CheckResult::failed, &Check::verdict) > 0 ? 1 : 0;
}

}  // namespace jobperf::staff
