#pragma once

#include "cli/arguments.hpp"
#include "cli/page_host.hpp"
#include "os/fd.hpp"
#include "scheduler/script_ending.hpp"

namespace jobperf::cli {

// The process that records a job for `jobperf batch`, and writes the final report, as the script's parent
// sees it. It is a process of its own so that it can hang, crash or be killed for memory, and the job goes
// on.
class BatchRecorder {
 public:
  struct Task {
    const Arguments* arguments = nullptr;
    bool is_whole_job = false;  // the command's end is the job's
    bool resumes = false;       // after an earlier recorder was killed
    PageAddress page;           // where that one served the page
  };

  // Forks, so this process must have no threads. Throws std::system_error.
  explicit BatchRecorder(const Task& task);
  BatchRecorder(const BatchRecorder&) = delete;
  BatchRecorder& operator=(const BatchRecorder&) = delete;
  // Kills it if it still runs.
  ~BatchRecorder();

  // Call hear() when this is readable. It first is once every node has been sampled, or cannot be.
  int fd() const { return socket_.get(); }
  void hear();
  bool is_alive() const { return static_cast<bool>(socket_); }
  bool has_reported() const { return has_reported_; }
  bool knows_the_job() const { return knows_the_job_; }
  const PageAddress& page() const { return page_; }

  // Of SIGTERM, and then of the script's exit.
  void tell(const ScriptEnding& ending) const;
  // It is to stop waiting for the scheduler, and report with what it has.
  void hurry() { patience_.close(); }

 private:
  int pid_ = 0;
  os::Fd socket_;
  os::Fd patience_;
  bool has_reported_ = false;
  bool knows_the_job_ = false;
  PageAddress page_;
};

}  // namespace jobperf::cli
