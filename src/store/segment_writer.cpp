#include "store/segment_writer.hpp"

#include <algorithm>
#include <utility>

#include "model/peak_news.hpp"
#include "store/rollup.hpp"

namespace jobperf::store {
namespace {

template <class Table, class Values>
void add_row(const Table& table, double time, const Values& values, std::vector<double>& rows) {
  rows.push_back(time);
  for (const auto& info : table) rows.push_back(values[info.metric].value_or(no_value));
}

void append_rows(const std::vector<double>& rows, Chunk& chunk) {
  const size_t width = 1 + chunk.columns.size();
  const auto append_column = [&](size_t place, std::vector<double>& values) {
    values.reserve(values.size() + (rows.size() / width));
    for (; place < rows.size(); place += width) values.push_back(rows[place]);
  };
  append_column(0, chunk.times);
  for (size_t place = 1; Column & column : chunk.columns) append_column(place++, column.values);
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
  NodeTracks& tracks = tracks_[node];
  add_row(metric_table, sample.time, sample.values, track_with_room(node, "", tracks).news);
  for (const auto& gpu : sample.gpus) {
    if (gpu.uuid.empty()) continue;  // the empty name is taken by the node's own track
    add_row(gpu_metric_table, sample.time, gpu.values, track_with_room(node, gpu.uuid, tracks).news);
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

SegmentWriter::Track& SegmentWriter::track_with_room(const std::string& node, const std::string& gpu,
                                                     NodeTracks& tracks) {
  auto found = tracks.find(gpu);
  if (found == tracks.end()) {
    found = tracks.emplace(gpu, open_track(node, gpu)).first;
    ++track_count_;
  }
  // Every track has a chunk in memory, so those of a wide job are shorter.
  constexpr size_t rows_in_memory = 1U << 17U;
  const size_t full_rows = std::clamp<size_t>(rows_in_memory / track_count_, 128, 1024);
  Track& track = found->second;
  if (track.rows() >= full_rows) {
    store_chunk(track);
    track = {track.id, track.chunk.successor()};
  }
  return track;
}

void SegmentWriter::store_chunk(Track& track) {
  if (track.news.empty()) return;
  append_rows(std::exchange(track.news, {}), track.chunk);
  const Chunk& chunk = track.chunk;
  connection_->run(
      "INSERT OR REPLACE INTO jobperf_chunks (id, track, start_time, end_time, rollups, samples) VALUES (?, "
      "?, ?, ?, ?, ?)",
      track.chunk_row, track.id, chunk.has_gap_before(0) ? chunk.times.front() : chunk.time_before,
      chunk.times.back(), Blob{encode_rollups(chunk)}, Blob{encode_chunk(chunk)});
  track.chunk_row = connection_->inserted_id();
}

void SegmentWriter::store_samples() {
  for (auto& [node, tracks] : tracks_) {
    for (auto& [gpu, track] : tracks) store_chunk(track);
  }
}

void SegmentWriter::finish() {
  // Each node's columns make room for the next one's.
  for (; !tracks_.empty(); tracks_.erase(tracks_.begin())) {
    for (auto& [gpu, track] : tracks_.begin()->second) store_chunk(track);
  }
  track_count_ = 0;
  connection_->run("UPDATE jobperf_takes SET first_time = ?, samples = ?, state = ? WHERE id = ?",
                   state_.timeline.first_time(), samples_, Blob{to_document(state_)}, segment_);
}

}  // namespace jobperf::store
