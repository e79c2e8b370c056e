#include "store/live_history.hpp"

#include <map>
#include <mutex>
#include <tuple>

#include "store/job_rows.hpp"
#include "store/segment_writer.hpp"
#include "store/stored_recording.hpp"

namespace jobperf::store {

class LiveHistory::Samples {
 public:
  explicit Samples(double interval_seconds) : interval_seconds_(interval_seconds) {}

  void add(const std::string& job_key, const std::string& node, const NodeEvent& event) {
    {
      const std::scoped_lock lock(waiting_mutex_);
      waiting_.emplace_back(job_key, node, event);
    }
    if (const std::unique_lock lock(stored_mutex_, std::try_to_lock); lock) store_waiting();
  }

  // Calls `use` with a history that has every sample received so far.
  void use(const std::string& job_key, const std::function<void(const History&)>& use) {
    const std::scoped_lock lock(stored_mutex_);
    store_waiting();
    if (!problem_.empty()) throw Error("The plots have stopped: " + problem_);
    const auto part = parts_.find(job_key);
    if (part == parts_.end()) return;
    SegmentWriter& writer = part->second.writer;
    writer.store_samples();
    use(*history_of(database_, {part->second.segment, job_key, interval_seconds_}, writer.state().timeline));
  }

 private:
  struct Part {
    std::int64_t segment;
    SegmentWriter writer;
  };
  using Waiting = std::vector<std::tuple<std::string, std::string, NodeEvent>>;

  void store_waiting() {
    Waiting events;
    {
      const std::scoped_lock lock(waiting_mutex_);
      events.swap(waiting_);
    }
    try {
      for (auto& [job_key, node, event] : events) {
        if (!problem_.empty()) return;
        SegmentWriter& writer = writer_of(job_key);
        if (auto* sample = std::get_if<Sample>(&event)) {
          sample->processes.reset();  // no chart shows them
          writer.add(node, std::move(*sample));
        } else {
          writer.state().timeline.apply(node, event);
        }
      }
    } catch (const StoreError& error) {
      problem_ = error.cause() + ".";
    }
  }

  // A temporary database's connection lasts, so a writer may keep it.
  SegmentWriter& writer_of(const std::string& job_key) {
    if (!parts_.contains(job_key)) {
      database_->write([&](Connection& connection) {
        const std::int64_t row = put_job(connection, Job{.raw_id = job_key});
        const std::int64_t segment = add_segment(connection, row, job_key, 0, interval_seconds_);
        parts_.emplace(job_key, Part{segment, SegmentWriter(connection, segment)});
      });
    }
    return parts_.at(job_key).writer;
  }

  double interval_seconds_;
  std::mutex waiting_mutex_;
  Waiting waiting_;
  std::mutex stored_mutex_;
  std::shared_ptr<Database> database_ = std::make_shared<Database>();
  std::map<std::string, Part> parts_;
  std::string problem_;
};

namespace {

class GrowingHistory final : public History {
 public:
  GrowingHistory(std::shared_ptr<LiveHistory::Samples> samples, std::string job_key)
      : samples_(std::move(samples)), job_key_(std::move(job_key)) {}

  std::vector<Trace> chart(const ChartRequest& request) const override {
    std::vector<Trace> traces;
    samples_->use(job_key_, [&](const History& history) { traces = history.chart(request); });
    return traces;
  }

  void replay(const Visitor& visit) const override {
    samples_->use(job_key_, [&](const History& history) { history.replay(visit); });
  }

 private:
  std::shared_ptr<LiveHistory::Samples> samples_;
  std::string job_key_;
};

}  // namespace

LiveHistory::LiveHistory(double interval_seconds) : samples_(std::make_shared<Samples>(interval_seconds)) {}

void LiveHistory::node_event(const std::string& job_key, const std::string& node, const NodeEvent& event) {
  samples_->add(job_key, node, event);
}

std::shared_ptr<const History> LiveHistory::of(const std::string& job_key) const {
  return std::make_shared<GrowingHistory>(samples_, job_key);
}

}  // namespace jobperf::store
