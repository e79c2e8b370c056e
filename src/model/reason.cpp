#include "model/reason.hpp"

#include <algorithm>

namespace jobperf {

std::shared_ptr<const char> Reason::shared_copy(std::string_view text) {
  if (text.empty()) return nullptr;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): one allocation, zeroed, for the text and its count of owners
  const auto copy = std::make_shared<char[]>(text.size() + 1);
  std::ranges::copy(text, copy.get());
  return {copy, copy.get()};
}

}  // namespace jobperf
