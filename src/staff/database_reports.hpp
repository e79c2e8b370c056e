#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"
#include "model/job.hpp"
#include "staff/site_database.hpp"

namespace jobperf::staff {

// Gives the rows of ended jobs back as the reports that they were made from, as far as the columns go.
class DatabaseReports {
 public:
  explicit DatabaseReports(SqlConnection& database);

  // Of all attempts and namesakes. Throws SqlError.
  std::vector<DaemonReport> of(const Job& job);

 private:
  SqlConnection* database_;
  std::set<std::string> node_columns_;
  std::set<std::string> gpu_columns_;
};

// The SQL condition for the rows of that job's id and user.
std::string rows_of_job(const SqlConnection& database, const Job& job);

}  // namespace jobperf::staff
