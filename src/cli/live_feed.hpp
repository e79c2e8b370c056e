#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "session/job_session.hpp"
#include "tui/feed.hpp"

namespace jobperf::cli {

// Watches a job on a thread of its own, so that a slow scheduler never holds up the keys.
class LiveFeed final : public tui::Feed {
 public:
  // Signals must have been blocked before.
  LiveFeed(SessionOptions options, const std::string& id, double rate_seconds);
  ~LiveFeed() override;

  bool is_recorded() const { return is_recorded_; }
  int fd() const override { return changed_.fd(); }
  tui::News latest() override;
  void look_at(const std::string& job_id, const std::string& node) override;
  void begin_look() override;

 private:
  void watch();
  void publish(bool is_tick);
  void say(const std::string& problem, bool is_fatal);

  double rate_seconds_;

  os::Wakeup stop_;
  os::Wakeup changed_;
  std::unique_ptr<Scheduler> scheduler_;
  JobSession session_;
  bool is_recorded_;
  Monitor* monitor_;

  std::mutex mutex_;
  tui::News news_;
  std::pair<std::string, std::string> wanted_;
  bool wants_a_look_ = false;
  std::thread thread_;
};

}  // namespace jobperf::cli
