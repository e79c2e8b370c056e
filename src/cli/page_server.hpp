#pragma once

#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "http/server.hpp"
#include "web/link_files.hpp"
#include "web/links.hpp"
#include "web/routes.hpp"

namespace jobperf::cli {

// What a link to a page holds, so that another process can take the page over.
struct PageAddress {
  int port = 0;
  std::string secret;
};

// A page's port, secret and link. Signals must have been blocked before. Throws Error.
class PageServer {
 public:
  PageServer(const Arguments& arguments, const std::optional<EnclosingJob>& enclosing,
             const PageAddress& inherited, std::string page, web::OwnerRoutes routes);

  PageAddress address() const { return {way_.port, way_.secret}; }
  bool is_writing() const { return server_.value().is_writing(); }
  // Keeps the link for `jobperf url`. Its link and tunnel are filled in here.
  void post(web::PostedLink link);
  void announce(const std::string& job_id) const;

 private:
  const Arguments* arguments_;
  web::Way way_;
  std::optional<http::Server> server_;
  std::optional<web::LinkFile> link_file_;
};

}  // namespace jobperf::cli
