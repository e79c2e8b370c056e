#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/report.hpp"

// What a job needs of its limit although its peak does not show it.
namespace jobperf {

// How the script sizes a Java heap, as far as it shows.
enum class JavaHeap : std::uint8_t { unknown, by_limit, fixed };

JavaHeap java_heap_in(std::string_view script);

struct HiddenNeed {
  double node_bytes = 0;  // the peak included
  std::string why;
};

HiddenNeed hidden_need(const Report& run, double node_peak_bytes, JavaHeap heap);

// What a node read from page cache, and so would read from storage with less memory.
double cached_read_bytes(const NodeReport& node);

// The time that I/O may take next time, when it meets a busy file server and not the page cache.
double seconds_on_slow_storage(double bytes);

}  // namespace jobperf
