#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/daemon_report.hpp"

namespace jobperf::sources {

// Reads the folder of jobperfd's reports. A failure is only a warning, and a folder that hangs is given up.
class DaemonFolder {
 public:
  using Warn = std::function<void(const std::string&)>;

  DaemonFolder(std::string path, Warn warn) : path_(std::move(path)), warn_(std::move(warn)) {}

  // From here on every job's reports are kept, for a watch. Otherwise only the last job's are.
  void keep_all() { keeps_all_ = true; }
  // Of all attempts and namesakes. They are read again only if that was last done before `fresh_since`.
  const std::vector<DaemonReport>& reports_of(const std::string& user, const std::string& raw_id, double now,
                                              double fresh_since = 0);
  // Only administrators may list the folder, and others get none.
  std::vector<std::string> users();
  // The short ids of a user's jobs, but for the known ones, that have had a report since that time.
  std::vector<std::string> job_ids(const std::string& user, double since_time,
                                   const std::set<std::string>& known);

 private:
  struct Reading {
    double time = 0;
    std::vector<DaemonReport> reports;
  };

  template <class Result>
  Result read_in_time(std::function<Result()> read);

  std::string path_;
  Warn warn_;
  bool keeps_all_ = false;
  bool hangs_ = false;
  std::set<std::string> told_problems_;
  std::map<std::pair<std::string, std::string>, Reading> readings_;
};

}  // namespace jobperf::sources
