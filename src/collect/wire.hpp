#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "model/activity.hpp"
#include "model/node_detail.hpp"
#include "model/programs.hpp"
#include "model/sample.hpp"

// What samplers and the collector say to each other; docs/architecture.md describes the format.
namespace jobperf::wire {

// `srun --label` may split a longer line.
inline constexpr size_t max_line_bytes = 900;

// What the collector sends to its samplers. A sampler exits if it gets nothing within the time-out.
inline constexpr std::string_view heartbeat = "beat\n";
inline constexpr std::string_view stop_request = "stop\n";
inline constexpr std::string_view detail_request = "detail ";  // then a node, or none, and a line break
inline constexpr std::string_view look_request = "why ";
inline constexpr double heartbeat_interval_seconds = 5;
inline constexpr double heartbeat_timeout_seconds = 20;

std::string look_request_line(const LookRequest& request);
LookRequest parse_look_request(std::string_view line);

struct CannotSample {
  std::string reason;
};

struct Message {
  std::string node;
  std::variant<NodeSources, Sample, NodeDetail, ProgramList, NodeActivity, CannotSample> content;
};

class Encoder {
 public:
  explicit Encoder(const std::string& node);

  // Whole lines, with their line breaks. Valid until the next call.
  const std::string& encode(const NodeSources& sources);
  const std::string& encode(const Sample& sample);
  const std::string& encode(const NodeDetail& detail);
  const std::string& encode(const ProgramList& programs);
  const std::string& encode(const NodeActivity& activity);

 private:
  const std::string& frame(std::string_view payload);

  std::string node_;
  std::string payload_;  // these two are kept, so that a routine sample allocates nothing
  std::string lines_;
  std::int64_t sequence_ = 0;
};

// Reads the interleaved lines of several samplers. Noise, damaged lines and repeats yield nothing.
class Decoder {
 public:
  std::optional<Message> decode(std::string_view line);

 private:
  struct Assembly {
    std::int64_t delivered = -1;
    std::int64_t sequence = -1;
    std::int64_t parts = 0;
    std::string payload;
  };

  std::map<std::string, Assembly, std::less<>> assemblies_;
};

}  // namespace jobperf::wire
