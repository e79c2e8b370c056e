#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"

// The tables of docs/site-database.md, as SQL that MariaDB and MySQL both take.
namespace jobperf::daemon {

inline constexpr int database_format = 1;

// These statements leave existing tables as they are.
std::vector<std::string> schema_statements();

// What a later release has added to the tables. Nodes of an earlier release go on delivering beside it.
struct Revision {
  int number = 0;
  std::string description;
  std::string table;
  std::vector<std::string> columns;     // that the table has once it is done
  std::vector<std::string> statements;  // each may be run again, or then fails for a duplicate column
};

std::vector<Revision> revisions();
// That of the table which lists those that have been applied.
std::string revisions_table_statement();

// The totals in jobperf_nodes. Advice needs the later ones.
inline constexpr std::array first_sql_metrics{
    Metric::cpu,       Metric::memory_peak, Metric::memory_peak_upper,
    Metric::oom_kills, Metric::read,        Metric::written};
inline constexpr std::array later_sql_metrics{Metric::memory_peak_lower, Metric::memory_overlap,
                                              Metric::mapped_peak,       Metric::thrash,
                                              Metric::sigchld_ignorers,  Metric::limit_sized_jvms};

using TableColumns = std::map<std::string, std::set<std::string>>;

// Makes text an SQL literal.
using Quote = std::function<std::string(const std::string&)>;

// A duplicate key in any of them means that the item has arrived before. Of the added columns, they fill only
// those that the tables have.
std::vector<std::string> insert_statements(const std::vector<DaemonReport>& item, const Quote& quote,
                                           const TableColumns& columns);

}  // namespace jobperf::daemon
