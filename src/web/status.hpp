#pragma once

#include <string>
#include <string_view>

#include "web/job_view.hpp"

namespace jobperf::web {

// What /api/status tells. docs/web.md describes it.
struct Status {
  unsigned long version = 1;
  bool is_final = false;
  double interval_seconds = 0;
  double age_seconds = 0;
  bool ends_with_job = false;
  bool is_recorded = false;
  std::string_view why = "off";
  std::string problem;
  // The page shows times between these.
  double first_time = 0;
  double last_time = 0;
};

Status status_of(const JobView& view);
std::string status_json(const Status& status);

}  // namespace jobperf::web
