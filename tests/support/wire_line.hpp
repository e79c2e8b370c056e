#pragma once

#include <fmt/core.h>
#include <zlib.h>

#include <string>
#include <string_view>

namespace jobperf {

// "NODE SEQUENCE PART/PARTS PAYLOAD" as a line that passes for a sampler's.
inline std::string with_checksum(std::string_view body) {
  // NOLINTNEXTLINE(*-reinterpret-cast): zlib takes unsigned bytes
  const auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return fmt::format("@jobperf1 {} {:08x}", body, sum);
}

}  // namespace jobperf
