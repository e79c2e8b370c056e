#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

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
  // Stores the samples that are still in memory.
  void store_samples();
  // Stores the state too.
  void finish();

 private:
  // The samples of one node or GPU.
  struct Track {
    std::int64_t id = 0;
    Chunk chunk;
    std::optional<std::int64_t> chunk_row;
    // Row after row, each a time and its values. Adding to every column of every track in turn would miss the
    // CPU's cache each time.
    std::vector<double> news;

    size_t rows() const { return chunk.times.size() + (news.size() / (1 + chunk.columns.size())); }
  };

  using NodeTracks = std::map<std::string, Track>;  // by GPU

  Track open_track(const std::string& node, const std::string& gpu);
  Track& track_with_room(const std::string& node, const std::string& gpu, NodeTracks& tracks);
  void store_chunk(Track& track);

  Connection* connection_;
  std::int64_t segment_;
  double interval_seconds_ = 0;
  std::int64_t samples_ = 0;
  SegmentState state_;
  std::map<std::string, NodeTracks> tracks_;
  size_t track_count_ = 0;
};

}  // namespace jobperf::store
