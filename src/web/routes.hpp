#pragma once

#include <functional>
#include <string>

#include "http/message.hpp"
#include "web/access.hpp"

namespace jobperf::web {

// What the answer to a request may depend on, beside the request.
struct Visitor {
  bool has_the_secret = false;  // and is not only named by a portal, whose other pages could have sent it
};

using OwnerRoutes = std::function<http::Response(const http::Request&, const Visitor&)>;

// Gives everyone the page, which has no data, and only the owner anything else. Errors become sentences.
std::function<http::Response(const http::Request&)> guarded(Access access, std::string page,
                                                            OwnerRoutes routes);

http::Response sentence_response(unsigned status, const std::string& text);
http::Response json_response(std::string body);
// For that long, the server asks again in place of sending it. Proxies give up after a minute.
http::Response not_yet(http::Response response, int seconds);
// The problem, or else that there is nothing to show so far.
http::Response no_view_response(const std::string& problem, const char* sentence);

}  // namespace jobperf::web
