// What the site's Prometheus has scraped from jobperfd, of a running or an ended job.

#include <algorithm>

#include "sources/timeline_evidence.hpp"

namespace jobperf::sources {
namespace {

// What came after the last scrape is unseen, and so may a brief step be.
void drop_upper_bounds(Totals& totals) {
  for (auto& [metric, total] : totals) {
    if (total.upper) total.upper = Absent{"Prometheus has nothing of the time after its last scrape"};
  }
}

class Prometheus final : public Source {
 public:
  using Source::Source;

  std::optional<Evidence> evidence_of(const Subject& subject) override {
    const ScrapedRun* run =
        context().prometheus ? context().prometheus->of(subject.job, subject.now) : nullptr;
    if (run == nullptr) return std::nullopt;
    // A sample is up to one of jobperfd's intervals old when it is scraped, and the next scrape is one of
    // Prometheus's away.
    const double lag_seconds = 2 * std::max(run->facts.interval_seconds, 5.0);
    Evidence evidence = timeline_evidence({"prometheus", run->timeline, lag_seconds, true}, subject);
    evidence.credit = "the site's Prometheus";
    evidence.recording = run->facts;
    // Nodes are not scraped at one moment, so what they held together is not known.
    evidence.totals.clear();
    for (auto& node : evidence.nodes) {
      drop_upper_bounds(node.totals);
      // A report of the whole run must come first.
      if (subject.job.has_ended()) node.sampled_coverage = std::min(node.sampled_coverage, 0.999);
      const auto held = run->allocations.find(node.allocation.name);
      if (held == run->allocations.end()) continue;
      if (!node.allocation.cores) node.allocation.cores = held->second.cores;
      if (!node.allocation.memory_bytes) node.allocation.memory_bytes = held->second.memory_bytes;
      node.allocation.gpus = std::max(node.allocation.gpus, held->second.gpus);
    }
    return evidence;
  }
};

}  // namespace

std::unique_ptr<Source> prometheus_source(const Context& context) {
  return std::make_unique<Prometheus>(context);
}

}  // namespace jobperf::sources
