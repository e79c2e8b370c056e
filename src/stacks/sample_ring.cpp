#include "stacks/sample_ring.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "os/fd.hpp"

namespace jobperf::stacks {
namespace {

// With its registers, a sample is just under 16 KiB, so that a ring holds a whole number of them.
constexpr std::uint32_t copied_stack_bytes = 16000;
constexpr size_t smallest_ring_bytes = size_t{32} * 1024;

#if defined(__x86_64__)
constexpr std::uint64_t sampled_registers = 0xff01ff;  // without the flags and segments
size_t dwarf_number(size_t place_in_sample) {
  constexpr std::array<size_t, 9> first = {0, 3, 2, 1, 4, 5, 6, 7, 16};
  return place_in_sample < first.size() ? first[place_in_sample] : place_in_sample - 1;
}
#else
constexpr std::uint64_t sampled_registers = 0x1ffffffff;
size_t dwarf_number(size_t place_in_sample) {
  return place_in_sample;
}
#endif

std::string_view take_bytes(std::string_view& bytes, size_t count) {
  const auto taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

template <typename Field = std::uint64_t>
Field take_field(std::string_view& bytes) {
  Field field{};
  const auto taken = take_bytes(bytes, sizeof field);
  std::memcpy(&field, taken.data(), taken.size());
  return field;
}

RingRecord parse_sample_record(std::string_view bytes) {
  const auto abi = take_field(bytes);
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return {.kind = RingRecord::Kind::other};
  Snapshot snapshot{.is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64};
  for (size_t i = 0; i < snapshot.registers.size(); ++i)
    snapshot.registers[dwarf_number(i)] = take_field(bytes);
  const auto room_bytes = take_field(bytes);
  const auto room = take_bytes(bytes, room_bytes);
  snapshot.stack = room.substr(0, take_field(bytes));
  return {.kind = RingRecord::Kind::sample, .snapshot = snapshot};
}

RingRecord parse_mapping_record(std::string_view bytes) {
  struct Fields {
    std::uint32_t pid, thread;
    std::uint64_t start, length, offset;
    std::uint32_t device_major, device_minor;
    std::uint64_t inode, generation;
    std::uint32_t protection, flags;
  };
  const auto fields = take_field<Fields>(bytes);
  return {.kind = RingRecord::Kind::new_code,
          .range = {.start = fields.start,
                    .end = fields.start + fields.length,
                    .offset = fields.offset,
                    .device = makedev(fields.device_major, fields.device_minor),
                    .inode = fields.inode,
                    .path = bytes.substr(0, bytes.find('\0'))}};
}

size_t ring_page_bytes() {
  return static_cast<size_t>(getpagesize());
}

}  // namespace

RingRecord parse_ring_record(std::string_view bytes) {
  const auto header = take_field<perf_event_header>(bytes);
  if (header.type == PERF_RECORD_SAMPLE) return parse_sample_record(bytes);
  if (header.type == PERF_RECORD_MMAP2) return parse_mapping_record(bytes);
  if (header.type == PERF_RECORD_LOST) return {.kind = RingRecord::Kind::loss};
  const bool is_exec = header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
  return {.kind = is_exec ? RingRecord::Kind::exec : RingRecord::Kind::other};
}

SampleRing::~SampleRing() {
  if (mapping_ != nullptr) munmap(mapping_, ring_page_bytes() + ring_bytes_);
}

int SampleRing::open(int thread, double samples_a_second, size_t wanted_bytes) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = static_cast<std::uint64_t>(1e9 / samples_a_second);
  event.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.sample_regs_user = sampled_registers;
  event.sample_stack_user = copied_stack_bytes;
  event.exclude_kernel = event.exclude_hv = 1;
  event.mmap = event.mmap2 = event.comm = event.comm_exec = 1;
  // The mapping keeps the event alive, so a thread costs no descriptor.
  const os::Fd fd(
      static_cast<int>(syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!fd) return errno;
  const size_t page = ring_page_bytes();
  for (size_t bytes = std::max(wanted_bytes, page); bytes >= std::max(smallest_ring_bytes, page);
       bytes /= 2) {
    void* start = mmap(nullptr, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
    if (start != MAP_FAILED) {
      mapping_ = start;
      ring_bytes_ = bytes;
      return 0;
    }
    if (errno != EPERM && errno != ENOMEM) return errno;
  }
  return ENOBUFS;
}

RingRecord SampleRing::next(std::vector<char>& buffer) {
  auto* counters = static_cast<perf_event_mmap_page*>(mapping_);
  const std::string_view ring(static_cast<const char*>(mapping_) + ring_page_bytes(), ring_bytes_);
  const std::uint64_t tail = counters->data_tail;
  if (__atomic_load_n(&counters->data_head, __ATOMIC_ACQUIRE) == tail) return {};

  // Records are aligned, so a header never wraps round the ring's end. The rest may.
  const size_t start = tail % ring.size();
  perf_event_header header{};
  std::memcpy(&header, &ring[start], sizeof header);
  const size_t size = std::clamp<size_t>(header.size, sizeof header, ring.size());
  const size_t before_end = std::min(size, ring.size() - start);
  buffer.resize(std::max(buffer.size(), size));
  std::memcpy(buffer.data(), &ring[start], before_end);
  std::memcpy(buffer.data() + before_end, ring.data(), size - before_end);
  __atomic_store_n(&counters->data_tail, tail + size, __ATOMIC_RELEASE);

  return parse_ring_record({buffer.data(), size});
}

}  // namespace jobperf::stacks
