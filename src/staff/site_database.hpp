#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/sql_connection.hpp"
#include "daemon/sql_tables.hpp"

namespace jobperf::staff {

using daemon::sql_time;
using daemon::SqlAnswerRow;
using daemon::SqlConnection;
using daemon::SqlError;

// With the administrator's own account where there is one, and otherwise with the nodes'. `options_file` may
// be empty. Throws Error.
std::unique_ptr<SqlConnection> connect_as_staff(config::Database settings, const std::string& options_file,
                                                unsigned answer_seconds = 3600);

// Throws Error unless the tables have been made.
void require_tables(SqlConnection& database);
std::vector<daemon::Revision> missing_revisions(SqlConnection& database);

// Snapshots that are older say nothing of the present, and two that lie further apart have lost one between
// them.
double longest_snapshot_gap_seconds(const config::Config& config);

}  // namespace jobperf::staff
