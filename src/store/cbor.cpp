#include "store/cbor.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "store/error.hpp"

namespace jobperf::store {
namespace {

// A first byte has the type in its highest three bits. The others are a small argument, or tell its width.
constexpr unsigned cbor_type_shift = 5;
constexpr unsigned cbor_one_byte_follows = 24;
constexpr unsigned cbor_eight_bytes_follow = 27;
constexpr unsigned cbor_false = 20;
constexpr unsigned cbor_true = 21;
constexpr unsigned cbor_null = 22;

// These two keep the readers small enough to be inlined.
[[noreturn]] void throw_wrong_cbor_type() {
  throw Damaged("a document has an item of the wrong type");
}

[[noreturn]] void throw_cbor_cut_short() {
  throw Damaged("a document is cut short");
}

double from_half_precision(std::uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1fU);
  const auto fraction = static_cast<double>(bits & 0x3ffU);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1f)
    size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000U) != 0 ? -size : size;
}

}  // namespace

void CborWriter::head_of_width(CborType type, std::uint64_t argument, unsigned width_bytes) {
  const auto low_bits = width_bytes == 0
                            ? static_cast<unsigned>(argument)
                            : cbor_one_byte_follows + static_cast<unsigned>(std::countr_zero(width_bytes));
  bytes += static_cast<char>((static_cast<unsigned>(type) << cbor_type_shift) | low_bits);
  while (width_bytes > 0) bytes += static_cast<char>(argument >> (8 * --width_bytes));
}

void CborWriter::head(CborType type, std::uint64_t argument) {
  if (argument < cbor_one_byte_follows) return head_of_width(type, argument, 0);
  unsigned width_bytes = 1;
  while (width_bytes < sizeof(argument) && argument >> (8 * width_bytes) != 0) width_bytes *= 2;
  head_of_width(type, argument, width_bytes);
}

void CborWriter::null() {
  head(CborType::simple, cbor_null);
}

void CborWriter::boolean(bool value) {
  head(CborType::simple, value ? cbor_true : cbor_false);
}

void CborWriter::integer(std::int64_t value) {
  head(value < 0 ? CborType::negative : CborType::natural,
       static_cast<std::uint64_t>(value < 0 ? -1 - value : value));
}

void CborWriter::real(double value) {
  if (std::abs(value) <= std::numeric_limits<float>::max() &&
      static_cast<double>(static_cast<float>(value)) == value)
    return head_of_width(CborType::simple, std::bit_cast<std::uint32_t>(static_cast<float>(value)),
                         sizeof(float));
  head_of_width(CborType::simple, std::bit_cast<std::uint64_t>(value), sizeof(double));
}

void CborWriter::text(std::string_view value) {
  head(CborType::text, value.size());
  bytes += value;
}

CborReader::CborReader(std::string_view bytes) : rest_(bytes) {
  skip();
  if (!rest_.empty()) throw Damaged("a document goes on after its end");
  rest_ = bytes;
}

std::string_view CborReader::take_bytes(std::uint64_t count) {
  if (count > rest_.size()) throw_cbor_cut_short();
  const std::string_view taken(rest_.data(), count);
  rest_.remove_prefix(count);
  return taken;
}

CborType CborReader::next_type() const {
  if (rest_.empty()) throw_cbor_cut_short();
  return static_cast<CborType>(static_cast<unsigned char>(rest_.front()) >> cbor_type_shift);
}

inline CborReader::Head CborReader::take_head() {
  Head head{.type = next_type()};
  const unsigned low_bits = static_cast<unsigned char>(take_bytes(1).front()) & 0x1fU;
  if (head.type == CborType::tag || low_bits > cbor_eight_bytes_follow)
    throw Damaged("a document has an unknown item");
  if (low_bits < cbor_one_byte_follows) return {head.type, 0, low_bits};
  head.width_bytes = 1U << (low_bits - cbor_one_byte_follows);
  for (const char byte : take_bytes(head.width_bytes))
    head.argument = (head.argument << 8U) | static_cast<unsigned char>(byte);
  return head;
}

CborReader::Head CborReader::take_head(CborType wanted) {
  if (next_type() != wanted) throw_wrong_cbor_type();
  return take_head();
}

void CborReader::skip(int depth) {
  constexpr int deepest = 32;
  if (depth > deepest) throw Damaged("a document is nested too deeply");
  auto [type, width_bytes, argument] = take_head();
  if (type == CborType::bytes || type == CborType::text) take_bytes(argument);
  for (; (type == CborType::array || type == CborType::map) && argument > 0; --argument) {
    skip(depth + 1);
    if (type == CborType::map) skip(depth + 1);
  }
}

bool CborReader::take_if_null() {
  constexpr auto null_byte =
      static_cast<char>((static_cast<unsigned>(CborType::simple) << cbor_type_shift) | cbor_null);
  if (!rest_.starts_with(null_byte)) return false;
  rest_.remove_prefix(1);
  return true;
}

bool CborReader::take_if_text(std::string_view wanted) {
  // Most of a document is the names of fields, which are short and come as expected.
  const auto short_head = (static_cast<unsigned>(CborType::text) << cbor_type_shift) | wanted.size();
  if (wanted.size() < cbor_one_byte_follows && rest_.starts_with(static_cast<char>(short_head)) &&
      rest_.substr(1).starts_with(wanted)) {
    rest_.remove_prefix(1 + wanted.size());
    return true;
  }
  const std::string_view before = rest_;
  if (text() == wanted) return true;
  rest_ = before;
  return false;
}

bool CborReader::boolean() {
  const Head head = take_head(CborType::simple);
  if (head.width_bytes != 0 || (head.argument != cbor_true && head.argument != cbor_false))
    throw_wrong_cbor_type();
  return head.argument == cbor_true;
}

std::int64_t CborReader::integer() {
  const Head head = take_head();
  if (head.type != CborType::natural && head.type != CborType::negative)
    throw Damaged("a count is not a whole number");
  return static_cast<std::int64_t>(head.type == CborType::natural ? head.argument : ~head.argument);
}

double CborReader::real() {
  if (next_type() == CborType::natural) return static_cast<double>(take_head().argument);
  if (next_type() == CborType::negative) return -1 - static_cast<double>(take_head().argument);
  const Head head = take_head(CborType::simple);
  if (head.width_bytes == sizeof(double)) return std::bit_cast<double>(head.argument);
  if (head.width_bytes == sizeof(float))
    return std::bit_cast<float>(static_cast<std::uint32_t>(head.argument));
  if (head.width_bytes != 2) throw_wrong_cbor_type();
  return from_half_precision(head.argument);
}

std::string_view CborReader::text() {
  return take_bytes(take_head(CborType::text).argument);
}

}  // namespace jobperf::store
