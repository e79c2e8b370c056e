#include "os/log.hpp"

#include <utility>

namespace jobperf::os {
namespace {

std::function<void(const std::string&)>& debug_sink() {
  static std::function<void(const std::string&)> sink;
  return sink;
}

}  // namespace

void set_debug_sink(std::function<void(const std::string&)> sink) {
  debug_sink() = std::move(sink);
}

void debug(const std::string& line) {
  if (debug_sink()) debug_sink()(line);
}

}  // namespace jobperf::os
