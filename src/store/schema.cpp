#include "store/schema.hpp"

#include "store/error.hpp"

namespace jobperf::store {

const std::vector<std::string>& migrations() {
  static const std::vector<std::string> steps{R"(
CREATE TABLE jobperf_format (version INTEGER NOT NULL);
INSERT INTO jobperf_format VALUES (0);
CREATE TABLE jobperf_jobs (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  job_id TEXT, raw_id TEXT, parent_id TEXT, attempt INTEGER, cluster TEXT, engine TEXT,
  name TEXT, user TEXT, account TEXT, partition_name TEXT,
  state TEXT, exit_code INTEGER, submit_time REAL, start_time REAL, end_time REAL,
  nodes INTEGER, cores INTEGER, memory_bytes INTEGER, gpus INTEGER, walltime_limit_seconds REAL,
  walltime_seconds REAL, cpu_seconds REAL, memory_peak_bytes INTEGER,
  gpu_utilization_mean_percent REAL, gpu_memory_peak_bytes INTEGER, gpu_energy_joules REAL,
  samples INTEGER, last_time REAL,
  description BLOB NOT NULL
);
CREATE INDEX jobperf_jobs_by_raw_id ON jobperf_jobs (raw_id);
CREATE INDEX jobperf_jobs_by_parent_id ON jobperf_jobs (parent_id);
CREATE TABLE jobperf_journals (
  name TEXT PRIMARY KEY,
  folded_bytes INTEGER NOT NULL,
  folded_time REAL NOT NULL,
  is_closed INTEGER NOT NULL,
  is_damaged INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE jobperf_takes (
  id INTEGER PRIMARY KEY,
  job INTEGER NOT NULL REFERENCES jobperf_jobs ON DELETE CASCADE,
  journal TEXT NOT NULL,
  part INTEGER NOT NULL,
  interval_seconds REAL NOT NULL,
  first_time REAL,
  samples INTEGER NOT NULL DEFAULT 0,
  state BLOB,
  UNIQUE (journal, part)
);
CREATE INDEX jobperf_takes_by_job ON jobperf_takes (job);
CREATE TABLE jobperf_merged (
  job INTEGER PRIMARY KEY REFERENCES jobperf_jobs ON DELETE CASCADE,
  samples INTEGER NOT NULL,
  state BLOB NOT NULL
);
CREATE TABLE jobperf_tracks (
  id INTEGER PRIMARY KEY,
  take INTEGER NOT NULL REFERENCES jobperf_takes ON DELETE CASCADE,
  node TEXT NOT NULL,
  gpu TEXT NOT NULL,
  UNIQUE (take, node, gpu)
);
CREATE TABLE jobperf_chunks (
  id INTEGER PRIMARY KEY,
  track INTEGER NOT NULL REFERENCES jobperf_tracks ON DELETE CASCADE,
  start_time REAL NOT NULL,
  end_time REAL NOT NULL,
  rollups BLOB NOT NULL,
  samples BLOB NOT NULL
);
CREATE INDEX jobperf_chunks_by_track ON jobperf_chunks (track);
)"};
  return steps;
}

void add_missing_indexes(Connection& connection) {
  connection.run_script(
      "CREATE INDEX IF NOT EXISTS jobperf_jobs_by_task ON jobperf_jobs (parent_id, job_id)");
}

bool has_our_tables(const Connection& connection) {
  return connection.has_table("jobperf_jobs");
}

bool has_clemsons_tables(const Connection& connection) {
  return connection.has_table("job") && connection.has_table("job_node_stat");
}

size_t format_version(const Connection& connection, const std::vector<std::string>& steps) {
  if (!connection.has_table("jobperf_format")) {
    if (has_clemsons_tables(connection) || !connection.integer("SELECT 1 FROM sqlite_master")) return 0;
    throw StoreError(Trouble::foreign, connection.path(), "it holds another program's tables");
  }
  const auto version = connection.integer("SELECT version FROM jobperf_format").value_or(0);
  if (version < 1) throw StoreError(Trouble::damaged, connection.path(), "it names no format");
  if (version > std::ssize(steps))
    throw StoreError(Trouble::newer, connection.path(), "format " + std::to_string(version));
  return static_cast<size_t>(version);
}

void migrate(Connection& connection, const std::vector<std::string>& steps) {
  const size_t version = format_version(connection, steps);
  if (version == steps.size()) return;
  // With auto_vacuum, deleting recordings shrinks the file. It can only be turned on while the file is empty.
  if (!connection.integer("SELECT 1 FROM sqlite_master")) connection.run_script("PRAGMA auto_vacuum = FULL");
  connection.transaction([&] {
    for (size_t step = version; step < steps.size(); ++step) connection.run_script(steps[step]);
    connection.run("UPDATE jobperf_format SET version = ?", static_cast<int>(steps.size()));
  });
}

}  // namespace jobperf::store
