#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collect/call_back.hpp"
#include "os/process.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf {

// The bytes to and from one launch of samplers: its launcher's streams, or the connection that a sampler
// makes.
class SamplerChannel {
 public:
  // Throws std::system_error.
  explicit SamplerChannel(const SamplerLaunch& launch);

  // These are negative once the stream has closed.
  int output_fd();
  int errors_fd() { return launcher_ ? launcher_->errors().get() : -1; }
  void read_output(std::string& text);
  void read_errors();

  // The text is dropped if the pipe is full, or if the sampler has not connected yet.
  void send(std::string_view text);
  void close_input();
  void terminate();

  bool has_ended() { return output_fd() < 0 && errors_fd() < 0; }
  // The launcher's reason why the samplers ended. Empty if it gave none.
  std::string complaint();

 private:
  std::optional<CallBackListener> listener_;
  std::optional<os::Helper> launcher_;
  bool calls_back_;
  os::Fd connection_;
  std::string errors_;
};

}  // namespace jobperf
