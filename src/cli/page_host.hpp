#pragma once

#include <memory>
#include <optional>

#include "analysis/report.hpp"
#include "cli/arguments.hpp"
#include "http/server.hpp"
#include "os/signals.hpp"
#include "store/live_history.hpp"
#include "web/link_files.hpp"
#include "web/links.hpp"
#include "web/routes.hpp"

namespace jobperf::cli {

web::JobView view_of(Report report);

// What a link to a page holds, so that another process can take the page over.
struct PageAddress {
  int port = 0;
  std::string secret;
};

// What -http does. Without that flag, nothing.
class PageHost {
 public:
  // Signals must have been blocked before. Where the page cannot be served it throws, unless there is a
  // command to run or a recording to make: then it warns.
  PageHost(const Arguments& arguments, const std::optional<EnclosingJob>& enclosing,
           PageAddress inherited = {});

  PageAddress address() const { return {way_.port, way_.secret}; }
  bool is_serving() const { return server_.has_value(); }
  // To be told of live samples; null if there is no need.
  Listener* listener() { return live_ ? &*live_ : nullptr; }

  // The first call says where the page is.
  void publish(const Report& report, bool is_final = false);
  void serve_until(const os::SignalReader& signals);
  // Gives a page that is open a moment to learn of the end.
  void linger() const;

 private:
  void start(const std::optional<EnclosingJob>& enclosing);
  void announce(const Report& report);

  const Arguments* arguments_;
  bool ends_with_job_;
  PageAddress inherited_;
  web::Way way_;
  std::shared_ptr<web::Routes> routes_;
  std::optional<store::LiveHistory> live_;
  std::optional<http::Server> server_;
  bool has_announced_ = false;
  std::optional<web::LinkFile> link_file_;
};

}  // namespace jobperf::cli
