#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "daemon/acting_as.hpp"
#include "daemon/log.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"
#include "staff/commands.hpp"
#include "staff/site_database.hpp"

namespace jobperf::staff {
namespace {

std::vector<std::string> names_in(const os::Fd& folder) {
  return os::list_names("/proc/self/fd/" + std::to_string(folder.get()));
}

os::Fd open_below(const os::Fd& folder, const std::string& name) {
  return os::Fd(openat(folder.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// Users can put anything into their folders, so it works as each of them, and follows no link.
class ReportPruner {
 public:
  ReportPruner(double before_time, bool is_dry) : before_time_(before_time), is_dry_(is_dry) {}

  double reports = 0;
  bool has_failed = false;

  void prune(const std::string& path) {
    struct stat top{};
    if (stat(path.c_str(), &top) != 0) os::throw_errno("cannot open " + path);
    if (geteuid() != 0)
      throw Error("Only root can prune the users' reports; --only database leaves them out.");
    // Where NFS squashes root, only the folder's group may list it.
    const daemon::ActingAs staff(0, top.st_gid);
    const os::Fd folder = os::open_folder(path);
    for (const auto& user : names_in(folder)) {
      struct stat status{};
      if (fstatat(folder.get(), user.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode))
        continue;
      const daemon::ActingAs owner(status.st_uid, top.st_gid);
      const os::Fd own = open_below(folder, user);
      const std::string own_path = (path + "/").append(user);
      if (!own) complain(own_path);
      for (const auto& job : names_in(own)) prune_job(own, job, own_path);
    }
  }

 private:
  bool is_old(const os::Fd& folder, const std::string& name, mode_t kind) const {
    struct stat status{};
    return fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           (status.st_mode & S_IFMT) == kind && static_cast<double>(status.st_mtime) < before_time_;
  }

  // What the user has put there stays, and the job's folder with it.
  void prune_job(const os::Fd& user_folder, const std::string& job, const std::string& user_path) {
    if (!is_old(user_folder, job, S_IFDIR)) return;
    const os::Fd folder = open_below(user_folder, job);
    if (!folder) return complain(user_path + "/" + job);
    for (const auto& name : names_in(folder)) {
      const bool is_json = name.ends_with("Z.json");
      if ((!is_json && !name.ends_with("Z.txt")) || !is_old(folder, name, S_IFREG)) continue;
      if (!is_dry_ && unlinkat(folder.get(), name.c_str(), 0) != 0)
        return complain(fmt::format("{}/{}", user_path, job));
      if (is_json) ++reports;
    }
    if (!is_dry_) unlinkat(user_folder.get(), job.c_str(), AT_REMOVEDIR);
  }

  void complain(const std::string& path) {
    const std::string cause = os::error_text(errno);
    daemon::log_line(path + " is left as it is: " + cause + ".");
    has_failed = true;
  }

  double before_time_;
  bool is_dry_;
};

// A few at a time, so that the nodes' deliveries never wait for long.
double prune_rows(SqlConnection& database, const std::string& rows, bool is_dry) {
  constexpr std::uint64_t rows_at_once = 5000;
  if (is_dry) return database.number("SELECT COUNT(*) FROM " + rows).value_or(0);
  std::uint64_t all = 0;
  for (std::uint64_t count = rows_at_once; count == rows_at_once; all += count)
    count = database.run(fmt::format("DELETE FROM {} LIMIT {}", rows, rows_at_once));
  return static_cast<double>(all);
}

void tell_pruned(double count, const std::string& noun, const std::string& place, double before_time,
                 bool is_dry) {
  print(fmt::format("{} {} from before {} in {}.\n", is_dry ? "Would delete" : "Deleted",
                    counted(count, noun), format_local_time(before_time), place));
}

void prune_database(const config::Database& settings, const Options& options, double now) {
  const auto database = connect_as_staff(settings, options.text("--options-file"));
  require_tables(*database);
  const bool is_dry = options.has("--dry-run");
  for (const auto& [table, column, seconds] :
       {std::tuple("jobperf_gpu_snapshots", "time", settings.keep_snapshots_seconds),
        {"jobperf_node_snapshots", "time", settings.keep_snapshots_seconds},
        {"jobperf_gpus", "end_time", settings.keep_jobs_seconds},
        {"jobperf_nodes", "end_time", settings.keep_jobs_seconds},
        {"jobperf_notices", "time", settings.keep_jobs_seconds}}) {
    if (seconds == 0 || seconds > now || database->columns_of(table).empty()) continue;
    try {
      const std::string rows = fmt::format("{} WHERE {} < {}", table, column, sql_time(now - seconds));
      tell_pruned(prune_rows(*database, rows, is_dry), "row", table, now - seconds, is_dry);
    } catch (const SqlError& error) {
      if (error.kind != SqlError::Kind::denied) throw;
      throw Error(std::string(error.what()) +
                  "; prune needs an account that may DELETE, so name yours with --options-file.");
    }
  }
}

}  // namespace

int prune_command(const Options& options) {
  const config::Config config = site_settings({"database.", "staff.", "reports.", "prune."});
  // A misspelt limit would leave the default in force, which may delete more.
  for (const auto& warning : config.warnings) {
    if (contains(warning, "setting prune"))
      throw Error("Nothing is deleted until that setting is corrected.");
  }
  const std::string only = options.choice("--only", {"both", "reports", "database"});
  if (config.reports_folder.empty() && config.database.name.empty())
    throw Error("There is nothing to prune: neither reports.folder nor database.name is set.");
  const double now = os::system_time();
  const bool is_dry = options.has("--dry-run");
  ReportPruner pruner(now - config.keep_reports_seconds, is_dry);
  if (only != "database" && !config.reports_folder.empty() && config.keep_reports_seconds > 0) {
    pruner.prune(config.reports_folder);
    tell_pruned(pruner.reports, "report", config.reports_folder, now - config.keep_reports_seconds, is_dry);
  }
  if (only != "reports" && !config.database.name.empty()) prune_database(config.database, options, now);
  return pruner.has_failed ? 1 : 0;
}

}  // namespace jobperf::staff
