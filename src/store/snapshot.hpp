#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/database.hpp"

// Private copies of a database, for a reader that cannot write it or must not. They are taken without any
// lock, so that the owner is never held up, and are taken again if the file changed meanwhile.
namespace jobperf::store {

// It differs after any change to the file.
std::string stamp_of(const std::string& database_path);

struct SnapshotRequest {
  std::string database_path;
  std::vector<std::string> job_ids;   // none stands for all
  std::vector<std::string> journals;  // those that are to be folded into it
  Connection::Place place = Connection::Place::temporary_file;
  double patience_seconds = 0;
};

struct Snapshot {
  std::shared_ptr<Database> database;
  std::string stamp;
};

// Throws StoreError.
Snapshot take_snapshot(const SnapshotRequest& request);

}  // namespace jobperf::store
