#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "model/recording.hpp"
#include "store/database.hpp"
#include "store/error.hpp"
#include "store/recording_row.hpp"

namespace jobperf::store {

// A database of recordings, and the journals beside it. Failures throw StoreError.
class Store {
 public:
  // It waits that long for the lock at each use.
  Store(const std::string& path, double patience_seconds, MakeRow make_row);

  const std::string& path() const { return path_; }
  // Whether it can be used at all.
  void check();

  // Takes in the journals that may hold that job, or all. Where the database cannot be written, it goes on in
  // a temporary copy. Returns warnings.
  std::vector<std::string> fold(const std::string& job_id = "");
  void fold_own(const std::string& journal_name);

  // All that the id may name: attempts, parts, and other clusters' or older jobs with the same id.
  std::vector<Recording> find(const std::string& job_id);
  // Those last seen since then whose ending is not known.
  std::vector<Recording> find_unended(double since_time);
  // All that were last seen since then.
  std::vector<Recording> find_since(double since_time);
  // Oldest first.
  std::vector<RecordingSummary> list();

  // Keeps what a scheduler has since said of recorded jobs.
  void update(const std::vector<Job>& jobs);
  // By Job::key().
  void remove(const std::vector<std::string>& keys);

 private:
  std::vector<Recording> load(const Connection& connection, Statement rows);
  void remove_spent_journals(Connection& connection, const std::set<std::string>& names) const;

  std::string path_;
  MakeRow make_row_;
  std::shared_ptr<Database> database_;
  std::map<std::string, bool> open_journals_;
};

}  // namespace jobperf::store
