#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"

// The tables of docs/site-database.md, as SQL that MariaDB and MySQL both take.
namespace jobperf::daemon {

inline constexpr int database_format = 1;

// These statements leave existing tables as they are.
std::vector<std::string> schema_statements();

// Makes text an SQL literal.
using Quote = std::function<std::string(const std::string&)>;

// A duplicate key in any of them means that the item has arrived before.
std::vector<std::string> insert_statements(const std::vector<DaemonReport>& item, const Quote& quote);

}  // namespace jobperf::daemon
