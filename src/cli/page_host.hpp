#pragma once

#include <memory>
#include <optional>

#include "analysis/report.hpp"
#include "cli/job_views.hpp"
#include "cli/page_server.hpp"
#include "os/signals.hpp"

namespace jobperf::cli {

// What -http does for one job. Without that flag, nothing.
class PageHost {
 public:
  // Signals must have been blocked before. Where the page cannot be served it throws, unless there is a
  // command to run or a recording to make: then it warns.
  PageHost(const Arguments& arguments, const std::optional<EnclosingJob>& enclosing,
           const PageAddress& inherited = {});

  PageAddress address() const { return server_ ? server_->address() : PageAddress(); }
  // Null without a page.
  const std::shared_ptr<web::JobRoutes>& routes() const { return routes_; }
  bool is_serving() const { return server_.has_value(); }
  // To be told of live samples; null if there is no need.
  Listener* listener() { return live_ ? &*live_ : nullptr; }

  // The first call says where the page is. The report is handed back, since a copy of a wide job's is costly.
  std::shared_ptr<const Report> publish(Report report, bool is_final = false);
  void serve_until(const os::SignalReader& signals);
  // Gives a page that is open a moment to learn of the end.
  void linger() const;

 private:
  const Arguments* arguments_;
  bool is_inside_the_job_;
  bool is_taken_over_;
  std::shared_ptr<web::JobRoutes> routes_;
  std::optional<store::LiveHistory> live_;
  std::optional<PageServer> server_;
  bool has_announced_ = false;
};

}  // namespace jobperf::cli
