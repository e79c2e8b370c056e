#include "store/bytes.hpp"

#include <zstd.h>

#include <memory>
#include <new>

namespace jobperf::store {
namespace {

// The lowest two bits of a stored number say how the rest is to be read.
enum NumberTag : std::uint8_t { absent_tag, whole_tag, millionths_tag };

}  // namespace

void ByteWriter::number(double value) {
  if (std::isnan(value)) return count(absent_tag);
  const bool is_whole = value == std::floor(value) || std::abs(value) > largest_fractional;
  count((zigzag(to_integer(is_whole ? value : value * millionths)) << 2U) |
        (is_whole ? whole_tag : millionths_tag));
}

double ByteReader::number() {
  const std::uint64_t tagged = count();
  const auto value = static_cast<double>(unzigzag(tagged >> 2U));
  if ((tagged & 3U) == absent_tag) return no_value;
  return (tagged & 3U) == whole_tag ? value : value / millionths;
}

std::string_view ByteReader::text() {
  const std::uint64_t size = count();
  if (size > rest_.size()) throw Damaged("a text is cut short");
  const std::string_view value = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return value;
}

std::string compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

std::string decompress(std::string_view frame) {
  constexpr std::uint64_t largest_bytes = 1U << 29U;
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > largest_bytes) throw Damaged("a compressed block has no valid header");
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size()) != size) {
    throw Damaged("a compressed block fails its checksum");
  }
  return bytes;
}

}  // namespace jobperf::store
