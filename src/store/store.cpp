#include "store/store.hpp"

#include <unistd.h>

#include <algorithm>

#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "store/clemson.hpp"
#include "store/fold.hpp"
#include "store/job_rows.hpp"
#include "store/journal_format.hpp"
#include "store/schema.hpp"
#include "store/shared_lock.hpp"
#include "store/stored_recording.hpp"

namespace jobperf::store {
namespace {

bool has_our_tables(const Connection& connection) {
  return connection.has_table("jobperf_jobs");
}

}  // namespace

Store::Store(const std::string& path, double patience_seconds, MakeRow make_row)
    : path_(os::resolve_path(path)),
      make_row_(make_row),
      database_(std::make_shared<Database>(path_, patience_seconds)) {}

void Store::check() {
  database_->read([](const Connection& /*connection*/) {});
}

std::vector<std::string> Store::fold(const std::string& job_id) {
  const std::string folder = journal_folder(path_);
  auto names = os::list_names(folder);
  std::erase_if(names, [&](const std::string& name) {
    return !name.ends_with(journal_suffix) || (!job_id.empty() && !journal_may_hold(name, job_id));
  });
  if (names.empty()) return {};
  std::ranges::stable_partition(names,
                                [](const std::string& name) { return !name.ends_with(last_sample_suffix); });

  FoldOutcome outcome;
  try {
    outcome = fold_journals(database_, folder, names, make_row_);
  } catch (const StoreError& error) {
    if (error.trouble() != Trouble::unwritable || database_->is_temporary()) throw;
    database_->go_on_in_a_copy();
    outcome = fold_journals(database_, folder, names, make_row_);
    outcome.warnings.push_back(error.cause() + ", so its journals were only read.");
  }
  open_journals_ = std::move(outcome.open_journals);
  return outcome.warnings;
}

void Store::fold_own(const std::string& journal_name) {
  fold_journals(database_, journal_folder(path_), {journal_name}, make_row_);
}

std::vector<Recording> Store::load(const Connection& connection, Statement rows) {
  std::vector<Recording> recordings;
  while (rows.step()) {
    Recording& recording = recordings.emplace_back(load_recording(database_, rows.integer(0)));
    Statement journals = connection.query("SELECT journal FROM jobperf_takes WHERE job = ?", rows.integer(0));
    while (journals.step()) {
      const auto open = open_journals_.find(journals.text(0));
      if (open == open_journals_.end()) continue;
      recording.has_open_journal = true;
      recording.recorder_is_alive = recording.recorder_is_alive || open->second;
    }
  }
  return recordings;
}

std::vector<Recording> Store::find(const std::string& job_id) {
  const std::string id = short_id(job_id);
  const std::string parent = parent_id(id);
  std::vector<Recording> recordings;
  database_->read([&](const Connection& connection) {
    if (has_our_tables(connection)) {
      recordings =
          load(connection,
               id == parent
                   ? connection.query("SELECT id FROM jobperf_jobs WHERE parent_id = ?1 OR raw_id = ?1", id)
                   : connection.query(
                         "SELECT id FROM jobperf_jobs WHERE parent_id = ?1 AND ?2 IN (job_id, raw_id)",
                         parent, id));
    }
    if (!has_clemsons_tables(connection)) return;
    if (auto theirs = load_clemsons(connection, id)) recordings.push_back(std::move(*theirs));
  });
  return recordings;
}

std::vector<Recording> Store::find_unended(double since_time) {
  std::vector<Recording> recordings;
  database_->read([&](const Connection& connection) {
    if (!has_our_tables(connection)) return;
    recordings = load(
        connection, connection.query("SELECT id FROM jobperf_jobs WHERE end_time IS NULL AND last_time >= ?",
                                     since_time));
  });
  return recordings;
}

std::vector<Recording> Store::find_since(double since_time) {
  std::vector<Recording> recordings;
  database_->read([&](const Connection& connection) {
    if (has_our_tables(connection)) {
      recordings =
          load(connection,
               connection.query("SELECT id FROM jobperf_jobs WHERE max(last_time, ifnull(end_time, 0)) >= ?",
                                since_time));
    }
    if (!has_clemsons_tables(connection)) return;
    for (const auto& summary : list_clemsons(connection)) {
      if (summary.last_time < since_time) continue;
      if (auto theirs = load_clemsons(connection, summary.job_id)) recordings.push_back(std::move(*theirs));
    }
  });
  return recordings;
}

std::vector<RecordingSummary> Store::list() {
  std::vector<RecordingSummary> summaries;
  database_->read([&](const Connection& connection) {
    if (has_our_tables(connection)) summaries = list_summaries(connection);
    if (has_clemsons_tables(connection))
      std::ranges::move(list_clemsons(connection), std::back_inserter(summaries));
  });
  std::ranges::stable_sort(summaries, {}, &RecordingSummary::start_time);
  return summaries;
}

void Store::update(const std::vector<Job>& jobs) {
  if (jobs.empty()) return;
  database_->write([&](Connection& connection) {
    check_for_damage(connection);
    connection.transaction([&] {
      for (const auto& job : jobs) {
        if (!connection.integer("SELECT id FROM jobperf_jobs WHERE key = ?", job.key())) continue;
        summarise(database_, connection, put_job(connection, job), make_row_);
      }
    });
  });
}

void Store::remove(const std::vector<std::string>& keys) {
  if (keys.empty()) return;
  if (database_->is_temporary()) throw StoreError(Trouble::unwritable, path_, "nothing was deleted");
  database_->write([&](Connection& connection) {
    check_for_damage(connection);
    std::set<std::string> journals;
    connection.transaction([&] {
      for (const auto& key : keys) {
        Statement takes = connection.query(
            "SELECT journal FROM jobperf_takes WHERE job = (SELECT id FROM jobperf_jobs WHERE key = ?)", key);
        while (takes.step()) journals.insert(takes.text(0));
        connection.run("DELETE FROM jobperf_jobs WHERE key = ?", key);
      }
    });
    remove_spent_journals(connection, journals);
  });
  SharedLock::sweep(path_);
}

// A journal's row outlasts its file by far, as another host may go on seeing the file and must not fold it
// again.
void Store::remove_spent_journals(Connection& connection, const std::set<std::string>& names) const {
  constexpr double kept_seconds = 7 * 86400;
  const std::string folder = journal_folder(path_);
  const auto present = os::list_names(folder);
  for (const auto& name : present) {
    if (!names.contains(name) || connection.integer("SELECT 1 FROM jobperf_takes WHERE journal = ?", name))
      continue;
    unlink(std::string(folder).append("/").append(name).c_str());
  }
  connection.transaction([&] {
    Statement old = connection.query(
        "SELECT name FROM jobperf_journals WHERE folded_time < ? AND name NOT IN (SELECT journal FROM "
        "jobperf_takes)",
        os::now() - kept_seconds);
    while (old.step()) {
      if (!std::ranges::binary_search(present, old.text(0)))
        connection.run("DELETE FROM jobperf_journals WHERE name = ?", old.text(0));
    }
  });
}

}  // namespace jobperf::store
