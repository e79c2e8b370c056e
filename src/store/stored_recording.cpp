#include "store/stored_recording.hpp"

#include <algorithm>
#include <map>

#include "store/documents.hpp"
#include "store/error.hpp"
#include "store/segment_reader.hpp"

namespace jobperf::store {
namespace {

// Replays a segment into a timeline that may hold earlier ones.
void continue_with(Database& database, const Segment& segment, Timeline& timeline,
                   const History::Visitor& visit) {
  for (const auto& [name, node] : segment.nodes) timeline.begin(name, node.sources);
  replay_segment(database, segment, [&](const std::string& node, const Sample& sample) {
    timeline.add(node, sample);
    visit(node, timeline.as_counted(node, sample));
  });
}

class StoredHistory final : public History {
 public:
  StoredHistory(std::shared_ptr<Database> database, std::vector<Segment> segments)
      : database_(std::move(database)), segments_(std::move(segments)) {}

  std::vector<Trace> chart(const ChartRequest& request) const override {
    std::vector<Trace> traces;
    database_->read(
        [&](const Connection& connection) { traces = chart_segments(connection, segments_, request); });
    return traces;
  }

  void replay(const Visitor& visit) const override {
    Timeline timeline;
    for (const auto& segment : segments_) continue_with(*database_, segment, timeline, visit);
  }

 private:
  std::shared_ptr<Database> database_;
  std::vector<Segment> segments_;
};

// `reached` has the time up to which earlier segments cover each node. This advances it past the segment.
Segment part_that_counts(Segment segment, const Timeline& own, std::map<std::string, double>& reached) {
  // Two recorders sample at the same ticks, and stamp them a little differently.
  const double same_tick_seconds = std::min(segment.interval_seconds / 2, 0.5);
  for (const auto& [name, node] : own.nodes()) {
    SegmentNode part{.sources = node.sources.value_or(NodeSources{}), .last_time = node.latest_time + 1e-6};
    if (const auto before = reached.find(name); before != reached.end())
      part.after_time = before->second + same_tick_seconds;
    if (!node.first_time || part.last_time <= part.after_time) continue;
    for (const auto& gpu : node.gpus) {
      if (!gpu.latest.uuid.empty()) part.gpus.push_back(gpu.latest.uuid);
    }
    reached[name] = node.latest_time;
    segment.nodes.emplace(name, std::move(part));
  }
  return segment;
}

// Chunks hold only numbers, so statuses, GPU labels and processes come from the segment's own timeline.
void adopt_last_words(const Segment& segment, const Timeline& own, Timeline& merged) {
  for (const auto& [name, part] : segment.nodes) {
    const NodeTimeline& from = own.nodes().at(name);
    merged.set_status(name, from.status, from.reason);
    NodeTimeline& to = merged.state().nodes.at(name);
    to.saw_the_end = from.saw_the_end;
    to.processes = from.processes;
    to.processes_time = from.processes_time;
    to.gpu_problem = from.gpu_problem;
    for (size_t gpu = 0; gpu < std::min(to.gpus.size(), from.gpus.size()); ++gpu)
      to.gpus[gpu].latest = from.gpus[gpu].latest;
  }
}

// These count even from a segment that has no samples, or whose time another covers.
void adopt_programs_and_looks(const Timeline& own, Timeline& merged) {
  for (const auto& [name, from] : own.nodes()) {
    if (!merged.nodes().contains(name)) continue;
    merged.apply(name, from.programs);
    merged.apply(name, from.activity);
  }
}

}  // namespace

std::shared_ptr<const History> history_of(const std::shared_ptr<Database>& database, Segment segment,
                                          const Timeline& timeline) {
  std::map<std::string, double> reached;
  return std::make_shared<StoredHistory>(
      database, std::vector{part_that_counts(std::move(segment), timeline, reached)});
}

Recording load_recording(const std::shared_ptr<Database>& database, std::int64_t job_row) {
  Recording recording;
  std::vector<Segment> segments;
  database->read([&](const Connection& connection) {
    Statement job = connection.query("SELECT description FROM jobperf_jobs WHERE id = ?", job_row);
    if (!job.step()) throw Damaged("a job is missing");
    recording.job = from_document<Job>(job.bytes(0));

    Statement merged = connection.query("SELECT samples, state FROM jobperf_merged WHERE job = ?", job_row);
    const bool is_merged = merged.step();
    if (is_merged) {
      recording.samples = static_cast<double>(merged.integer(0));
      recording.timeline = from_document<SegmentState>(merged.bytes(1)).timeline;
    }

    Statement row = connection.query(
        "SELECT id, interval_seconds, samples, state, journal FROM jobperf_takes WHERE job = ? AND state IS "
        "NOT NULL "
        "ORDER BY first_time IS NULL, first_time",
        job_row);
    for (std::map<std::string, double> reached; row.step();) {
      Timeline own = from_document<SegmentState>(row.bytes(3)).timeline;
      const Segment segment =
          part_that_counts({row.integer(0), row.text(4), row.real(1).value_or(0)}, own, reached);
      if (!is_merged && segments.empty()) {
        recording.timeline = std::move(own);
        recording.samples = static_cast<double>(row.integer(2));
      } else if (!is_merged) {
        continue_with(*database, segment, recording.timeline,
                      [&](const auto& /*node*/, const auto& /*sample*/) { ++recording.samples; });
        adopt_last_words(segment, own, recording.timeline);
        adopt_programs_and_looks(own, recording.timeline);
      }
      if (segment.nodes.empty()) continue;
      recording.interval_seconds = segment.interval_seconds;
      segments.push_back(segment);
    }
  });
  recording.history = std::make_shared<StoredHistory>(database, std::move(segments));
  return recording;
}

}  // namespace jobperf::store
