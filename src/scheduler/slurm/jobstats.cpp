#include "scheduler/slurm/jobstats.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "model/text.hpp"

namespace jobperf::slurm {
namespace {

using Json = nlohmann::json;
using Bytes = std::vector<unsigned char>;

Bytes from_base64(std::string_view text) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  Bytes bytes;
  size_t bits = 0;
  unsigned pending = 0;
  for (const char character : text) {
    const size_t value = alphabet.find(character);
    if (value == std::string_view::npos) break;
    bits = (bits << 6U) | value;
    pending += 6;
    if (pending < 8) continue;
    pending -= 8;
    bytes.push_back(static_cast<unsigned char>(bits >> pending));
  }
  return bytes;
}

// Empty if it is damaged, or far larger than any job's summary.
Bytes gunzip(Bytes packed) {
  constexpr size_t largest_bytes = size_t{32} << 20U;
  constexpr int gzip_format = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_format) != Z_OK) return {};
  stream.next_in = packed.data();
  stream.avail_in = static_cast<unsigned>(packed.size());
  Bytes plain;
  int status = Z_OK;
  while (status == Z_OK && plain.size() < largest_bytes) {
    std::array<unsigned char, 4096> chunk{};
    stream.next_out = chunk.data();
    stream.avail_out = chunk.size();
    status = inflate(&stream, Z_NO_FLUSH);
    plain.insert(plain.end(), chunk.begin(), chunk.end() - stream.avail_out);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END ? plain : Bytes();
}

const Json& member(const Json& object, const std::string& key) {
  static const Json nothing = Json::object();
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

// jobstats writes -1 for what it could not measure.
Figure number(const Json& value) {
  if (value.is_number() && value.get<double>() >= 0) return value.get<double>();
  return Absent{"the jobstats summary lacks it"};
}

std::vector<JobstatsGpu> gpus_of(const Json& node) {
  const Json& utilization = member(node, "gpu_utilization");
  const Json& used = member(node, "gpu_used_memory");
  const Json& total = member(node, "gpu_total_memory");
  std::set<std::string> labels;
  for (const Json* by_label : {&utilization, &used, &total}) {
    if (!by_label->is_object()) continue;
    for (const auto& entry : by_label->items()) labels.insert(entry.key());
  }
  std::vector<JobstatsGpu> gpus;
  gpus.reserve(labels.size());
  for (const auto& label : labels) {
    gpus.push_back({label, number(member(utilization, label)), number(member(used, label)),
                    number(member(total, label))});
  }
  return gpus;
}

}  // namespace

std::vector<JobstatsNode> parse_jobstats(std::string_view comment) {
  if (take_until(comment, ':') != "JS1") return {};
  constexpr std::ptrdiff_t most_containers = 1'000'000;  // each takes a hundred times its byte of text
  const Bytes text = gunzip(from_base64(comment));
  if (std::ranges::count(text, '{') + std::ranges::count(text, '[') > most_containers) return {};
  const Json summary = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const Json& nodes = member(summary, "nodes");
  std::vector<JobstatsNode> summaries;
  if (!nodes.is_object()) return summaries;
  for (const auto& entry : nodes.items()) {
    const Json& node = entry.value();
    summaries.push_back(
        {.allocation = {entry.key(), number(member(node, "cpus")), number(member(node, "total_memory"))},
         .cpu_seconds = number(member(node, "total_time")),
         .memory_peak_bytes = number(member(node, "used_memory")),
         .gpus = gpus_of(node)});
  }
  return summaries;
}

}  // namespace jobperf::slurm
