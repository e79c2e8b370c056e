#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/sample.hpp"
#include "store/bytes.hpp"
#include "store/documents.hpp"
#include "store/journal_names.hpp"

// The format of a journal, which docs/storage.md describes.
namespace jobperf::store {

inline constexpr int journal_version = 1;
inline constexpr std::string_view journal_title = "jobperf journal ";

// These numbers are stored, so they must never change.
enum class RecordType : std::uint8_t {
  header = 1,
  job = 2,
  earlier_steps = 3,
  sources = 4,
  status = 5,
  gpu_labels = 6,
  sample = 7,
  closing = 8,
  processes = 9,
  last_sample = 10,  // a job's key, then a sample that goes on from another journal's
  erased = 11,       // in place of a record of a deleted job; readers pass over it as over any unknown type
  programs = 12,
  activity = 13,
};

struct Record {
  RecordType type = RecordType::closing;
  std::uint64_t part = 0;  // which of the recorder's jobs it is about
  std::string_view node;
  std::string_view content;
};

// The title line and the header record, for this process and this version's metrics.
std::string journal_start(double interval_seconds);
std::string frame_record(const Record& record);

struct Frame {
  std::optional<Record> record;  // empty if the bytes are damaged or too few
  size_t size = 0;               // how many bytes it takes, or would
};
Frame parse_frame(std::string_view bytes);

GpuLabels labels_of(const Sample& sample);
std::string encode_sample(const Sample& sample);

// Maps a journal's metrics to this version's.
class SampleDecoder {
 public:
  explicit SampleDecoder(const JournalHeader& header);
  Sample decode(std::string_view content, const GpuLabels& labels) const;

 private:
  std::vector<std::optional<Metric>> node_metrics_;
  std::vector<std::optional<GpuMetric>> gpu_metrics_;
};

}  // namespace jobperf::store
