#include "store/report_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "model/job_id.hpp"
#include "model/units.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "store/daemon_report_json.hpp"

namespace jobperf::store {
namespace {

std::string as_file_name(std::string name) {
  std::ranges::replace(name, '/', '_');
  return name.starts_with('.') ? "_" + name : name;
}

// Others than the folder's group are not meant to read everyone's reports.
bool is_closed_to_staff(const std::string& folder, const std::string& job_folder) {
  struct stat status{};
  return access(job_folder.c_str(), R_OK | X_OK) != 0 && errno == EACCES &&
         stat(folder.c_str(), &status) == 0 && (status.st_mode & S_ISGID) != 0 &&
         (status.st_gid == getegid() || group_member(status.st_gid) != 0);
}

}  // namespace

ReportPath report_path_of(const DaemonReport& report) {
  std::string time = format_rfc3339(report.start_time);
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  return {as_file_name(report.job.user), as_file_name(short_id(report.job.id)),
          as_file_name(report.node) + "-" + time};
}

DaemonReports read_daemon_reports(const std::string& folder, const std::string& user,
                                  const std::string& raw_id) {
  constexpr size_t largest_report_bytes = size_t{4} << 20U;
  const std::string user_folder = folder + "/" + as_file_name(user);
  const std::string job_folder = user_folder + "/" + as_file_name(short_id(raw_id)) + "/";
  const auto names = os::list_names(job_folder);
  if (names.empty() && is_closed_to_staff(folder, job_folder))
    return {.problems = {"The reports in " + user_folder + " are left out: " + user +
                         " has closed them to you."}};
  // Anyone may make a folder there, under any name.
  struct stat status{};
  if (names.empty() || lstat(user_folder.c_str(), &status) != 0 || os::user_name(status.st_uid) != user)
    return {};

  DaemonReports found;
  for (const auto& name : names) {
    if (!name.ends_with(".json")) continue;
    try {
      found.reports.push_back(
          parse_daemon_report(os::read_ordinary_file(job_folder + name, largest_report_bytes)));
    } catch (const std::runtime_error& error) {
      std::string cause = error.what();
      if (!cause.ends_with('.')) cause += '.';
      found.problems.push_back(
          ("The report " + job_folder).append(name).append(" is left out: ").append(cause));
    }
  }
  return found;
}

std::vector<std::string> reported_job_ids(const std::string& folder, const std::string& user,
                                          double since_time, const std::set<std::string>& known) {
  constexpr double clock_slack_seconds = 3600;  // the folder's times are a file server's
  const std::string user_folder = folder + "/" + as_file_name(user) + "/";
  auto ids = os::list_names(user_folder);
  std::erase_if(ids, [&](const std::string& id) {
    struct stat status{};
    return known.contains(id) || lstat((user_folder + id).c_str(), &status) != 0 ||
           static_cast<double>(status.st_mtime) < since_time - clock_slack_seconds;
  });
  return ids;
}

}  // namespace jobperf::store
