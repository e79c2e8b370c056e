#include "web/routes.hpp"

#include "model/error.hpp"
#include "view/printable.hpp"

namespace jobperf::web {

http::Response sentence_response(unsigned status, const std::string& text) {
  return {.status = status, .body = view::printable(text) + "\n"};
}

http::Response json_response(std::string body) {
  return {.content_type = "application/json", .body = std::move(body), .is_for_the_owner = true};
}

http::Response not_yet(http::Response response, int seconds) {
  response.is_for_the_owner = true;
  response.patience_seconds = seconds;
  return response;
}

http::Response no_view_response(const std::string& problem, const char* sentence) {
  constexpr int within_the_pages_patience_seconds = 3;
  return problem.empty() ? not_yet(sentence_response(503, sentence), within_the_pages_patience_seconds)
                         : sentence_response(503, problem);
}

std::function<http::Response(const http::Request&)> guarded(Access access, std::string page,
                                                            OwnerRoutes routes) {
  return [access = std::move(access), page = std::move(page),
          routes = std::move(routes)](const http::Request& request) -> http::Response {
    if (request.is_post != (request.path == "/api/why")) {
      http::Response refusal = sentence_response(405, "/api/why takes POST, and all else GET and HEAD.");
      refusal.headers["Allow"] = request.is_post ? "GET, HEAD" : "POST";
      return refusal;
    }
    if (request.path == "/")
      return {
          .content_type = "text/html; charset=utf-8", .body = page, .headers = {{"X-Frame-Options", "DENY"}}};
    if (!access.admits(request)) {
      http::Response refusal =
          sentence_response(401, "This needs the secret from the link that 'jobperf url JOB' prints.");
      refusal.headers["WWW-Authenticate"] = "Bearer";
      return refusal;
    }
    try {
      return routes(request, {.has_the_secret = access.is_given_the_secret(request)});
    } catch (const UsageError& error) {
      return sentence_response(400, error.what());
    } catch (const Error& error) {
      return sentence_response(503, error.what());
    }
  };
}

}  // namespace jobperf::web
