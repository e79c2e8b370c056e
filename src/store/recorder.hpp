#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "model/listener.hpp"
#include "model/sampler_options.hpp"
#include "store/journal_format.hpp"
#include "store/journal_writer.hpp"

namespace jobperf::store {

// Turns what it hears into a journal beside the database. It never throws for the sake of the recording.
class Recorder final : public Listener {
 public:
  // It starts a thread, so signals must have been blocked before.
  Recorder(const std::string& database_path, double interval_seconds, Warn warn, MakeRow make_row)
      : database_path_(database_path), writer_(database_path, interval_seconds, std::move(warn), make_row) {}

  // The id that the caller follows. If it names one task, readers of the array's other tasks skip the
  // journal. It must be called before any job is seen.
  void follows(const std::string& job_id) { followed_id_ = job_id; }

  void job_seen(const Job& job) override;
  void measuring_begins(const std::string& job_key, const std::vector<Step>& earlier_steps) override;
  void node_event(const std::string& job_key, const std::string& node, const NodeEvent& event) override;
  // The samples of a job of many nodes are written a moment after they are heard, or now.
  bool flush() { return writer_.flush(); }
  void leave_folding_to_a_reader() { writer_.leave_folding_to_a_reader(); }
  LastSamplePlace last_sample_place(const Job& job) const;

 private:
  struct Part {
    std::uint64_t number = 0;
    Urgency urgency = Urgency::now;  // of its nodes' events
    std::string state;
    bool is_settled = false;
    size_t job_hash = 0;
    double next_job_time = 0;
    std::map<std::string, GpuLabels> labels;             // by node
    std::map<std::string, double> next_processes_times;  // by node
    std::optional<double> first_time;
  };

  void write_processes(Part& part, const std::string& node, const Sample& sample);
  void write(const Record& record, Urgency urgency = Urgency::now);

  std::mutex mutex_;
  std::string database_path_;
  JournalWriter writer_;
  std::string followed_id_;
  std::string name_start_;
  std::map<std::string, Part> parts_;  // by Job::key()
};

// Writes a journal of that one sample. There is nobody left to tell of a failure.
void keep_last_sample(const SamplerOptions& options, const Sample& sample);

}  // namespace jobperf::store
