#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/recording.hpp"
#include "store/sqlite.hpp"

// The table jobperf_jobs, which users may query.
namespace jobperf::store {

// Returns the job's row. A description that knows less than the stored one is passed over.
std::int64_t put_job(Connection& connection, const Job& job);
void put_summary(Connection& connection, std::int64_t row, const Recording& recording);

std::vector<RecordingSummary> list_summaries(const Connection& connection);

}  // namespace jobperf::store
