#pragma once

#include <functional>
#include <memory>

#include "collect/monitor.hpp"
#include "store/live_history.hpp"
#include "web/job_routes.hpp"

// From a watch to its page.
namespace jobperf::cli {

// A final one, with what was recorded.
web::JobView view_of(Report report);
// With the live samples too.
web::JobView view_of(Report report, const store::LiveHistory& live, double rate_seconds, bool is_final);

// Lets a page ask a monitor for looks, for as long as this lasts. The routes may be null.
class PageLooks {
 public:
  PageLooks(std::shared_ptr<web::JobRoutes> routes, Monitor& monitor);
  PageLooks(const PageLooks&) = delete;
  PageLooks& operator=(const PageLooks&) = delete;
  ~PageLooks();

  // Begins a look that was asked for, and calls `publish` when it is over.
  void attend(const std::function<void()>& publish);

 private:
  std::shared_ptr<web::JobRoutes> routes_;
  Monitor* monitor_;
  bool is_looking_ = false;
};

}  // namespace jobperf::cli
