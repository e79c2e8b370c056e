#include "store/job_rows.hpp"

#include <cmath>
#include <tuple>

#include "model/job_id.hpp"
#include "store/documents.hpp"
#include "store/stored_recording.hpp"

namespace jobperf::store {
namespace {

auto knowledge_of(const Job& job) {
  return std::tuple(job.is_settled(), job.has_ended() && job.state != "UNKNOWN", job.observed_time);
}

Figure whole(const Figure& figure) {
  return figure ? Figure(std::round(*figure)) : figure;
}

RecordingSummary summary_in(const Statement& row) {
  const std::string unmeasured = "it was not measured";
  return {row.text(0),
          row.text(1),
          row.text(2),
          row.text(3),
          row.text(4),
          row.real(5),
          row.real(6).value_or(0),
          {row.real(7), unmeasured},
          {row.real(8), unmeasured},
          {row.real(9), unmeasured},
          row.real(10).value_or(0),
          row.integer(11)};
}

}  // namespace

std::int64_t put_job(Connection& connection, const Job& job) {
  std::optional<std::int64_t> row;
  if (Statement stored =
          connection.query("SELECT id, description FROM jobperf_jobs WHERE key = ?", job.key());
      stored.step()) {
    row = stored.integer(0);
    if (knowledge_of(from_document<Job>(stored.bytes(1))) > knowledge_of(job)) return *row;
  }
  connection.run(
      "INSERT INTO jobperf_jobs (key, description) VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET "
      "description = ?2",
      job.key(), Blob{to_document(job)});
  return row.value_or(connection.inserted_id());
}

void summarise(const std::shared_ptr<Database>& database, Connection& connection, std::int64_t row,
               MakeRow make_row) {
  connection.run("DELETE FROM jobperf_merged WHERE job = ?", row);
  const Recording recording = load_recording(database, row);
  if (connection.integer("SELECT count(*) FROM jobperf_takes WHERE job = ?", row) > 1) {
    connection.run("INSERT INTO jobperf_merged VALUES (?, ?, ?)", row, recording.samples,
                   Blob{to_document(SegmentState{recording.timeline})});
  }

  const RecordingRow used = make_row(recording);
  const Job& job = used.job;
  const Resources& requested = job.requested;
  connection.run(
      "UPDATE jobperf_jobs SET (job_id, raw_id, parent_id, attempt, cluster, engine, name, user, account, "
      "partition_name, "
      "state, exit_code, submit_time, start_time, end_time, nodes, cores, memory_bytes, gpus, "
      "walltime_limit_seconds, "
      "walltime_seconds, cpu_seconds, memory_peak_bytes, gpu_utilization_mean_percent, "
      "gpu_memory_peak_bytes, "
      "gpu_energy_joules, samples, last_time) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
      "?, ?, ?, ?, ?, "
      "?, ?, ?) WHERE id = ?",
      job.id, job.raw_id, parent_id(job.id), job.attempt, job.cluster, job.engine, job.name, job.user,
      job.account, job.partition, job.state, job.exit_code, job.submit_time, job.start_time, job.end_time,
      requested.nodes, requested.cores, whole(requested.memory_bytes), requested.gpus,
      requested.walltime_seconds, used.walltime_seconds, used.cpu_seconds, whole(used.memory_peak_bytes),
      used.gpu_utilization_mean_percent, whole(used.gpu_memory_peak_bytes), used.gpu_energy_joules,
      recording.samples, used.last_time, row);
}

std::set<std::int64_t> rows_named(const Connection& connection, const std::vector<std::string>& job_ids) {
  std::set<std::int64_t> rows;
  for (const auto& job_id : job_ids) {
    const std::string id = short_id(job_id);
    const std::string parent = parent_id(id);
    Statement named =
        id == parent ? connection.query("SELECT id FROM jobperf_jobs WHERE parent_id = ?1 OR raw_id = ?1", id)
                     : connection.query(
                           "SELECT id FROM jobperf_jobs WHERE parent_id = ?1 AND job_id = ?2 UNION ALL "
                           "SELECT id FROM jobperf_jobs WHERE raw_id = ?2",
                           parent, id);
    while (named.step()) rows.insert(named.integer(0));
  }
  return rows;
}

std::vector<RecordingSummary> list_summaries(const Connection& connection,
                                             const std::vector<std::string>& job_ids) {
  const std::string all =
      "SELECT key, job_id, cluster, name, state, start_time, last_time, walltime_seconds, cpu_seconds, "
      "memory_peak_bytes, samples, attempt FROM jobperf_jobs";
  std::vector<RecordingSummary> summaries;
  const auto add_all = [&](Statement rows) {
    while (rows.step()) summaries.push_back(summary_in(rows));
  };
  if (job_ids.empty()) add_all(connection.query(all));
  for (const std::int64_t row : rows_named(connection, job_ids))
    add_all(connection.query(all + " WHERE id = ?", row));
  return summaries;
}

}  // namespace jobperf::store
