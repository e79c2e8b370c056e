#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jobperf::os {

// An id that is new each time the machine boots. Empty if the kernel does not give one.
std::string boot_id();

// A token that identifies this process across machines. Each call gives a new one, safe in a file name.
std::string new_process_token();

// Unknown for a process on another machine or in another PID namespace.
enum class Liveness : std::uint8_t { alive, dead, unknown };
Liveness liveness_of(std::string_view process_token);

// That many bytes from the kernel's random source, as two hexadecimal digits each.
std::string random_hex(size_t bytes);

}  // namespace jobperf::os
