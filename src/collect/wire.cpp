#include "collect/wire.hpp"

#include <zlib.h>

#include <ranges>

#include "collect/wire_payload.hpp"
#include "model/sampler_options.hpp"
#include "model/text.hpp"

namespace jobperf::wire {
namespace {

constexpr std::string_view mark = "@jobperf1 ";  // with the version
constexpr size_t framing_bytes = 64;
constexpr std::int64_t max_parts = 10'000;

// For longer pieces zlib is faster, but uses tables eight times as large, which a waking sampler has to fetch
// from RAM.
constexpr size_t samplers_piece_bytes = 40;

std::string checksum(std::string_view text, size_t piece_bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  uLong sum = 0;
  for (size_t start = 0; start < text.size(); start += piece_bytes) {
    const auto piece = text.substr(start, piece_bytes);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): zlib takes unsigned bytes
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
  }
  std::string hexadecimal(8, '0');
  for (char& digit : std::views::reverse(hexadecimal)) digit = digits[std::exchange(sum, sum / 16) % 16];
  return hexadecimal;
}

std::optional<Message> decode_payload(std::string node, std::string_view payload) {
  const auto kind = take_until(payload, ' ');
  if (kind == "hello") return Message{std::move(node), decode_sources(payload)};
  if (kind == "detail") return Message{std::move(node), decode_detail(payload)};
  if (kind == "programs") return Message{std::move(node), decode_programs(payload)};
  if (kind == "activity") return Message{std::move(node), decode_activity(payload)};
  if (kind != "sample" && kind != "last") return std::nullopt;
  Sample sample = decode_sample(payload);
  sample.last = kind == "last";
  return Message{std::move(node), std::move(sample)};
}

}  // namespace

Encoder::Encoder(const std::string& node) : node_(escape(node).substr(0, max_line_bytes / 2)) {}

const std::string& Encoder::encode(const NodeSources& sources) {
  return frame("hello " + encode_fields(sources));
}

const std::string& Encoder::encode(const Sample& sample) {
  payload_ = sample.last ? "last " : "sample ";
  append_fields(sample, payload_);
  return frame(payload_);
}

const std::string& Encoder::encode(const NodeDetail& detail) {
  return frame("detail " + encode_fields(detail));
}

const std::string& Encoder::encode(const ProgramList& programs) {
  return frame("programs " + encode_fields(programs));
}

const std::string& Encoder::encode(const NodeActivity& activity) {
  return frame("activity " + encode_fields(activity));
}

const std::string& Encoder::frame(std::string_view payload) {
  const size_t room = max_line_bytes - framing_bytes - node_.size();
  const size_t parts = (payload.size() + room - 1) / room;
  lines_.clear();
  for (size_t part = 0; part < parts; ++part) {
    const size_t body_start = lines_.append(mark).size();
    append_number(static_cast<double>(sequence_), lines_.append(node_) += ' ');
    append_number(static_cast<double>(part + 1), lines_ += ' ');
    append_number(static_cast<double>(parts), lines_ += '/');
    (lines_ += ' ').append(payload.substr(part * room, room));
    const std::string sum = checksum(std::string_view(lines_).substr(body_start), samplers_piece_bytes);
    (lines_ += ' ').append(sum) += '\n';
  }
  ++sequence_;
  return lines_;
}

std::optional<Message> Decoder::decode(std::string_view line) {
  const size_t start = line.rfind(mark);  // a line cut short by a full pipe runs into the next
  if (start == std::string_view::npos) {
    const size_t failure = line.find(sampler_failure_mark);
    if (failure == std::string_view::npos) return std::nullopt;
    line.remove_prefix(failure + sampler_failure_mark.size());
    const auto node = take_until(line, ' ');
    return Message{std::string(node), CannotSample{std::string(trim(line))}};
  }

  line = trim(line.substr(start + mark.size()));
  const size_t body_end = line.rfind(' ');
  auto body = line.substr(0, body_end);
  if (body_end == std::string_view::npos || line.substr(body_end + 1) != checksum(body, max_line_bytes))
    return std::nullopt;
  const auto node = take_until(body, ' ');
  const auto sequence = parse_integer(take_until(body, ' '));
  const auto part = parse_integer(take_until(body, '/'));
  const auto parts = parse_integer(take_until(body, ' '));
  if (!sequence || !part || !parts || *parts > max_parts) return std::nullopt;

  Assembly& assembly = assemblies_[std::string(node)];
  if (*sequence <= assembly.delivered) return std::nullopt;
  if (*part == 1) assembly = {.delivered = assembly.delivered, .sequence = *sequence};
  if (*sequence != assembly.sequence || *part != assembly.parts + 1) return std::nullopt;
  assembly.payload += body;
  if (++assembly.parts < *parts) return std::nullopt;
  assembly.delivered = *sequence;
  return decode_payload(unescape(node), assembly.payload);
}

}  // namespace jobperf::wire
