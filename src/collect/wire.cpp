#include "collect/wire.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <charconv>
#include <cmath>

#include "model/sampler_options.hpp"
#include "model/text.hpp"

namespace jobperf::wire {
namespace {

constexpr std::string_view mark = "@jobperf1 ";  // with the version
constexpr size_t framing_bytes = 64;
constexpr std::int64_t max_parts = 10'000;

std::string checksum(std::string_view text) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): zlib takes unsigned bytes
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    escaped +=
        byte <= ' ' || byte >= 0x7f || byte == '%' ? fmt::format("%{:02x}", byte) : std::string(1, character);
  }
  return escaped;
}

std::string unescape(std::string_view text) {
  std::string plain(take_until(text, '%'));
  while (text.size() >= 2) {
    unsigned byte = '?';
    std::from_chars(text.data(), text.data() + 2, byte, 16);
    text.remove_prefix(2);
    plain += static_cast<char>(byte);
    plain += take_until(text, '%');
  }
  return plain;
}

NodeSources decode_sources(std::string_view fields) {
  const auto source = [](std::string_view name) {
    return name == name_of(Source::measured) ? Source::measured : Source::processes;
  };
  NodeSources sources;
  for (auto value : split(fields, ' ')) {
    const auto key = take_until(value, '=');
    if (key == "method") sources.method = unescape(value);
    if (key == "cpu") sources.cpu = source(value);
    if (key == "memory") sources.memory = source(value);
    if (key == "ended-steps") sources.ended_steps_cpu_seconds = parse_number(value).value_or(0);
    if (const auto metric = find_metric(key)) sources.absent[*metric] = unescape(value);
  }
  return sources;
}

Sample decode_sample(std::string_view fields, bool last) {
  Sample sample{.last = last};
  while (!fields.empty()) {
    auto value = take_until(fields, ' ');
    const auto key = take_until(value, '=');
    if (key == "time") sample.time = parse_number(value).value_or(0);
    if (const auto metric = find_metric(key)) sample.values[*metric] = parse_number(value);
  }
  return sample;
}

std::optional<Message> decode_payload(std::string node, std::string_view payload) {
  const auto kind = take_until(payload, ' ');
  if (kind == "hello") return Message{std::move(node), decode_sources(payload)};
  if (kind == "sample" || kind == "last")
    return Message{std::move(node), decode_sample(payload, kind == "last")};
  return std::nullopt;
}

}  // namespace

Encoder::Encoder(const std::string& node) : node_(escape(node).substr(0, max_line_bytes / 2)) {}

std::string Encoder::encode(const NodeSources& sources) {
  auto payload = fmt::format("hello method={} cpu={} memory={} ended-steps={:.6f}", escape(sources.method),
                             name_of(sources.cpu), name_of(sources.memory), sources.ended_steps_cpu_seconds);
  for (const auto& info : metric_table) {
    const std::string& reason = sources.absent[info.metric];
    if (!reason.empty()) payload += fmt::format(" {}={}", info.name, escape(reason));
  }
  return frame(payload);
}

std::string Encoder::encode(const Sample& sample) {
  auto payload = fmt::format("{} time={:.6f}", sample.last ? "last" : "sample", sample.time);
  for (const auto& info : metric_table) {
    if (const auto value = sample.values[info.metric]) {
      payload += fmt::format(" {}={}", info.name, std::round(*value * 1e6) / 1e6);
    }
  }
  return frame(payload);
}

std::string Encoder::frame(std::string_view payload) {
  const size_t room = max_line_bytes - framing_bytes - node_.size();
  const size_t parts = (payload.size() + room - 1) / room;
  std::string lines;
  for (size_t part = 0; part < parts; ++part) {
    const auto body =
        fmt::format("{} {} {}/{} {}", node_, sequence_, part + 1, parts, payload.substr(part * room, room));
    lines += fmt::format("{}{} {}\n", mark, body, checksum(body));
  }
  ++sequence_;
  return lines;
}

std::optional<Message> Decoder::decode(std::string_view line) {
  const size_t start = line.find(mark);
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
  if (body_end == std::string_view::npos || line.substr(body_end + 1) != checksum(body)) return std::nullopt;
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
