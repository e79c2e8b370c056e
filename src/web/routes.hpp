#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "http/message.hpp"
#include "web/access.hpp"
#include "web/job_view.hpp"

namespace jobperf::web {

// Answers the page's requests from the latest JobView. publish() never waits for a request to finish.
class Routes {
 public:
  explicit Routes(Access access);

  void publish(JobView view);
  http::Response answer(const http::Request& request);

  // When the owner last asked for anything; 0 for never.
  double asked_time() const { return asked_time_; }
  // Whether the owner has been told that the view is final, and has fetched its report.
  bool told_final() const { return told_final_status_ && told_final_report_; }

 private:
  http::Response answer_owner(const http::Request& request);

  Access access_;
  std::string page_;
  std::mutex mutex_;
  std::shared_ptr<const JobView> view_;
  unsigned long version_ = 0;
  std::atomic<double> asked_time_ = 0;
  std::atomic<bool> told_final_status_ = false;
  std::atomic<bool> told_final_report_ = false;
};

}  // namespace jobperf::web
