#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "store/chunk.hpp"
#include "store/documents.hpp"
#include "store/sqlite.hpp"

namespace jobperf::store {

// A segment is one recorder's view of one job. Returns its id.
std::int64_t add_segment(Connection& connection, std::int64_t job_row, const std::string& journal,
                         std::int64_t part, double interval_seconds);

// Adds to a segment, going on from where it was left.
class SegmentWriter {
 public:
  SegmentWriter(Connection& connection, std::int64_t segment);

  SegmentState& state() { return state_; }
  void add(const std::string& node, Sample sample);
  // Stores what is still in memory.
  void finish();

 private:
  // The samples of one node or GPU.
  struct Track {
    std::int64_t id = 0;
    Chunk chunk;
    std::optional<std::int64_t> chunk_row;
    bool has_news = false;
  };

  Track open_track(const std::string& node, const std::string& gpu);
  Chunk& chunk_with_room(const std::string& node, const std::string& gpu);
  void store_chunk(Track& track);

  Connection* connection_;
  std::int64_t segment_;
  double interval_seconds_ = 0;
  std::int64_t samples_ = 0;
  SegmentState state_;
  std::map<std::string, std::map<std::string, Track>> tracks_;  // by node, then by GPU
  size_t track_count_ = 0;
};

}  // namespace jobperf::store
