#include "stacks/unwinder.hpp"

#include <libunwind.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <new>
#include <optional>

// libunwind exports this for those who bring their own accessors, but leaves it out of its headers.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*,
                                                  unw_proc_info_t*, int, void*);

namespace jobperf::stacks {
namespace {

#if defined(__x86_64__)
constexpr std::array<size_t, 6> preserved_registers = {3, 6, 12, 13, 14, 15};
constexpr std::uint64_t return_address_mask = ~std::uint64_t{0};
constexpr bool frame_pointer_gives_stack_pointer = true;
constexpr std::uint64_t system_call_code = 0x050f;
constexpr std::uint64_t system_call_bytes = 2;
#else
// With the link register, which libunwind falls back on: if that were 0, it would report the stack's end.
constexpr std::array<size_t, 12> preserved_registers = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30};
constexpr std::uint64_t return_address_mask = (std::uint64_t{1} << 48) - 1;  // the rest may be a signature
constexpr bool frame_pointer_gives_stack_pointer = false;
constexpr std::uint64_t system_call_code = 0xd4000001;
constexpr std::uint64_t system_call_bytes = 4;
#endif

enum class StepResult : std::uint8_t { caller, outermost, failure };

// The way from one frame to its caller's. libunwind is shown each file at an address of the file's own, above
// any stack, so that one cache of its rules serves all processes and never goes stale.
struct FrameStep {
  const Snapshot& snapshot;
  Registers registers{};
  ElfFile* elf = nullptr;
  int reads_left = 0;  // damaged tables can loop
  bool is_past_copy = false;
  bool is_interrupted = true;  // by the sample or a signal, so its address is no return address

  std::uint64_t file_base() const { return std::uint64_t{1} << 63 | elf->id() << ElfFile::address_bits; }

  std::optional<std::uint64_t> stack_word(std::uint64_t address) {
    const std::uint64_t start = snapshot.registers[stack_pointer];
    std::uint64_t word = 0;
    if (address < start) return std::nullopt;
    if (address - start > snapshot.stack.size() || snapshot.stack.size() - (address - start) < sizeof word) {
      is_past_copy = true;
      return std::nullopt;
    }
    std::memcpy(&word, &snapshot.stack[address - start], sizeof word);
    return word;
  }
};

int access_memory(unw_addr_space_t, unw_word_t address, unw_word_t* value, int is_write, void* context) {
  auto& step = *static_cast<FrameStep*>(context);
  *value = 0;
  if (is_write != 0 || --step.reads_left < 0) return -UNW_EINVAL;
  const std::uint64_t in_file = address - step.file_base();
  const auto word =
      in_file >> ElfFile::address_bits == 0 ? step.elf->word_at(in_file) : step.stack_word(address);
  *value = word.value_or(0);
  return word ? 0 : -UNW_EINVAL;
}

int access_register(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int is_write, void* context) {
  const auto& registers = static_cast<FrameStep*>(context)->registers;
  if (is_write != 0 || static_cast<size_t>(number) >= registers.size()) return -UNW_EBADREG;
  *value = registers[static_cast<size_t>(number)];
  return 0;
}

int find_frame_rules(unw_addr_space_t space, unw_word_t address, unw_proc_info_t* rules, int needs_all,
                     void* context) {
  auto& step = *static_cast<FrameStep*>(context);
  const auto& index = step.elf->frame_index();
  unw_dyn_info_t table{};
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.start_ip = address;
  table.end_ip = address + 1;
  table.u.rti.segbase = step.file_base() + index.base;
  table.u.rti.table_data = step.file_base() + index.address;
  table.u.rti.table_len = index.entries;
  const int status = UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, rules, needs_all, context);
  // After any other error, libunwind would guess at the caller.
  return status < 0 ? -UNW_ESTOPUNWIND : 0;
}

thread_local sigjmp_buf* fault_exit = nullptr;

// libunwind trusts the tables: it uses their register numbers as indices, and divides as they say. It holds
// no lock meanwhile, so a fault there can be made a failed step.
class FaultGuard {
 public:
  FaultGuard() {
    struct sigaction action{};
    action.sa_flags = static_cast<int>(SA_NODEFER | SA_RESETHAND);
    action.sa_handler = [](int) {
      if (fault_exit != nullptr) siglongjmp(*fault_exit, 1);
    };
    for (size_t i = 0; i < faults.size(); ++i) sigaction(faults[i], &action, &before_[i]);
  }
  FaultGuard(const FaultGuard&) = delete;
  FaultGuard& operator=(const FaultGuard&) = delete;
  ~FaultGuard() {
    for (size_t i = 0; i < faults.size(); ++i) sigaction(faults[i], &before_[i], nullptr);
  }

  // As unw_step. After a fault, the guard is spent.
  int step(unw_cursor_t& cursor) {
    if (is_spent_) return -UNW_EBADFRAME;
    sigjmp_buf exit;
    if (sigsetjmp(exit, 0) != 0) {
      fault_exit = nullptr;
      is_spent_ = true;
      return -UNW_EBADFRAME;
    }
    fault_exit = &exit;
    const int status = unw_step(&cursor);
    fault_exit = nullptr;
    return status;
  }

