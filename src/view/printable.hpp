#pragma once

#include <string>
#include <string_view>

namespace jobperf::view {

// Text from a job with everything that a terminal would act on, and any broken UTF-8, written as an escape.
std::string printable(std::string_view text);

// The terminal columns that printable text takes.
size_t display_width(std::string_view text);

std::string cut_to_width(std::string_view text, size_t width);

inline bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

// Breaks printable text at spaces, so that it fits beside an indent. Each line but the first is indented.
std::string wrap(std::string_view text, size_t indent, size_t width);

}  // namespace jobperf::view
