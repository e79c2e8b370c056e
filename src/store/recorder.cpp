#include "store/recorder.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/identity.hpp"
#include "store/ownership.hpp"

namespace jobperf::store {
namespace {

// Beyond this, a write for each sample would be most of what a collector costs.
constexpr size_t most_nodes_written_singly = 16;
// Folding takes about 100 kB a node, and that memory may be the job's.
constexpr size_t most_nodes_folded = 128;

// Of all but what the mere passing of time changes.
size_t hash_of(Job job) {
  job.observed_time = 0;
  if (!job.has_ended()) job.elapsed_seconds = 0;
  for (auto& attempt : job.earlier_attempts) attempt.observed_time = 0;
  return std::hash<std::string>()(to_document(job));
}

}  // namespace

void Recorder::job_seen(const Job& job) {
  // A job of thousands of steps is long to describe, and has news every minute.
  constexpr double description_bytes_per_second = 20;
  if (!job.has_started()) return;
  const std::scoped_lock lock(mutex_);
  if (name_start_.empty()) name_start_ = journal_name_start(job, followed_id_);
  Part& part = parts_.try_emplace(job.key(), Part{.number = parts_.size()}).first->second;
  if (job.nodes.size() > most_nodes_written_singly) part.urgency = Urgency::soon;
  if (job.nodes.size() > most_nodes_folded) writer_.leave_folding_to_a_reader();
  if (part.is_settled) return;
  if (job.state == part.state && !job.has_ended() && os::now() < part.next_job_time) return;
  if (const size_t hash = hash_of(job); std::exchange(part.job_hash, hash) == hash) return;

  const std::string document = to_document(job);
  part.state = job.state;
  part.is_settled = job.is_settled() && !job.steps.empty();
  part.next_job_time = os::now() + (static_cast<double>(document.size()) / description_bytes_per_second);
  write({.type = RecordType::job, .part = part.number, .content = document});
}

void Recorder::measuring_begins(const std::string& job_key, const std::vector<Step>& earlier_steps) {
  const std::scoped_lock lock(mutex_);
  if (const auto part = parts_.find(job_key); part != parts_.end()) {
    write({.type = RecordType::earlier_steps,
           .part = part->second.number,
           .content = to_document(earlier_steps)});
  }
}

void Recorder::node_event(const std::string& job_key, const std::string& node, const NodeEvent& event) {
  const std::scoped_lock lock(mutex_);
  const auto found = parts_.find(job_key);
  if (found == parts_.end()) return;
  Part& part = found->second;
  if (const auto* sources = std::get_if<NodeSources>(&event)) {
    write({RecordType::sources, part.number, node, to_document(*sources)}, part.urgency);
  } else if (const auto* change = std::get_if<StatusChange>(&event)) {
    write({RecordType::status, part.number, node, to_document(*change)}, part.urgency);
  } else if (const auto* programs = std::get_if<ProgramList>(&event)) {
    write({RecordType::programs, part.number, node, to_document(*programs)}, part.urgency);
  } else if (const auto* activity = std::get_if<SharedActivity>(&event)) {
    write({RecordType::activity, part.number, node, to_document(*activity)}, part.urgency);
  } else {
    const auto& sample = std::get<Sample>(event);
    if (GpuLabels labels = labels_of(sample); labels != part.labels[node]) {
      write({RecordType::gpu_labels, part.number, node, to_document(labels)}, part.urgency);
      part.labels[node] = std::move(labels);
    }
    write({RecordType::sample, part.number, node, encode_sample(sample)}, part.urgency);
    write_processes(part, node, sample);
  }
}

// Only the latest list is kept, so they are written ever more rarely.
void Recorder::write_processes(Part& part, const std::string& node, const Sample& sample) {
  constexpr double longest_pause_seconds = 600;
  if (!part.first_time) part.first_time = sample.time;
  if (!sample.processes || sample.processes->empty() || sample.time < part.next_processes_times[node]) return;
  part.next_processes_times[node] =
      sample.time + std::min((sample.time - *part.first_time) / 4, longest_pause_seconds);
  write({RecordType::processes, part.number, node, to_document(ProcessList{sample.time, *sample.processes})},
        part.urgency);
}

void Recorder::write(const Record& record, Urgency urgency) {
  const bool stands = record.type != RecordType::sample && record.type != RecordType::status &&
                      record.type != RecordType::processes && record.type != RecordType::programs &&
                      record.type != RecordType::activity;
  writer_.append(
      name_start_,
      {frame_record(record),
       stands ? fmt::format("{} {} {}", static_cast<int>(record.type), record.part, record.node) : ""},
      urgency);
}

LastSamplePlace Recorder::last_sample_place(const Job& job) const {
  // Following links would wait for a file system that hangs, so the sampler does that.
  std::error_code unknown;
  return {std::filesystem::absolute(database_path_, unknown).string() + "/" +
              journal_name_start(job, followed_id_),
          job.key()};
}

void keep_last_sample(const SamplerOptions& options, const Sample& sample) {
  const auto& [path_start, job_key] = options.sampling.last_sample;
  ByteWriter content;
  content.text(job_key);
  content.bytes += encode_sample(sample);
  const size_t name = path_start.rfind('/');
  const std::string database_path = os::resolve_path(path_start.substr(0, name));
  if (objection_to_recording(database_path)) return;
  const std::string path = journal_folder(database_path) + path_start.substr(name) + os::random_hex(8) +
                           std::string(last_sample_suffix);
  const std::string journal = journal_start(options.sampling.interval_seconds) +
                              frame_record({RecordType::last_sample, 0, options.node, content.bytes}) +
                              frame_record({.type = RecordType::closing});
  const os::Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, os::private_file_mode));
  if (file) os::write_all(file.get(), journal);
}

}  // namespace jobperf::store
