#pragma once

#include <memory>
#include <string>

#include "analysis/report.hpp"

namespace jobperf::tui {

struct News {
  std::shared_ptr<const Report> report;  // null until the first is made
  size_t ticks = 0;                      // rounds of samples so far
  double tick_seconds = 1;
  std::string problem;
  bool is_looking = false;
  bool has_failed = false;  // nothing more will come
};

// Where the live view gets its job. No call blocks.
class Feed {
 public:
  Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  // Readable when there is something new.
  virtual int fd() const = 0;
  virtual News latest() = 0;
  // Asks one node for all its processes from now on. An empty name stops that.
  virtual void look_at(const std::string& job_id, const std::string& node) = 0;
  // Has every node look at where the time goes, unless they are doing so.
  virtual void begin_look() = 0;
};

}  // namespace jobperf::tui
