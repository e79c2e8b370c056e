#include "store/journal_format.hpp"

#include <zlib.h>

#include <algorithm>

#include "os/identity.hpp"

namespace jobperf::store {
namespace {

constexpr char frame_mark = '\xa5';
constexpr size_t checksum_bytes = 4;
constexpr size_t longest_size_bytes = 4;  // so a record is below 256 MiB

std::string checksum_of(std::string_view bytes) {
  // NOLINTNEXTLINE(*-reinterpret-cast): zlib takes unsigned bytes
  auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  std::string lowest_first(checksum_bytes, '\0');
  for (char& byte : lowest_first) byte = static_cast<char>(std::exchange(sum, sum >> 8U));
  return lowest_first;
}

}  // namespace

std::string journal_start(double interval_seconds) {
  JournalHeader header{.writer = os::new_process_token(), .interval_seconds = interval_seconds};
  for (const auto& info : metric_table) header.node_metrics.emplace_back(info.name);
  for (const auto& info : gpu_metric_table) header.gpu_metrics.emplace_back(info.name);
  return std::string(journal_title) + std::to_string(journal_version) + "\n" +
         frame_record({.type = RecordType::header, .content = to_document(header)});
}

std::string frame_record(const Record& record) {
  ByteWriter payload;
  payload.count(static_cast<std::uint64_t>(record.type));
  payload.count(record.part);
  payload.text(record.node);
  payload.bytes += record.content;
  ByteWriter frame{{frame_mark}};
  frame.text(payload.bytes);
  return frame.bytes + checksum_of(frame.bytes);
}

Frame parse_frame(std::string_view bytes) {
  constexpr size_t shortest_frame_bytes = 1 + longest_size_bytes + checksum_bytes;
  if (bytes.size() < shortest_frame_bytes) return {.size = shortest_frame_bytes};
  const auto size_bytes = bytes.substr(1, longest_size_bytes);
  const auto ends_a_count = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (bytes.front() != frame_mark || std::ranges::none_of(size_bytes, ends_a_count)) return {};

  ByteReader reader(bytes.substr(1));
  const size_t payload_size = reader.count();
  const size_t checked_size = bytes.size() - reader.rest().size() + payload_size;
  Frame frame{.size = checked_size + checksum_bytes};
  if (frame.size > bytes.size() ||
      bytes.substr(checked_size, checksum_bytes) != checksum_of(bytes.substr(0, checked_size))) {
    return frame;
  }
  try {
    ByteReader payload(reader.rest().substr(0, payload_size));
    frame.record = {static_cast<RecordType>(payload.count()), payload.count(), payload.text(),
                    payload.rest()};
  } catch (const Damaged&) {
    return {};
  }
  return frame;
}

GpuLabels labels_of(const Sample& sample) {
  GpuLabels labels{sample.gpus, sample.gpu_problem};
  for (auto& gpu : labels.gpus) {
    for (const auto& info : gpu_metric_table) {
      if (gpu.values[info.metric]) gpu.values[info.metric] = {};
    }
  }
  return labels;
}

std::string encode_sample(const Sample& sample) {
  ByteWriter writer;
  writer.number(sample.time);
  writer.count(sample.last ? 1 : 0);
  for (const auto& info : metric_table) writer.number(sample.values[info.metric].value_or(no_value));
  for (const auto& gpu : sample.gpus) {
    for (const auto& info : gpu_metric_table) writer.number(gpu.values[info.metric].value_or(no_value));
  }
  return writer.bytes;
}

SampleDecoder::SampleDecoder(const JournalHeader& header) {
  for (const auto& name : header.node_metrics) node_metrics_.push_back(find_metric(metric_table, name));
  for (const auto& name : header.gpu_metrics) gpu_metrics_.push_back(find_metric(gpu_metric_table, name));
}

Sample SampleDecoder::decode(std::string_view content, const GpuLabels& labels) const {
  ByteReader reader(content);
  Sample sample{.time = reader.number(),
                .last = reader.count() != 0,
                .gpus = labels.gpus,
                .gpu_problem = labels.problem};
  if (std::isnan(sample.time)) throw Damaged("a sample has no time");
  const auto read_values = [&](const auto& metrics, auto& values) {
    for (const auto metric : metrics) {
      if (const double value = reader.number(); metric && !std::isnan(value)) values[*metric] = value;
    }
  };
  read_values(node_metrics_, sample.values);
  for (auto& gpu : sample.gpus) {
    if (!reader.rest().empty())
      read_values(gpu_metrics_, gpu.values);  // the labels' own record may be damaged
  }
  return sample;
}

}  // namespace jobperf::store
