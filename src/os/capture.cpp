#include "os/capture.hpp"

#include <algorithm>
#include <memory>
#include <system_error>

#include "os/clock.hpp"
#include "os/exit_status.hpp"
#include "os/log.hpp"

namespace jobperf::os {
namespace {

constexpr size_t most_captured_bytes = size_t{512} << 20U;

Captured printed_too_much() {
  return {.status = 1, .errors = "it printed more than 512 MiB"};
}

struct Stream {
  Fd* fd;
  std::string* text;
};

// Returns false if `cancel_fd` became readable.
bool read_to_end(std::vector<Stream> streams, double deadline, int cancel_fd) {
  while (!streams.empty() && now() < deadline) {
    std::vector<int> fds{cancel_fd};
    for (const auto& stream : streams) fds.push_back(stream.fd->get());
    const auto ready = wait_readable(fds, deadline - now());
    if (ready.front()) return false;
    for (size_t i = 0; i < streams.size(); ++i) {
      const auto [fd, text] = streams[i];
      if (ready[i + 1] && (!read_some(fd->get(), *text) || text->size() > most_captured_bytes)) fd->close();
    }
    std::erase_if(streams, [](const Stream& stream) { return !*stream.fd; });
  }
  return true;
}

}  // namespace

std::vector<Captured> capture(const std::vector<Command>& commands, double timeout_seconds, int cancel_fd) {
  const double deadline = now() + timeout_seconds;
  std::vector<Captured> results(commands.size());
  std::vector<std::unique_ptr<Helper>> helpers(commands.size());
  std::vector<Stream> streams;
  for (size_t i = 0; i < commands.size(); ++i) {
    try {
      helpers[i] = std::make_unique<Helper>(commands[i], Helper::Lifetime::dies_with_parent);
      helpers[i]->input().close();
      streams.push_back({&helpers[i]->output(), &results[i].output});
      streams.push_back({&helpers[i]->errors(), &results[i].errors});
    } catch (const std::system_error& error) {
      results[i] = {.status = not_found_status, .errors = error.what()};
    }
  }

  const bool finished = read_to_end(streams, deadline, cancel_fd);
  for (size_t i = 0; i < commands.size(); ++i) {
    Captured& result = results[i];
    if (std::max(result.output.size(), result.errors.size()) > most_captured_bytes) {
      result = printed_too_much();
    } else if (helpers[i]) {
      result.status = helpers[i]->wait(finished ? deadline - now() : 0);
    }
    debug(commands[i].arguments.front() + ": " +
          (result.status ? "status " + std::to_string(*result.status) : "no answer") + ", " +
          std::to_string(result.output.size()) + " bytes" +
          (result.errors.empty() ? "" : ", " + result.errors));
  }
  return results;
}

Captured stream(const Command& command, double timeout_seconds,
                const std::function<void(std::string_view)>& take, int cancel_fd) {
  std::optional<Helper> helper;
  try {
    helper.emplace(command, Helper::Lifetime::dies_with_parent);
  } catch (const std::system_error& error) {
    return {.status = not_found_status, .errors = error.what()};
  }
  helper->input().close();
  Captured result;
  for (std::string piece; helper->output() || helper->errors(); piece.clear()) {
    const auto ready =
        wait_readable({helper->output().get(), helper->errors().get(), cancel_fd}, timeout_seconds);
    if (ready[2] || (!ready[0] && !ready[1])) return result;
    if (ready[0] && !read_some(helper->output().get(), piece)) helper->output().close();
    if (ready[1] && !read_some(helper->errors().get(), result.errors)) helper->errors().close();
    if (result.errors.size() > most_captured_bytes) return printed_too_much();
    take(piece);
  }
  result.status = helper->wait(timeout_seconds);
  return result;
}

}  // namespace jobperf::os
