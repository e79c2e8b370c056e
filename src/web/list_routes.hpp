#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "os/fd.hpp"
#include "web/job_routes.hpp"

namespace jobperf::web {

struct ListView {
  std::string json;  // of /api/jobs
  double time = 0;
  double first_time = 0;  // the earliest that it names
  double interval_seconds = 0;
};

// Answers the owner's requests for the list of jobs, and with ?job=ID those about one job.
class ListRoutes {
 public:
  struct Opening {
    std::string id;
    bool may_sample = false;  // samplers cost the job a step, so only a visitor with the secret starts them

    auto operator<=>(const Opening&) const = default;
  };
  using OpenJobs = std::map<Opening, std::shared_ptr<JobRoutes>>;

  void publish(ListView view);
  // The list stays as it was, and grows old.
  void fail(const std::string& problem);
  http::Response answer(const http::Request& request, const Visitor& visitor);
  // When the owner last asked about the list itself; 0 for never.
  double asked_time() const { return asked_time_; }

  // Readable when a job has been opened.
  int fd() const { return opened_.fd(); }
  // The jobs that need their views published. It closes the live ones that nobody has asked about for a
  // while.
  OpenJobs open_jobs();

 private:
  // Null if it is too soon for another.
  std::shared_ptr<JobRoutes> open(const Opening& opening);

  std::mutex mutex_;
  std::shared_ptr<const ListView> view_;
  std::string problem_;
  unsigned long version_ = 0;
  OpenJobs jobs_;
  double opened_time_ = 0;
  os::Wakeup opened_;
  std::atomic<double> asked_time_ = 0;
};

}  // namespace jobperf::web
