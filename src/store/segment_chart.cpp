#include <algorithm>
#include <set>

#include "store/rollup.hpp"
#include "store/segment_reader.hpp"

namespace jobperf::store {
namespace {

// The points of some metrics of one node or GPU.
class TrackChart {
 public:
  TrackChart(const ChartRequest& request, bool is_gpu)
      : request_(&request),
        step_((request.end_time - request.start_time) / static_cast<double>(request.points)),
        wanted_(new_chunk(is_gpu, 0)) {
    const auto& names = is_gpu ? request.gpu_metrics : request.node_metrics;
    std::erase_if(wanted_.columns,
                  [&](const Column& column) { return std::ranges::count(names, column.name) == 0; });
    sums_.assign(wanted_.columns.size(), std::vector<SpreadSum>(request.points));
  }

  void add_segment(const Connection& connection, const Segment& segment, const std::string& node,
                   const std::string& gpu) {
    if (wanted_.columns.empty()) return;
    after_time_ = segment.nodes.at(node).after_time;
    wanted_.interval_seconds = segment.interval_seconds;
    const bool rollups_suffice = step_ * 2 >= segment.interval_seconds * samples_per_rollup;
    Statement chunks = connection.query(
        std::string("SELECT ") + (rollups_suffice ? "c.rollups" : "c.samples") +
            " FROM jobperf_tracks t JOIN jobperf_chunks c ON c.track = t.id "
            "WHERE t.take = ? AND t.node = ? AND t.gpu = ? AND c.end_time >= ? AND c.start_time <= ?",
        segment.id, node, gpu, std::max(request_->start_time, after_time_), request_->end_time);
    while (chunks.step()) {
      if (rollups_suffice) {
        decode_rollups(chunks.bytes(0), wanted_.columns, [&](auto... arguments) { add(arguments...); });
      } else {
        add_samples(decode_chunk(chunks.bytes(0), wanted_));
      }
    }
  }

  void append_traces(const std::string& node, const std::string& gpu, std::vector<Trace>& traces) const {
    for (size_t metric = 0; metric < sums_.size(); ++metric) {
      Trace trace{node, gpu, std::string(wanted_.columns[metric].name)};
      trace.points.reserve(request_->points);
      for (const auto& sum : sums_[metric]) trace.points.push_back(sum.spread());
      if (std::ranges::any_of(trace.points, [](const auto& point) { return point.has_value(); }))
        traces.push_back(std::move(trace));
    }
  }

 private:
  void add_samples(const Chunk& chunk) {
    for (size_t metric = 0; metric < chunk.columns.size(); ++metric) {
      for (const auto& [row, start, end, value] : stretches_of(chunk, chunk.columns[metric])) {
        add(metric, start, end, {value, value, value});
      }
    }
  }

  void add(size_t metric, double start_time, double end_time, const Spread& spread) {
    if (end_time <= after_time_ || end_time < request_->start_time || start_time > request_->end_time) return;
    const auto points = static_cast<double>(request_->points);
    const double from =
        std::clamp((std::max(start_time, after_time_) - request_->start_time) / step_, 0.0, points);
    const double to = std::clamp((end_time - request_->start_time) / step_, 0.0, points);
    auto point = std::min(static_cast<size_t>(from), request_->points - 1);
    do {
      const auto left = static_cast<double>(point);
      sums_[metric][point].add(spread, (std::min(to, left + 1) - std::max(from, left)) * step_);
    } while (static_cast<double>(++point) < to);
  }

  const ChartRequest* request_;
  double step_;
  Chunk wanted_;
  double after_time_ = 0;
  std::vector<std::vector<SpreadSum>> sums_;
};

}  // namespace

std::vector<Trace> chart_segments(const Connection& connection, const std::vector<Segment>& segments,
                                  const ChartRequest& request) {
  std::vector<Trace> traces;
  if (request.points == 0 || request.end_time <= request.start_time) return traces;
  std::map<std::string, std::vector<std::string>> tracks;
  for (const auto& segment : segments) {
    for (const auto& [name, node] : segment.nodes) {
      if (!request.node.empty() && name != request.node) continue;
      auto& gpus = tracks.try_emplace(name, 1, "").first->second;
      for (const auto& gpu : node.gpus) {
        if (std::ranges::count(gpus, gpu) == 0) gpus.push_back(gpu);
      }
    }
  }
  for (const auto& [node, gpus] : tracks) {
    for (const auto& gpu : gpus) {
      TrackChart chart(request, !gpu.empty());
      for (const auto& segment : segments) {
        if (segment.nodes.contains(node)) chart.add_segment(connection, segment, node, gpu);
      }
      chart.append_traces(node, gpu, traces);
    }
  }
  return traces;
}

}  // namespace jobperf::store
