// libFuzzer's entry, for the target that FUZZ_TARGET names. scripts/fuzz builds and runs it.
#include <cstdint>

#include "fuzz/targets.hpp"
#include "os/system.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace jobperf;
  static const fuzz::Target target = fuzz::all_targets().at(os::environment_variable("FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});  // NOLINT(*-reinterpret-cast): bytes as text
  return 0;
}
