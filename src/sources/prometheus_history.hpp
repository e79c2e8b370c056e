#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "model/evidence.hpp"
#include "sources/prometheus_answer.hpp"

namespace jobperf::sources {

// What the site's Prometheus has of one attempt.
struct ScrapedRun {
  Timeline timeline;
  RecordingFacts facts;
  std::map<std::string, NodeAllocation> allocations;  // by node
};

// Asks Prometheus about jobs, and remembers its answers. A failure is only a warning.
class PrometheusHistory {
 public:
  using Warn = std::function<void(const std::string&)>;

  PrometheusHistory(AskPrometheus ask, Warn warn) : ask_(std::move(ask)), warn_(std::move(warn)) {}

  // Null if it has no sample of that attempt. The result lasts until the next call about the same one.
  const ScrapedRun* of(const Job& job, double now);

 private:
  // One node's values at one of jobperfd's samples.
  struct Scrape {
    Sample sample;
    NodeAllocation allocation;
    std::optional<double> arrival_time;  // of the job on the node
    std::map<std::string, double> gpu_peak_percent;
  };
  struct Known {
    std::map<std::pair<double, std::string>, Scrape> scrapes;  // by time and node
    double asked_time = 0;
    bool had_ended = false;
    double step_seconds = 0;  // the longest that was asked for
    std::optional<ScrapedRun> run;
  };

  void refresh(const Job& job, double now, Known& known) const;
  void fetch(const Job& job, Span span, double step_seconds, Known& known) const;
  static void add_value(const RangeSeries& series, double value, Scrape& scrape);
  static ScrapedRun run_of(const Known& known);

  AskPrometheus ask_;
  Warn warn_;
  std::map<std::string, Known> known_;  // by Job::key()
  double next_try_time_ = 0;
  bool has_warned_ = false;
};

}  // namespace jobperf::sources
