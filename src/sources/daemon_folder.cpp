#include "sources/daemon_folder.hpp"

#include <algorithm>

#include "os/background_call.hpp"
#include "os/file.hpp"
#include "store/report_folder.hpp"

namespace jobperf::sources {

// `read` may outlive the call, so it must own all that it uses.
template <class Result>
Result DaemonFolder::read_in_time(std::function<Result()> read) {
  constexpr double patience_seconds = 10;
  if (hangs_) return {};
  os::BackgroundCall<Result> call(std::move(read));
  call.start();
  if (auto found = call.result(patience_seconds)) return std::move(*found);
  hangs_ = true;
  warn_("jobperfd's reports are left out: " + path_ + " takes too long to read.");
  return {};
}

const std::vector<DaemonReport>& DaemonFolder::reports_of(const std::string& user, const std::string& raw_id,
                                                          double now, double fresh_since) {
  if (!keeps_all_ && !readings_.contains({user, raw_id})) readings_.clear();
  const auto [entry, is_new] = readings_.try_emplace({user, raw_id});
  if (is_new || entry->second.time < fresh_since) {
    auto found = read_in_time<store::DaemonReports>(
        [path = path_, user, raw_id] { return store::read_daemon_reports(path, user, raw_id); });
    for (const auto& problem : found.problems) {
      if (told_problems_.insert(problem).second) warn_(problem);
    }
    entry->second.time = now;
    if (!hangs_) entry->second.reports = std::move(found.reports);
  }
  return entry->second.reports;
}

std::vector<std::string> DaemonFolder::users() {
  return read_in_time<std::vector<std::string>>([path = path_] { return os::list_names(path); });
}

std::vector<std::string> DaemonFolder::job_ids(const std::string& user, double since_time,
                                               const std::set<std::string>& known) {
  return read_in_time<std::vector<std::string>>([path = path_, user, since_time, known] {
    return store::reported_job_ids(path, user, since_time, known);
  });
}

}  // namespace jobperf::sources
