#pragma once

#include <string>
#include <vector>

#include "store/sqlite.hpp"

namespace jobperf::store {

// The migration at index N takes a database from version N to N + 1. Version 0 has none of our tables.
// A migration that has been released must never change.
const std::vector<std::string>& migrations();

// Throws StoreError if the database is another program's, or of a version beyond `steps`.
size_t format_version(const Connection& connection, const std::vector<std::string>& steps = migrations());

// Brings the database up to the latest version, in one transaction.
void migrate(Connection& connection, const std::vector<std::string>& steps = migrations());

// Those that only save time. They need no new version, since SQLite keeps them up for any writer.
void add_missing_indexes(Connection& connection);

bool has_our_tables(const Connection& connection);
bool has_clemsons_tables(const Connection& connection);

}  // namespace jobperf::store
