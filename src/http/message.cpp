#include "http/message.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <new>

namespace jobperf::http {
namespace {

std::optional<std::string> decode(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at] == '+' ? ' ' : text[at]);
    if (text[at] == '%') {
      const char* digits = text.data() + at + 1;
      if (at + 2 >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        return std::nullopt;
      at += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

}  // namespace

std::string Request::header(const std::string& name) const {
  return headers.count(name) == 1 ? headers.find(name)->second : "";
}

bool parse_target(std::string_view target, Request& request) {
  size_t end = std::min(target.find('?'), target.size());
  request.path = target.substr(0, end);
  while (end < target.size()) {
    const size_t start = end + 1;
    end = std::min(target.find('&', start), target.size());
    const std::string_view pair = target.substr(start, end - start);
    const size_t equals = std::min(pair.find('='), pair.size());
    const auto key = decode(pair.substr(0, equals));
    const auto value = decode(pair.substr(std::min(equals + 1, pair.size())));
    if (!key || !value) return false;
    request.query[*key] = *value;
  }
  return request.path.starts_with('/');
}

std::string gzip(std::string_view bytes) {
  constexpr int window_bits_with_gzip_header = 15 + 16;
  constexpr int usual_memory_level = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits_with_gzip_header, usual_memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());  // NOLINT(*-reinterpret-cast): zlib's bytes
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());  // NOLINT(*-reinterpret-cast)
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace jobperf::http
