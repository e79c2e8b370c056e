#pragma once

#include <functional>
#include <string>

namespace jobperf::os {

// Where -debug lines go; nowhere until this is called, which must be before any thread starts.
void set_debug_sink(std::function<void(const std::string&)> sink);
void debug(const std::string& line);

}  // namespace jobperf::os
