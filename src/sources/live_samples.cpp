// What this process's own samplers have measured, going on from the job's recording where it has one.

#include "sources/timeline_evidence.hpp"

namespace jobperf::sources {
namespace {

class LiveSamples final : public Source {
 public:
  using Source::Source;

  std::optional<Evidence> evidence_of(const Subject& subject) override {
    const auto timeline = context().live.find(subject.job.key());
    if (timeline == context().live.end() || !(subject.job.is_running() || timeline->second.first_time()))
      return std::nullopt;
    return timeline_evidence({"samples", timeline->second, context().live_interval_seconds}, subject);
  }
};

}  // namespace

std::unique_ptr<Source> live_samples_source(const Context& context) {
  return std::make_unique<LiveSamples>(context);
}

}  // namespace jobperf::sources
