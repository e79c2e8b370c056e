#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "model/figure.hpp"
#include "tui/line.hpp"

namespace jobperf::tui {

// A share from 0 to 1; empty if it is absent.
Line meter(const Canvas& canvas, const Figure& share, size_t width, Ink ink);

// The newest of the shares, from the right: one to a column, or in a graph up to two. One that is not a
// number is a gap.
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
