#pragma once

#include <string>
#include <vector>

#include "store/database.hpp"

namespace jobperf::store {

struct Unwanted {
  std::string key;
  std::string job_id;
};

// Takes those recordings out of the database and its journals. It needs no room on their disk, and leaves
// all other recordings whole wherever it is killed.
void remove_recordings(Database& database, const std::vector<Unwanted>& recordings);

}  // namespace jobperf::store
