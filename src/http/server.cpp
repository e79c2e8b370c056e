#include "http/server.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <chrono>
#include <list>
#include <thread>

namespace jobperf::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Tcp = asio::ip::tcp;

constexpr std::uint32_t most_header_bytes = 32768;  // a portal's cookies are long
constexpr size_t most_connections = 64;
constexpr std::chrono::seconds request_time(10);
constexpr std::chrono::seconds response_time(60);
constexpr std::chrono::seconds farewell_time(1);
constexpr std::chrono::milliseconds asking_pause(200);

Response refusal(unsigned status, const char* sentence) {
  return {.status = status, .body = std::string(sentence) + "\n"};
}

os::Address peer_of(const Tcp::socket& socket) {
  beast::error_code ignored;
  const auto address = socket.remote_endpoint(ignored).address();
  return (address.is_v4() ? asio::ip::make_address_v6(asio::ip::v4_mapped, address.to_v4()) : address.to_v6())
      .to_bytes();
}

}  // namespace

// One request and its answer. Closing after each leaves no idle connections to keep track of.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Tcp::socket socket, const Handler& handler, std::atomic<int>& writes)
      : stream_(std::move(socket)), handler_(&handler), writes_(&writes) {
    parser_.header_limit(most_header_bytes);
    parser_.body_limit(0);
  }

  void start() {
    stream_.expires_after(request_time);
    beast::http::async_read(stream_, buffer_, parser_,
                            [self = shared_from_this()](beast::error_code error, size_t /*bytes*/) {
                              if (error != beast::error::timeout && self->stream_.socket().is_open())
                                self->send_when_ready(error, 0);
                            });
  }

  // When there are too many connections, strangers' are closed before the owner's.
  bool serves_the_owner() const { return serves_the_owner_; }
  void close() { stream_.close(); }

 private:
  void send_when_ready(beast::error_code error, int askings) {
    Response response = answer(error);
    if (asking_pause * askings >= std::chrono::seconds(response.patience_seconds))
      return send(std::move(response));
    pause_.expires_after(asking_pause);
    pause_.async_wait([self = shared_from_this(), askings](beast::error_code /*error*/) {
      if (self->stream_.socket().is_open()) self->send_when_ready({}, askings + 1);
    });
  }

  Response answer(beast::error_code error) {
    using beast::http::verb;
    if (error == beast::http::error::header_limit || error == beast::http::error::buffer_overflow)
      return refusal(431, "The request is too long.");
    if (error == beast::http::error::body_limit) return refusal(413, "A request here has no body.");
    Request request{.peer = peer_of(stream_.socket())};
    const auto& message = parser_.get();
    if (error || !parse_target({message.target().data(), message.target().size()}, request))
      return refusal(400, "The request is malformed.");
    request.is_post = message.method() == verb::post;
    if (message.method() != verb::get && message.method() != verb::head && !request.is_post)
      return refusal(405, "Only GET, HEAD and POST are served.");
    for (const auto& field : message) {
      std::string name(field.name_string());
      std::ranges::transform(name, name.begin(),
                             [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
      request.headers.emplace(name, field.value());
    }
    try {
      Response response = (*handler_)(request);
      serves_the_owner_ = response.is_for_the_owner;
      if (response.is_for_the_owner && response.body.size() > 1024 &&
          request.header("accept-encoding").find("gzip") != std::string::npos) {
        response.body = gzip(response.body);
        response.headers["Content-Encoding"] = "gzip";
      }
      return response;
    } catch (const std::exception&) {
      return refusal(500, "The answer could not be made.");
    }
  }

  void send(Response response) {
    response_.result(response.status);
    response_.set("Content-Type", response.content_type);
    response_.set("Cache-Control", "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    if (response.status == 405) response_.set("Allow", "GET, HEAD");
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.keep_alive(false);
    response_.content_length(response.body.size());
    if (parser_.get().method() != beast::http::verb::head) response_.body() = std::move(response.body);
    stream_.expires_after(response_time);
    if (serves_the_owner_) ++*writes_;
    beast::http::async_write(stream_, response_,
                             [self = shared_from_this()](beast::error_code error, size_t /*bytes*/) {
                               if (self->serves_the_owner_) --*self->writes_;
                               if (error) return;
                               shutdown(self->stream_.socket().native_handle(), SHUT_WR);
                               self->stream_.expires_after(farewell_time);
                               self->drain(16);
                             });
  }

  // Closing with bytes unread would reset the connection, and the client might not see the refusal.
  void drain(int reads_left) {
    buffer_.clear();
    stream_.async_read_some(
        buffer_.prepare(most_header_bytes),
        [self = shared_from_this(), reads_left](beast::error_code error, size_t /*bytes*/) {
          if (!error && reads_left > 0) self->drain(reads_left - 1);
        });
  }

  beast::tcp_stream stream_;
  asio::steady_timer pause_{stream_.get_executor()};
  const Handler* handler_;
  std::atomic<int>* writes_;  // to the owner, that are under way
  beast::flat_buffer buffer_{size_t{2} * most_header_bytes};
  beast::http::request_parser<beast::http::string_body> parser_;
  beast::http::response<beast::http::string_body> response_;
  bool serves_the_owner_ = false;
};

class Server::Loop {
 public:
  Loop(os::Fd listener, Handler handler)
      : handler_(std::move(handler)), acceptor_(context_), pause_(context_) {
    int family = AF_INET;
    socklen_t size = sizeof family;
    getsockopt(listener.get(), SOL_SOCKET, SO_DOMAIN, &family, &size);
    protocol_ = family == AF_INET6 ? Tcp::v6() : Tcp::v4();
    acceptor_.assign(protocol_, listener.release());
    await_client();
  }

  int port() const { return acceptor_.local_endpoint().port(); }
  bool is_writing() const { return writes_ > 0; }
  void stop() { context_.stop(); }

  void run() {
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it costs one client its answer
      }
    }
  }

 private:
  void await_client() {
    acceptor_.async_wait(Tcp::acceptor::wait_read, [this](beast::error_code /*error*/) {
      // A few hundred clients a second at most, so that a flood takes little of the job's CPU time.
      pause_.expires_after(std::chrono::milliseconds(2));
      pause_.async_wait([this](beast::error_code /*error*/) { await_client(); });
      accept_client();
    });
  }

  // Asio's accept does not set close-on-exec, so the commands that jobperf starts would inherit the socket.
  void accept_client() {
    const int socket = accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) return;
    exchanges_.remove_if([](const auto& exchange) { return exchange.expired(); });
    if (exchanges_.size() >= most_connections) drop_the_oldest();
    const auto exchange =
        std::make_shared<Exchange>(Tcp::socket(context_, protocol_, socket), handler_, writes_);
    exchanges_.push_back(exchange);
    exchange->start();
  }

  void drop_the_oldest() {
    auto oldest = std::ranges::find_if(
        exchanges_, [](const auto& exchange) { return !exchange.lock()->serves_the_owner(); });
    if (oldest == exchanges_.end()) oldest = exchanges_.begin();
    oldest->lock()->close();
    exchanges_.erase(oldest);
  }

  Handler handler_;
  std::atomic<int> writes_ = 0;
  asio::io_context context_{1};
  Tcp protocol_ = Tcp::v4();
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  std::list<std::weak_ptr<Exchange>> exchanges_;
};

Server::Server(os::Fd listener, Handler handler)
    : loop_(std::make_shared<Loop>(std::move(listener), std::move(handler))), port_(loop_->port()) {
  std::thread([loop = loop_] { loop->run(); }).detach();
}

bool Server::is_writing() const {
  return loop_->is_writing();
}

Server::~Server() {
  loop_->stop();
}

}  // namespace jobperf::http
