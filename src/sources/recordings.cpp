// Recordings made with -record, by jobperf or by Clemson's jobperf.

#include "model/units.hpp"
#include "sources/sampled_node.hpp"
#include "sources/timeline_evidence.hpp"

namespace jobperf::sources {
namespace {

class RecordedSamples final : public Source {
 public:
  using Source::Source;

  std::optional<Evidence> evidence_of(const Subject& subject) override {
    const Recording* recording = context().recordings.of(subject.job);
    if (recording == nullptr || !(subject.job.is_running() || recording->timeline.first_time()))
      return std::nullopt;
    const Timeline& timeline = recording->timeline;
    Evidence evidence = timeline_evidence(
        {recording->is_clemsons ? "clemson" : "recording", timeline, recording->interval_seconds, true},
        subject);
    if (recording->samples == 0) return evidence;
    evidence.recording = {recording->samples, recording->interval_seconds, timeline.first_time().value_or(0),
                          timeline.last_time(), recording->history};
    const bool is_all_there_is = !context().live.contains(subject.job.key());
    if (is_all_there_is && lags_behind(subject.job, timeline.last_time(), subject.spans)) {
      evidence.notes.push_back("The recording's figures, the current ones too, are as of its last sample, " +
                               format_duration(subject.spans.whole().end - timeline.last_time()) + " ago.");
    }
    if (recording->is_clemsons)
      evidence.notes.emplace_back(
          "Clemson's jobperf made this recording, and its memory figures may include page cache.");
    return evidence;
  }
};

}  // namespace

std::unique_ptr<Source> recordings_source(const Context& context) {
  return std::make_unique<RecordedSamples>(context);
}

}  // namespace jobperf::sources
