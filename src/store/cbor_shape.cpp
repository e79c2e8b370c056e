#include "store/cbor_shape.hpp"

#include <cstdint>

#include "store/error.hpp"

namespace jobperf::store {
namespace {

// Those of RFC 8949's major types whose items have content after their argument.
enum CborType : std::uint8_t { cbor_bytes = 2, cbor_text = 3, cbor_array = 4, cbor_map = 5, cbor_tag = 6 };

std::string_view take_cbor_bytes(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) throw Damaged("a document is cut short");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

void skip_cbor_item(std::string_view& rest, int depth) {
  constexpr int deepest = 32;
  constexpr unsigned one_byte_follows = 24;
  constexpr unsigned eight_bytes_follow = 27;
  const unsigned head = static_cast<unsigned char>(take_cbor_bytes(rest, 1).front());
  const unsigned type = head >> 5U;
  const unsigned low_bits = head & 0x1fU;
  if (depth > deepest) throw Damaged("a document is nested too deeply");
  if (type == cbor_tag || low_bits > eight_bytes_follow) throw Damaged("a document has an unknown item");

  std::uint64_t argument = low_bits;
  if (low_bits >= one_byte_follows) {
    argument = 0;
    for (const char byte : take_cbor_bytes(rest, 1U << (low_bits - one_byte_follows)))
      argument = (argument << 8U) | static_cast<unsigned char>(byte);
  }
  if (type == cbor_bytes || type == cbor_text) take_cbor_bytes(rest, argument);
  for (; (type == cbor_array || type == cbor_map) && argument > 0; --argument) {
    skip_cbor_item(rest, depth + 1);
    if (type == cbor_map) skip_cbor_item(rest, depth + 1);
  }
}

}  // namespace

void check_cbor_shape(std::string_view bytes) {
  skip_cbor_item(bytes, 1);
}

}  // namespace jobperf::store
