#pragma once

#include <vector>

#include "stacks/code_map.hpp"
#include "stacks/sample_ring.hpp"

struct unw_addr_space;

namespace jobperf::stacks {

// Finds a snapshot's callers with libunwind, or by frame pointers where code has no unwinding tables.
class Unwinder {
 public:
  // libunwind never frees a cache of other than 128 rules, so a process should make few of those.
  explicit Unwinder(size_t cached_rules = 4096);
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder();

  // Gives at least one place, innermost first. True if the last is the thread's outermost frame.
  bool unwind(const Snapshot& snapshot, CodeMap& code, int thread, std::vector<CodePlace>& places);

 private:
  unw_addr_space* space_;
};

// Whether the instruction before the place is a system call.
bool follows_system_call(const CodePlace& place);

}  // namespace jobperf::stacks
