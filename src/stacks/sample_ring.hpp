#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace jobperf::stacks {

// By their numbers in DWARF.
#if defined(__x86_64__)
using Registers = std::array<std::uint64_t, 17>;
inline constexpr size_t frame_pointer = 6, stack_pointer = 7, program_counter = 16;
#elif defined(__aarch64__)
using Registers = std::array<std::uint64_t, 33>;
inline constexpr size_t frame_pointer = 29, stack_pointer = 31, program_counter = 32;
#else
#error "Stacks can be sampled only on x86-64 and aarch64."
#endif

// A thread at one instant.
struct Snapshot {
  Registers registers{};
  std::string_view stack;  // from the stack pointer upwards
  bool is_64_bit = true;
};

// A range of a process's memory that holds code.
struct CodeRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;  // in the file
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::string_view path;
};

struct RingRecord {
  enum class Kind : std::uint8_t { none, sample, new_code, exec, loss, other };
  Kind kind = Kind::none;
  Snapshot snapshot;  // of a sample
  CodeRange range;    // of new code
};

// One record of the kernel's, with its header. The views point into the bytes.
RingRecord parse_ring_record(std::string_view bytes);

// The kernel's samples of one thread, in locked memory.
class SampleRing {
 public:
  SampleRing() = default;
  SampleRing(const SampleRing&) = delete;
  SampleRing& operator=(const SampleRing&) = delete;
  ~SampleRing();

  // Returns 0 or an errno, which is ENOBUFS if not even a smaller ring may be locked. The size is a power of
  // two.
  int open(int thread, double samples_a_second, size_t wanted_bytes);
  // Takes the oldest record, whose views point into the buffer.
  RingRecord next(std::vector<char>& buffer);

 private:
  void* mapping_ = nullptr;  // a page of the kernel's counters, and then the ring
  size_t ring_bytes_ = 0;
};

}  // namespace jobperf::stacks
