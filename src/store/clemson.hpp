#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/recording.hpp"
#include "store/sqlite.hpp"

// The tables of Clemson's jobperf, which are only ever read.
namespace jobperf::store {

std::vector<RecordingSummary> list_clemsons(const Connection& connection);
std::optional<Recording> load_clemsons(const Connection& connection, const std::string& job_id);

// Parses a time such as "2026-03-01 08:00:00.25+01:00".
std::optional<double> parse_clemsons_time(std::string_view text);

}  // namespace jobperf::store
