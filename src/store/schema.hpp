#pragma once

#include <string>
#include <vector>

#include "store/sqlite.hpp"

namespace jobperf::store {

// The one at index N takes a database from version N to the next; 0 is a database without our tables.
// A released one never changes.
const std::vector<std::string>& migrations();

// Throws StoreError if the database is a stranger's, or of a version beyond `steps`.
size_t format_version(const Connection& connection, const std::vector<std::string>& steps = migrations());

// All the way or not at all.
void migrate(Connection& connection, const std::vector<std::string>& steps = migrations());

bool has_clemsons_tables(const Connection& connection);

}  // namespace jobperf::store
