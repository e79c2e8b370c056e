#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jobperf::os {

// Differs with each start of any machine; empty if the kernel does not say.
std::string boot_id();

// Names this process among all on any machine, and differs with each call. It is fit for a file name.
std::string new_process_token();

// Unknown for a process on another machine or in another PID namespace.
enum class Liveness : std::uint8_t { alive, dead, unknown };
Liveness liveness_of(std::string_view process_token);

// Twice as many hexadecimal digits, from the kernel's random source.
std::string random_hex(size_t bytes);

}  // namespace jobperf::os
