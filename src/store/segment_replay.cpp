#include <queue>

#include "store/chunk.hpp"
#include "store/segment_reader.hpp"

namespace jobperf::store {
namespace {

// Walks through the rows of one node's or GPU's chunks.
class TrackCursor {
 public:
  TrackCursor(Database& database, const Segment& segment, const std::string& node, std::string gpu)
      : database_(&database), segment_(&segment), node_(&node), gpu_(std::move(gpu)) {
    fetch();
  }

  const std::string& gpu() const { return gpu_; }
  bool is_at_end() const { return row_ >= chunk_.times.size(); }
  double time() const { return chunk_.times[row_]; }

  template <class Table, class Values>
  void read(const Table& table, Values& values) const {
    auto column = chunk_.columns.begin();
    for (const auto& info : table) {
      if (const double value = (column++)->values[row_]; !std::isnan(value)) values[info.metric] = value;
    }
  }

  void advance() {
    if (++row_ == chunk_.times.size()) fetch();
  }

 private:
  void fetch() {
    row_ = 0;
    chunk_ = new_chunk(!gpu_.empty(), segment_->interval_seconds);
    database_->read([&](const Connection& connection) {
      if (!connection.integer("SELECT 1 FROM jobperf_takes WHERE id = ? AND journal = ?", segment_->id,
                              segment_->journal)) {
        throw Error("The recording was deleted while it was being read, so this is incomplete.");
      }
      Statement next = connection.query(
          "SELECT c.id, c.samples FROM jobperf_tracks t JOIN jobperf_chunks c ON c.track = t.id "
          "WHERE t.take = ? AND t.node = ? AND t.gpu = ? AND c.id > ? AND c.end_time > ? ORDER BY c.id LIMIT "
          "1",
          segment_->id, *node_, gpu_, chunk_row_, segment_->nodes.at(*node_).after_time);
      if (!next.step()) return;
      chunk_row_ = next.integer(0);
      chunk_ = decode_chunk(next.bytes(1), std::move(chunk_));
    });
  }

  Database* database_;
  const Segment* segment_;
  const std::string* node_;
  std::string gpu_;
  std::int64_t chunk_row_ = 0;
  Chunk chunk_;
  size_t row_ = 0;
};

struct NodeCursor {
  const std::string* name;
  const SegmentNode* part;
  TrackCursor own;
  std::vector<TrackCursor> gpus;

  // What has been folded since the segment was read is left out.
  bool has_more() const { return !own.is_at_end() && own.time() <= part->last_time; }

  Sample take_sample() {
    Sample sample{.time = own.time()};
    own.read(metric_table, sample.values);
    own.advance();
    for (auto& gpu : gpus) {
      while (!gpu.is_at_end() && gpu.time() < sample.time) gpu.advance();
      GpuSample& reading = sample.gpus.emplace_back(GpuSample{.uuid = gpu.gpu()});
      if (!gpu.is_at_end() && gpu.time() == sample.time) gpu.read(gpu_metric_table, reading.values);
    }
    return sample;
  }
};

}  // namespace

void replay_segment(Database& database, const Segment& segment, const History::Visitor& visit) {
  std::vector<NodeCursor> cursors;
  database.read([&](const Connection& /*connection*/) {
    for (const auto& [name, node] : segment.nodes) {
      NodeCursor& cursor = cursors.emplace_back(NodeCursor{&name, &node, {database, segment, name, ""}});
      for (const auto& gpu : node.gpus) cursor.gpus.emplace_back(database, segment, name, gpu);
    }
  });

  using Turn = std::pair<double, size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto enqueue = [&](size_t index) {
    if (cursors[index].has_more()) turns.emplace(cursors[index].own.time(), index);
  };
  for (size_t index = 0; index < cursors.size(); ++index) enqueue(index);
  while (!turns.empty()) {
    const size_t index = turns.top().second;
    turns.pop();
    NodeCursor& cursor = cursors[index];
    if (const Sample sample = cursor.take_sample(); sample.time > cursor.part->after_time)
      visit(*cursor.name, sample);
    enqueue(index);
  }
}

}  // namespace jobperf::store
