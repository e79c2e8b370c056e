#include "store/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/job_id.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "store/clemson.hpp"
#include "store/job_rows.hpp"
#include "store/ownership.hpp"
#include "store/removal.hpp"
#include "store/schema.hpp"
#include "store/shared_lock.hpp"
#include "store/snapshot.hpp"
#include "store/stored_recording.hpp"

namespace jobperf::store {
namespace {

std::string note_on_journals_left(size_t count, const std::string& folder, bool work_is_kept) {
  return fmt::format("There was no time for {} in {}, so recordings may be missing or end early. {}",
                     counted(static_cast<double>(count), "journal"), folder,
                     work_is_kept
                         ? "The others are now in the database; 'jobperf recordings' stores the rest."
                         : "A longer --timeout, or -load, waits for them.");
}

}  // namespace

Store::Store(const std::string& path, double patience_seconds, MakeRow make_row)
    : path_(os::resolve_path(path)),
      patience_seconds_(patience_seconds),
      make_row_(make_row),
      file_(std::make_shared<Database>(path_, patience_seconds)),
      database_(file_) {}

void Store::check() {
  if (const auto objection = objection_to_recording(path_))
    throw StoreError(Trouble::not_ours, path_, *objection);
  file_->read([](const Connection& /*connection*/) {});
}

void Store::claim() {
  if (const auto objection = objection_to_changing(path_))
    throw StoreError(Trouble::not_ours, path_, *objection);
  is_claimed_ = true;
  file_->count_as_ours();
}

std::vector<std::string> Store::fold(const std::string& job_id) {
  return job_id.empty() ? fold_jobs({}) : fold_jobs({job_id});
}

std::vector<std::string> Store::fold_jobs(const std::vector<std::string>& job_ids, double deadline) {
  const JournalChoice choice{job_ids, searches_harder_};
  FoldOutcome outcome;
  try {
    outcome =
        copied_ || !file_->is_ours() ? fold_into_a_copy(choice, deadline) : fold_in_place(choice, deadline);
  } catch (const StoreError& error) {
    if (error.trouble() != Trouble::unwritable || place_of_copies_ == Connection::Place::memory) throw;
    outcome = fold_into_a_copy(choice, deadline);
    // One who deletes is making room already, or hears why that fails.
    if (!is_claimed_) outcome.warnings.push_back(error.cause() + ", so its journals were only read.");
  }
  if (outcome.journals_left > 0)
    outcome.warnings.push_back(note_on_journals_left(outcome.journals_left, journal_folder(path_), !copied_));
  open_journals_ = std::move(outcome.open_journals);
  return outcome.warnings;
}

void Store::fold_own(const std::string& journal_name) {
  claim();
  fold_journals(file_, journal_folder(path_), {journal_name}, make_row_);
}

// A task that is named by its own number may be in a journal that is named after another.
std::vector<std::string> Store::with_journals_begun(std::vector<std::string> names,
                                                    const JournalChoice& choice) {
  if (choice.job_ids.empty()) return names;
  std::set<std::string> begun;
  database_->read([&](const Connection& connection) {
    if (!has_our_tables(connection)) return;
    for (const auto& id : choice.job_ids) {
      Statement journals = connection.query(
          "SELECT t.journal FROM jobperf_jobs j JOIN jobperf_takes t ON t.job = j.id WHERE j.raw_id = ?1 AND "
          "j.parent_id != ?1",
          short_id(id));
      while (journals.step()) begun.insert(journals.text(0));
    }
  });
  for (const auto& name : names) begun.erase(name);
  // The database may be anyone's, so a name in it is no path to follow.
  std::erase_if(begun, [&](const std::string& name) {
    return contains(name, "/") || !os::exists(journal_folder(path_) + "/" + name);
  });
  names.insert(names.begin(), begun.begin(), begun.end());
  return names;
}

FoldOutcome Store::fold_in_place(const JournalChoice& choice, double deadline) {
  const std::string folder = journal_folder(path_);
  auto [names, warnings] = choose_journals(folder, choice);
  FoldOutcome outcome =
      fold_journals(file_, folder, with_journals_begun(std::move(names), choice), make_row_, {deadline});
  std::ranges::move(warnings, std::back_inserter(outcome.warnings));
  return outcome;
}

// The owner may fold a journal after the copy was taken, and remove it before it is read here.
FoldOutcome Store::fold_into_a_copy(const JournalChoice& choice, double deadline) {
  constexpr int most_tries = 10;
  for (int tries = 1;; ++tries) {
    try {
      FoldOutcome outcome = try_to_fold_into_a_copy(choice, deadline);
      if (!outcome.missed_a_journal || stamp_of(path_) == copied_->stamp) return outcome;
      if (tries < most_tries && os::now() < deadline) continue;
      outcome.warnings.push_back("Jobs that ended while " + path_ + " was read may be missing; try again.");
      return outcome;
    } catch (const StoreError& error) {
      if (error.trouble() != Trouble::unwritable || place_of_copies_ == Connection::Place::memory) throw;
      place_of_copies_ = Connection::Place::memory;  // the temporary folder is full too
      copied_.reset();
    }
  }
}

// The journals are listed first, so that one that has gone by then is in the copy.
FoldOutcome Store::try_to_fold_into_a_copy(const JournalChoice& choice, double deadline) {
  const std::string folder = journal_folder(path_);
  auto [names, warnings] = choose_journals(folder, choice);
  const bool has_those_jobs = copied_ && (copied_->choice.job_ids.empty() || copied_->choice == choice);
  if (!has_those_jobs || stamp_of(path_) != copied_->stamp) {
    auto [copy, stamp] = take_snapshot({path_, choice.job_ids, names, place_of_copies_, patience_seconds_});
    database_ = std::move(copy);
    copied_ = {choice, std::move(stamp)};
  }
  FoldOutcome outcome =
      fold_journals(database_, folder, with_journals_begun(std::move(names), choice), make_row_, {deadline});
  std::ranges::move(warnings, std::back_inserter(outcome.warnings));
  return outcome;
}

Recording Store::load(const Connection& connection, std::int64_t row) {
  Recording recording = load_recording(database_, row);
  Statement journals = connection.query("SELECT journal FROM jobperf_takes WHERE job = ?", row);
  while (journals.step()) {
    const auto open = open_journals_.find(journals.text(0));
    if (open == open_journals_.end()) continue;
    recording.has_open_journal = true;
    recording.recorder_is_alive = recording.recorder_is_alive || open->second;
  }
  return recording;
}

std::vector<Recording> Store::find_jobs(const std::vector<std::string>& job_ids) {
  std::vector<Recording> recordings;
  database_->read([&](const Connection& connection) {
    if (has_our_tables(connection)) {
      for (const std::int64_t row : rows_named(connection, job_ids))
        recordings.push_back(load(connection, row));
    }
    if (!has_clemsons_tables(connection)) return;
    for (std::set<std::string> seen; const auto& id : job_ids) {
      if (!seen.insert(short_id(id)).second) continue;
      if (auto theirs = load_clemsons(connection, short_id(id))) recordings.push_back(std::move(*theirs));
    }
  });
  return recordings;
}

std::vector<Recording> Store::find_unended(double since_time, const std::vector<std::string>& job_ids) {
  const std::string unended = "SELECT id FROM jobperf_jobs WHERE end_time IS NULL AND last_time >= ?";
  std::vector<Recording> recordings;
  database_->read([&](const Connection& connection) {
    if (!has_our_tables(connection)) return;
    const auto load_all = [&](Statement rows) {
      while (rows.step()) recordings.push_back(load(connection, rows.integer(0)));
    };
    if (job_ids.empty()) load_all(connection.query(unended, since_time));
    for (const std::int64_t row : rows_named(connection, job_ids))
      load_all(connection.query(unended + " AND id = ?", since_time, row));
  });
  return recordings;
}

std::vector<Recording> Store::find_since(double since_time) {
  std::vector<Recording> recordings;
  database_->read([&](const Connection& connection) {
    if (has_our_tables(connection)) {
      Statement rows = connection.query(
          "SELECT id FROM jobperf_jobs WHERE max(last_time, ifnull(end_time, 0)) >= ?", since_time);
      while (rows.step()) recordings.push_back(load(connection, rows.integer(0)));
    }
    if (!has_clemsons_tables(connection)) return;
    for (const auto& summary : list_clemsons(connection)) {
      if (summary.last_time < since_time) continue;
      if (auto theirs = load_clemsons(connection, summary.job_id)) recordings.push_back(std::move(*theirs));
    }
  });
  return recordings;
}

std::vector<RecordingSummary> Store::list(const std::vector<std::string>& job_ids) {
  std::vector<RecordingSummary> summaries;
  database_->read([&](const Connection& connection) {
    if (has_our_tables(connection)) summaries = list_summaries(connection, job_ids);
    if (!has_clemsons_tables(connection)) return;
    for (auto& summary : list_clemsons(connection)) {
      const auto names_it = [&](const std::string& id) { return names_job(id, summary.job_id); };
      if (job_ids.empty() || std::ranges::any_of(job_ids, names_it)) summaries.push_back(std::move(summary));
    }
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
  claim();
  std::vector<Unwanted> unwanted;
  database_->read([&](const Connection& connection) {
    for (const auto& key : keys) {
      Statement row = connection.query("SELECT job_id FROM jobperf_jobs WHERE key = ?", key);
      if (row.step()) unwanted.push_back({key, row.text(0)});
    }
  });
  database_ = file_;
  copied_.reset();
  if (!unwanted.empty()) remove_recordings(*file_, unwanted);
  SharedLock::sweep(path_);
}

}  // namespace jobperf::store
