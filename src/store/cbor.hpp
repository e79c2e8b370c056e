#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The part of CBOR (RFC 8949) that documents use: no tags, and no items without a stated length. Values go
// straight to and from bytes, since a tree of them in between would be most of what a fold costs.
namespace jobperf::store {

enum class CborType : std::uint8_t { natural, negative, bytes, text, array, map, tag, simple };

class CborWriter {
 public:
  std::string bytes;

  void null();
  void boolean(bool value);
  void integer(std::int64_t value);
  void real(double value);
  void text(std::string_view value);
  // That many items follow, or pairs of them.
  void array(size_t size) { head(CborType::array, size); }
  void map(size_t size) { head(CborType::map, size); }

 private:
  void head(CborType type, std::uint64_t argument);
  void head_of_width(CborType type, std::uint64_t argument, unsigned width_bytes);
};

// Each call takes the next item, and throws Damaged if that is of another type.
class CborReader {
 public:
  // Throws Damaged unless the bytes are one whole item, which nests no deeper than any document. So a
  // damaged file cannot make its reader overflow the stack.
  explicit CborReader(std::string_view bytes);

  CborType next_type() const;
  bool take_if_null();
  bool take_if_text(std::string_view wanted);

  bool boolean();
  std::int64_t integer();
  double real();
  std::string_view text();
  std::uint64_t array() { return take_head(CborType::array).argument; }
  std::uint64_t map() { return take_head(CborType::map).argument; }
  void skip() { skip(1); }

 private:
  struct Head {
    CborType type = CborType::natural;
    unsigned width_bytes = 0;  // of an argument that follows the first byte
    std::uint64_t argument = 0;
  };

  Head take_head();
  Head take_head(CborType wanted);
  std::string_view take_bytes(std::uint64_t count);
  void skip(int depth);

  std::string_view rest_;
};

}  // namespace jobperf::store
