#pragma once

#include <utility>
#include <vector>

#include "analysis/report.hpp"
#include "sources/jobperfd.hpp"

namespace jobperf {

// What there is besides the scheduler's word.
struct Seen {
  Timelines live;
  std::vector<Recording> recordings;
  std::vector<DaemonReport> daemon_reports;
  double interval_seconds = 10;
};

// As a session makes it, but without files, and not yet judged.
inline Report report_of(const JobSet& set, Seen seen, double now) {
  const sources::Context context{std::move(seen.live), seen.interval_seconds,
                                 Recordings(std::move(seen.recordings))};
  const auto gather = [&](const Subject& subject) {
    std::vector<Evidence> all = sources::gather_from(context)(subject);
    if (auto evidence = sources::daemon_evidence(seen.daemon_reports, subject))
      all.push_back(std::move(*evidence));
    return all;
  };
  return build_report(set, gather, now);
}

inline Report report_of(const Job& job, Seen seen, double now) {
  return report_of(JobSet{.id = job.id, .jobs = {job}}, std::move(seen), now);
}

}  // namespace jobperf
