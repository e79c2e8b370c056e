#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/recording.hpp"
#include "store/database.hpp"
#include "store/error.hpp"
#include "store/fold.hpp"
#include "store/journal_names.hpp"
#include "store/recording_row.hpp"

namespace jobperf::store {

// A database of recordings, and the journals beside it. Failures throw StoreError.
class Store {
 public:
  // It waits that long for the lock at each use.
  Store(const std::string& path, double patience_seconds, MakeRow make_row);

  const std::string& path() const { return path_; }
  // Whether a recorder can use it.
  void check();
  // For a command that changes it. It throws if it is another user's.
  void claim();

  // Takes in the journals that may hold those jobs, or all, and stops soon after the deadline. Where the
  // database is another user's or cannot be written, it goes on in a temporary copy, in which only those jobs
  // can be found. Returns warnings.
  std::vector<std::string> fold_jobs(const std::vector<std::string>& job_ids, double deadline = no_deadline);
  std::vector<std::string> fold(const std::string& job_id = "");
  void fold_own(const std::string& journal_name);
  // From here on, a fold also takes in each journal whose name does not tell all the jobs in it.
  void search_harder() { searches_harder_ = true; }

  // All that the id may name: attempts, parts, and other clusters' or older jobs with the same id.
  std::vector<Recording> find(const std::string& job_id) { return find_jobs({job_id}); }
  std::vector<Recording> find_jobs(const std::vector<std::string>& job_ids);
  // Those last seen since then whose ending is not known: of those jobs, or of all.
  std::vector<Recording> find_unended(double since_time, const std::vector<std::string>& job_ids = {});
  // All that were last seen since then.
  std::vector<Recording> find_since(double since_time);
  // Those jobs, or all. Oldest first.
  std::vector<RecordingSummary> list(const std::vector<std::string>& job_ids = {});

  // Keeps what a scheduler has since said of recorded jobs.
  void update(const std::vector<Job>& jobs);
  // By Job::key().
  void remove(const std::vector<std::string>& keys);

 private:
  struct Copied {
    JournalChoice choice;
    std::string stamp;
  };

  std::vector<std::string> with_journals_begun(std::vector<std::string> names, const JournalChoice& choice);
  FoldOutcome fold_in_place(const JournalChoice& choice, double deadline);
  FoldOutcome fold_into_a_copy(const JournalChoice& choice, double deadline);
  FoldOutcome try_to_fold_into_a_copy(const JournalChoice& choice, double deadline);
  Recording load(const Connection& connection, std::int64_t row);

  std::string path_;
  double patience_seconds_;
  MakeRow make_row_;
  std::shared_ptr<Database> file_;
  std::shared_ptr<Database> database_;  // the file, or a copy
  std::optional<Copied> copied_;
  Connection::Place place_of_copies_ = Connection::Place::temporary_file;
  bool is_claimed_ = false;
  bool searches_harder_ = false;
  std::map<std::string, bool> open_journals_;
};

}  // namespace jobperf::store
