#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "os/network.hpp"

namespace jobperf::http {

// A GET or HEAD, or a POST without a body.
struct Request {
  bool is_post = false;
  std::string path;
  std::map<std::string, std::string> query;
  std::multimap<std::string, std::string> headers;  // names in lower case
  os::Address peer{};

  // The header's value. Empty unless the header was sent exactly once.
  std::string header(const std::string& name) const;
};

struct Response {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  std::map<std::string, std::string> headers;
  bool is_for_the_owner = false;  // if so, it is compressed, and under load its connection is closed last
  int patience_seconds = 0;       // for so long, the handler is asked again before this is sent
};

// Fills in the path and the query. False if the target is malformed.
bool parse_target(std::string_view target, Request& request);

std::string gzip(std::string_view bytes);

}  // namespace jobperf::http
