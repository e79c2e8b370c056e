#pragma once

#include <string>
#include <vector>

#include "model/sampler_options.hpp"
#include "os/fd.hpp"

// For a launcher that passes no streams on: the sampler connects to its collector. It proves itself with a
// hash of a secret that both have in their environment, since anyone can read a command line.
namespace jobperf {

// What a sampler exits with when it cannot connect.
inline constexpr int cannot_call_back_status = 3;

// The collector's end.
class CallBackListener {
 public:
  // Throws std::system_error.
  explicit CallBackListener(CallBack call_back);

  // For the sampler's command line.
  std::vector<std::string> arguments() const { return to_arguments(call_back_); }
  int fd() const { return listener_.get(); }
  // Accepts a connection without waiting. The result is closed unless the caller proves to be our sampler.
  os::Fd answer() const;

 private:
  CallBack call_back_;
  os::Fd listener_;
};

// The sampler's end: the connection becomes its input and output.
bool call_back(const CallBack& call_back);

}  // namespace jobperf
