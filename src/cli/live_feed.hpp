#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "cli/archive.hpp"
#include "collect/monitor.hpp"
#include "tui/feed.hpp"

namespace jobperf::cli {

// Watches a job on a thread of its own, so that a slow scheduler never holds up the keys.
class LiveFeed final : public tui::Feed {
 public:
  // The archive must outlive this. Signals must have been blocked before.
  LiveFeed(const Arguments& arguments, const std::string& id, const Archive& archive);
  ~LiveFeed() override;

  int fd() const override { return changed_.fd(); }
  tui::News latest() override;
  void look_at(const std::string& job_id, const std::string& node) override;

 private:
  void watch();
  void publish(bool is_tick);
  void say(const std::string& problem, bool is_fatal);

  double rate_seconds_;
  const Archive* archive_;
  os::Wakeup stop_;
  os::Wakeup changed_;
  std::unique_ptr<Scheduler> scheduler_;
  Monitor monitor_;

  std::mutex mutex_;
  tui::News news_;
  std::pair<std::string, std::string> wanted_;
  std::thread thread_;
};

}  // namespace jobperf::cli
