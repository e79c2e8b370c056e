#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "model/figure.hpp"
#include "tui/line.hpp"

namespace jobperf::tui {

// A horizontal bar for a share from 0 to 1. It is empty if the share is absent.
Line meter(const Canvas& canvas, const Figure& share, size_t width, Ink ink);

// Shares over time, with the newest at the right. `bars` shows one in each column, and `graph` up to two. NaN
// is drawn as a gap.
Line bars(const Canvas& canvas, std::span<const float> shares, size_t width, Ink ink);
Lines graph(const Canvas& canvas, std::span<const float> shares, size_t width, size_t height, Ink ink);

// The width and height include the frame.
Lines boxed(const Canvas& canvas, const Line& title, const Line& aside, Lines body, size_t width,
            size_t height);
void append_beside(const Lines& right, Lines& left);

Line key_help(std::initializer_list<std::pair<std::string, std::string>> keys);

// In at most five columns: 1.5G, 320M.
std::string short_bytes(const Figure& bytes);
std::string decimal(const Figure& figure, int places);

// Keeps one of many rows chosen and in sight.
struct Scroll {
  size_t chosen = 0;
  size_t first = 0;
  size_t height = 1;

  void settle(size_t rows, size_t new_height);
};

}  // namespace jobperf::tui
