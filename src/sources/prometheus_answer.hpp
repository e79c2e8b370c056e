#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jobperf::sources {

// Posts a form to Prometheus's query_range, and returns the answer's body. Throws std::runtime_error with a
// clause.
using AskPrometheus = std::function<std::string(const std::map<std::string, std::string>&)>;

struct RangeSeries {
  std::map<std::string, std::string, std::less<>> labels;
  std::vector<std::pair<double, double>> points;  // times and values

  // Empty if it has none of that name.
  std::string_view label(std::string_view name) const;
};

// Values that are no finite, unsigned numbers are left out. Throws Error with a clause.
std::vector<RangeSeries> parse_range_answer(std::string_view text);

// The times are multiples of the step, so that two questions about one moment agree.
std::vector<RangeSeries> ask_range(const AskPrometheus& ask, const std::string& query, double start_time,
                                   double end_time, double step_seconds);

// A PromQL matcher for the series of the job with that raw id.
std::string job_matcher(std::string_view engine, const std::string& raw_id);

}  // namespace jobperf::sources
