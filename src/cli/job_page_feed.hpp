#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "cli/arguments.hpp"
#include "os/fd.hpp"
#include "web/list_routes.hpp"

namespace jobperf::cli {

// Publishes the views of a job that was opened from the list, on a thread of its own, until the job ends.
class JobPageFeed {
 public:
  JobPageFeed(const Arguments& arguments, const web::ListRoutes::Opening& opening,
              std::shared_ptr<web::JobRoutes> routes);
  JobPageFeed(const JobPageFeed&) = delete;
  JobPageFeed& operator=(const JobPageFeed&) = delete;
  ~JobPageFeed();

  const std::shared_ptr<web::JobRoutes>& routes() const { return routes_; }
  // It does not wait.
  void stop() const { stop_.notify(); }
  bool has_finished() const { return has_finished_; }

 private:
  bool try_to_follow(const std::string& id);
  void follow_recording(const std::string& id);
  void follow_job(const std::string& id, Scheduler& scheduler);

  const Arguments* arguments_;
  std::shared_ptr<web::JobRoutes> routes_;
  bool may_sample_;
  std::atomic<bool> has_finished_ = false;
  os::Wakeup stop_;
  std::thread thread_;
};

}  // namespace jobperf::cli
