#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/evidence.hpp"
#include "sources/daemon_folder.hpp"
#include "sources/prometheus_history.hpp"
#include "sources/recorded_jobs.hpp"

// A row for each source, which has a file of that name with the function NAME_source. The order is of no
// account.
#define JOBPERF_SOURCES(ROW) \
  ROW(accounting)            \
  ROW(jobperfd)              \
  ROW(jobstats)              \
  ROW(live_samples)          \
  ROW(prometheus)            \
  ROW(recordings)

namespace jobperf::sources {

// What a session has at hand. Sources keep a pointer to it, and see it change.
struct Context {
  Timelines live;
  double live_interval_seconds = 0;
  Recordings recordings;
  std::shared_ptr<DaemonFolder> daemon_folder;    // null where the site has none
  std::shared_ptr<PrometheusHistory> prometheus;  // the same
  bool wants_histories = true;                    // a list draws none, and would keep thousands
};

// Whether the job is that of the user who runs this program.
bool is_own(const Job& job);

class Source {
 public:
  explicit Source(const Context& context) : context_(&context) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // Empty if it saw nothing of that attempt. The result may point into the context.
  virtual std::optional<Evidence> evidence_of(const Subject& subject) = 0;

 protected:
  const Context& context() const { return *context_; }

 private:
  const Context* context_;
};

#define JOBPERF_DECLARE_SOURCE(name) std::unique_ptr<Source> name##_source(const Context& context);
JOBPERF_SOURCES(JOBPERF_DECLARE_SOURCE)

// Asks every source. The context must outlive the result.
Gather gather_from(const Context& context);

}  // namespace jobperf::sources
