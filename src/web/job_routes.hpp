#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "web/job_view.hpp"
#include "web/routes.hpp"

namespace jobperf::web {

// Answers the owner's requests about one job from the latest JobView. No call waits for a request to finish.
class JobRoutes {
 public:
  std::shared_ptr<const JobView> publish(JobView view);
  bool is_final();
  // It stands until the next view.
  void fail(const std::string& problem);
  http::Response answer(const http::Request& request, const Visitor& visitor);

  // `on_request` is called on the server's thread. An empty one ends the offer.
  void offer_looks(std::function<void()> on_request);
  // True once for each look that is asked for. No other can be until end_look().
  bool take_look_request();
  void end_look();

  // When the owner last asked for anything; 0 for never.
  double asked_time() const { return asked_time_; }
  // Whether the owner has been told that the view is final, and has fetched its report.
  bool told_final() const { return told_final_status_ && told_final_report_; }

 private:
  enum class Look : std::uint8_t { none, asked_for, begun };

  http::Response begin_look(const JobView& view, const Visitor& visitor);

  std::mutex mutex_;
  std::shared_ptr<const JobView> view_;
  std::string problem_;
  unsigned long version_ = 0;
  std::function<void()> on_look_request_;
  Look look_ = Look::none;
  std::atomic<double> asked_time_ = 0;
  std::atomic<bool> told_final_status_ = false;
  std::atomic<bool> told_final_report_ = false;
};

}  // namespace jobperf::web