 private:
  static constexpr std::array faults = {SIGSEGV, SIGBUS, SIGFPE};
  std::array<struct sigaction, faults.size()> before_{};
  bool is_spent_ = false;
};

StepResult step_by_tables(unw_addr_space_t space, FaultGuard& guard, FrameStep& step,
                          const CodePlace& place) {
  step.elf = place.elf;
  step.registers[program_counter] = step.file_base() + place.address;
  unw_cursor_t cursor;
  if (unw_init_remote(&cursor, space, &step) < 0) return StepResult::failure;
  const int status = guard.step(cursor);
  if (status <= 0) return status == 0 ? StepResult::outermost : StepResult::failure;

  Registers caller{};
  if (unw_get_reg(&cursor, UNW_REG_IP, &caller[program_counter]) < 0 ||
      unw_get_reg(&cursor, UNW_REG_SP, &caller[stack_pointer]) < 0) {
    return StepResult::failure;
  }
  // Only a function that has called nothing can do without a frame.
  if (caller[stack_pointer] < step.registers[stack_pointer] + (step.is_interrupted ? 0 : 1))
    return StepResult::failure;
  for (const size_t number : preserved_registers) {
    // In an epilogue, the tables still point below the stack pointer for a register that has been restored.
    if (unw_get_reg(&cursor, static_cast<int>(number), &caller[number]) < 0)
      caller[number] = step.registers[number];
  }
  step.registers = caller;
  step.is_interrupted = unw_is_signal_frame(&cursor) > 0;
  return StepResult::caller;
}

StepResult step_by_frame_pointer(FrameStep& step) {
  const std::uint64_t frame = step.registers[frame_pointer];
  if (frame < step.registers[stack_pointer] || frame % sizeof frame != 0) return StepResult::failure;
  const auto callers_frame = step.stack_word(frame);
  const auto return_address = step.stack_word(frame + sizeof frame);
  if (!callers_frame || !return_address) return StepResult::failure;
  step.registers[frame_pointer] = *callers_frame;
  step.registers[program_counter] = *return_address;
  step.registers[stack_pointer] = frame + 2 * sizeof frame;
  step.is_interrupted = false;
  return StepResult::caller;
}

unw_addr_space_t make_unwinding_space(size_t cached_rules) {
  unw_accessors_t accessors{};
  accessors.find_proc_info = find_frame_rules;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; };
  accessors.access_mem = access_memory;
  accessors.access_reg = access_register;
  accessors.access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) -> int {
    return -UNW_EBADREG;
  };
  unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
  if (space == nullptr) throw std::bad_alloc();
  unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
  // The first call only sets the cache up, at its default size.
  unw_set_cache_size(space, cached_rules, 0);
  unw_set_cache_size(space, cached_rules, 0);
  return space;
}

}  // namespace

Unwinder::Unwinder(size_t cached_rules) : space_(make_unwinding_space(cached_rules)) {}

Unwinder::~Unwinder() {
  unw_destroy_addr_space(space_);
}

bool Unwinder::unwind(const Snapshot& snapshot, CodeMap& code, int thread, std::vector<CodePlace>& places) {
  constexpr size_t most_frames = 128;
  constexpr int most_reads = 200'000;  // of a byte each, mostly
  places.assign(1, code.find(thread, snapshot.registers[program_counter]).value_or(CodePlace{}));
  if (!snapshot.is_64_bit) {
    places.front().elf = nullptr;
    return false;
  }
  FaultGuard guard;
  FrameStep step{.snapshot = snapshot, .registers = snapshot.registers, .reads_left = most_reads};
  bool knows_stack_pointer = true;
  while (places.size() < most_frames) {
    step.is_past_copy = false;
    const bool has_tables = places.back().elf != nullptr && knows_stack_pointer;
    auto result = has_tables ? step_by_tables(space_, guard, step, places.back()) : StepResult::failure;
    if (result == StepResult::failure && !step.is_past_copy) {
      result = step_by_frame_pointer(step);
      knows_stack_pointer = frame_pointer_gives_stack_pointer;
    }
    if (result != StepResult::caller) return result == StepResult::outermost;
    // A call may be the last instruction of its function, so the return address can lie in the next one.
    const std::uint64_t address = step.registers[program_counter] & return_address_mask;
    const auto place = code.find(thread, address - (step.is_interrupted ? 0 : 1));
    if (!place) break;
    places.push_back(*place);
  }
  return false;
}

bool follows_system_call(const CodePlace& place) {
  const auto word =
      place.elf != nullptr ? place.elf->word_at(place.address - system_call_bytes) : std::nullopt;
  return word && *word % (std::uint64_t{1} << (8 * system_call_bytes)) == system_call_code;
}

}  // namespace jobperf::stacks
