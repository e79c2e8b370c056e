// The part of JobSession that lets the site's history stand in for samplers and recordings.

#include "model/error.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"
#include "session/job_session.hpp"

namespace jobperf {

// A step in another user's job would take that job's memory, and show in its accounting.
bool JobSession::is_seen_by_the_site(const Job& job) const {
  return context_.prometheus->of(job, os::now()) != nullptr;
}

bool JobSession::load_site_history() {
  if (scheduler_ == nullptr || (!context_.prometheus && !context_.daemon_folder)) return false;
  asked_time_ = os::now();
  try {
    answer_ = scheduler_->find(id_);
  } catch (const Error& error) {
    os::debug(error.what());
    return false;
  }
  return build_report(jobs(), gather_, os::now()).recording.has_value();
}

void JobSession::add_site_recordings(const Report& report) {
  for (const auto& attempt : report.earlier_attempts) add_site_recordings(attempt);
  for (const auto& part : report.parts) add_site_recordings(part);
  if (!report.recording || !report.recording->history) return;
  Recording& recording = site_recordings_.emplace_back(Recording{
      .job = report.job, .history = report.recording->history, .samples = report.recording->samples});
  recording.history->replay(
      [&](const std::string& node, const Sample& sample) { recording.timeline.add(node, sample); });
}

}  // namespace jobperf
