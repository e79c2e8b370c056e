#include "http/client.hpp"

#include <boost/asio/buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <stdexcept>

#include "os/clock.hpp"

namespace jobperf::http {
namespace {

constexpr size_t most_answer_bytes = size_t{64} << 20U;

std::string form_body(const Form& form) {
  constexpr std::string_view hex_digits = "0123456789ABCDEF";
  std::string body;
  for (const auto& [name, value] : form) {
    body.append(body.empty() ? "" : "&").append(name).append("=");
    for (const char letter : value) {
      const auto byte = static_cast<unsigned char>(letter);
      if (std::isalnum(byte) != 0) {
        body += letter;
      } else {
        body += {'%', hex_digits[byte / 16], hex_digits[byte % 16]};
      }
    }
  }
  return body;
}

os::Fd connect_to_authority(std::string host, int timeout_seconds) {
  int port = 80;
  if (const size_t colon = host.rfind(':'); colon != std::string::npos && !host.ends_with(']')) {
    std::from_chars(host.data() + colon + 1, host.data() + host.size(), port);
    host.resize(colon);
  }
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  os::Fd connection = os::connect_to(host, port, timeout_seconds);
  if (!connection) throw std::runtime_error("it takes no connection");
  return connection;
}

Response parse_response(const std::string& bytes) {
  boost::beast::http::response_parser<boost::beast::http::string_body> parser;
  parser.eager(true);
  parser.body_limit(most_answer_bytes);
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(bytes), error);
  if (!error && !parser.is_done()) parser.put_eof(error);
  if (error) throw std::runtime_error("its answer is cut short, or is not HTTP");
  return {.status = parser.get().result_int(), .body = std::move(parser.get().body())};
}

}  // namespace

Response post_form(const std::string& url, const Form& form, int timeout_seconds) {
  const double deadline = os::now() + timeout_seconds;
  const std::string rest = url.substr(std::string_view("http://").size());
  const std::string authority = rest.substr(0, rest.find('/'));
  const std::string body = form_body(form);
  const os::Fd connection = connect_to_authority(authority, timeout_seconds);
  // With this version the server closes the connection after its answer.
  const std::string request = "POST " + rest.substr(authority.size()) + " HTTP/1.0\r\nHost: " + authority +
                              "\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: " +
                              std::to_string(body.size()) + "\r\n\r\n" + body;
  if (!os::write_all(connection.get(), request)) throw std::runtime_error(os::error_text(errno));
  std::string answer;
  do {
    if (answer.size() > most_answer_bytes) throw std::runtime_error("its answer is larger than 64 MiB");
    if (os::now() >= deadline || !os::wait_readable({connection.get()}, deadline - os::now()).front())
      throw std::runtime_error("it did not answer within " + std::to_string(timeout_seconds) + " s");
  } while (os::read_some(connection.get(), answer));
  return parse_response(answer);
}

std::function<std::string(const Form&)> prometheus_client(const std::string& url) {
  if (url.empty()) return {};
  return [url](const Form& form) {
    constexpr int timeout_seconds = 10;
    Response response = post_form(url + "/api/v1/query_range", form, timeout_seconds);
    // Prometheus explains its own refusals in JSON.
    if (response.status != 200 && !response.body.starts_with('{'))
      throw std::runtime_error("it answers with status " + std::to_string(response.status));
    return std::move(response.body);
  };
}

}  // namespace jobperf::http
