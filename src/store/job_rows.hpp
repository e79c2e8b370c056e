#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "model/recording.hpp"
#include "store/database.hpp"
#include "store/recording_row.hpp"

// The table jobperf_jobs, which users may query.
namespace jobperf::store {

// Returns the job's row. A description that knows less than the stored one is passed over.
std::int64_t put_job(Connection& connection, const Job& job);
// Brings all that follows from its description and its takes up to date. `connection` is the database's open
// one.
void summarise(const std::shared_ptr<Database>& database, Connection& connection, std::int64_t row,
               MakeRow make_row);

// The rows of all that those ids may name.
std::set<std::int64_t> rows_named(const Connection& connection, const std::vector<std::string>& job_ids);
// Of those jobs, or of all.
std::vector<RecordingSummary> list_summaries(const Connection& connection,
                                             const std::vector<std::string>& job_ids);

}  // namespace jobperf::store
