#include "store/segment_writer.hpp"

#include <algorithm>

#include "model/peak_news.hpp"
#include "store/rollup.hpp"

namespace jobperf::store {
namespace {

template <class Table, class Values>
void add_row(const Table& table, double time, const Values& values, Chunk& chunk) {
  chunk.times.push_back(time);
  auto column = chunk.columns.begin();
  for (const auto& info : table) (column++)->values.push_back(values[info.metric].value_or(no_value));
}

}  // namespace

std::int64_t add_segment(Connection& connection, std::int64_t job_row, const std::string& journal,
                         std::int64_t part, double interval_seconds) {
  connection.run("INSERT INTO jobperf_takes (job, journal, part, interval_seconds) VALUES (?, ?, ?, ?)",
                 job_row, journal, part, interval_seconds);
  return connection.inserted_id();
}

SegmentWriter::SegmentWriter(Connection& connection, std::int64_t segment)
    : connection_(&connection), segment_(segment) {
  Statement row =
      connection.query("SELECT interval_seconds, samples, state FROM jobperf_takes WHERE id = ?", segment);
  if (!row.step()) throw Damaged("a segment is missing");
  interval_seconds_ = row.real(0).value_or(0);
  samples_ = row.integer(1);
  if (!row.bytes(2).empty()) state_ = from_document<SegmentState>(row.bytes(2));
}

void SegmentWriter::add(const std::string& node, Sample sample) {
  state_.timeline.add(node, sample);
  if (is_peak_news(sample)) return;
  sample = state_.timeline.as_counted(node, std::move(sample));
  add_row(metric_table, sample.time, sample.values, chunk_with_room(node, ""));
  for (const auto& gpu : sample.gpus) {
    if (gpu.uuid.empty()) continue;  // the empty name is taken by the node's own track
    add_row(gpu_metric_table, sample.time, gpu.values, chunk_with_room(node, gpu.uuid));
  }
  ++samples_;
}

SegmentWriter::Track SegmentWriter::open_track(const std::string& node, const std::string& gpu) {
  Track track{.chunk = new_chunk(!gpu.empty(), interval_seconds_)};
  connection_->run("INSERT OR IGNORE INTO jobperf_tracks (take, node, gpu) VALUES (?, ?, ?)", segment_, node,
                   gpu);
  track.id = connection_
                 ->integer("SELECT id FROM jobperf_tracks WHERE take = ? AND node = ? AND gpu = ?", segment_,
                           node, gpu)
                 .value_or(0);
  Statement last = connection_->query(
      "SELECT id, samples FROM jobperf_chunks WHERE track = ? ORDER BY id DESC LIMIT 1", track.id);
  if (last.step()) {
    track.chunk_row = last.integer(0);
    track.chunk = decode_chunk(last.bytes(1), std::move(track.chunk));
  }
  return track;
}

Chunk& SegmentWriter::chunk_with_room(const std::string& node, const std::string& gpu) {
  auto& tracks = tracks_[node];
  auto found = tracks.find(gpu);
  if (found == tracks.end()) {
    found = tracks.emplace(gpu, open_track(node, gpu)).first;
    ++track_count_;
  }
  // Every track has a chunk in memory, so those of a wide job are shorter.
  constexpr size_t rows_in_memory = 1U << 17U;
  const size_t full_rows = std::clamp<size_t>(rows_in_memory / track_count_, 128, 1024);
  Track& track = found->second;
  if (track.chunk.times.size() >= full_rows) {
    store_chunk(track);
    track = {track.id, track.chunk.successor()};
  }
  track.has_news = true;
  return track.chunk;
}

void SegmentWriter::store_chunk(Track& track) {
  if (!track.has_news) return;
  const Chunk& chunk = track.chunk;
  connection_->run(
      "INSERT OR REPLACE INTO jobperf_chunks (id, track, start_time, end_time, rollups, samples) VALUES (?, "
      "?, ?, ?, ?, ?)",
      track.chunk_row, track.id, chunk.has_gap_before(0) ? chunk.times.front() : chunk.time_before,
      chunk.times.back(), Blob{encode_rollups(chunk)}, Blob{encode_chunk(chunk)});
}

void SegmentWriter::finish() {
  for (auto& [node, tracks] : tracks_) {
    for (auto& [gpu, track] : tracks) store_chunk(track);
  }
  tracks_.clear();
  track_count_ = 0;
  connection_->run("UPDATE jobperf_takes SET first_time = ?, samples = ?, state = ? WHERE id = ?",
                   state_.timeline.first_time(), samples_, Blob{to_document(state_)}, segment_);
}

}  // namespace jobperf::store
