#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"
#include "model/error.hpp"

namespace jobperf::daemon {

class Unreadable : public Error {
 public:
  using Error::Error;
};

// Reports that wait on the node's disk. Any thread may use it. An item is an ended job's report, or one
// snapshot of all running jobs. Beyond the limit, the oldest snapshots are dropped first, then refused
// reports, and then the oldest others.
class ReportQueue {
 public:
  struct Size {
    double items = 0;
    double bytes = 0;  // on disk
    double dropped = 0;
  };

  ReportQueue(std::string folder, double limit_bytes);

  // If the disk fails, the item waits in memory.
  void put(const std::vector<const DaemonReport*>& item);
  // Ended jobs first.
  std::vector<std::string> names() const;
  // Empty if it has been dropped meanwhile. Throws Unreadable, and keeps the item.
  std::vector<DaemonReport> read(const std::string& name);
  // Its owner keeps it from being delivered.
  void mark_refused(const std::string& name);
  void remove(const std::string& name);
  Size size() const;

 private:
  struct Item {
    double bytes = 0;
    std::optional<std::string> unwritten;
    bool is_refused = false;
  };

  std::string path_of(const std::string& name) const { return folder_ + "/" + name; }
  void enter(const std::string& name, size_t text_bytes, std::optional<std::string> unwritten);
  void erase(const std::string& name);

  std::string folder_;
  double limit_bytes_;
  mutable std::mutex mutex_;
  std::map<std::string, Item> items_;
  double bytes_ = 0;
  double dropped_ = 0;
};

}  // namespace jobperf::daemon
