#pragma once

#include <memory>
#include <string>

#include "model/history.hpp"
#include "model/listener.hpp"

namespace jobperf::store {

// Keeps live samples in a temporary database, so that memory does not grow with their number.
// node_event() never waits for a chart that is being made.
class LiveHistory final : public Listener {
 public:
  explicit LiveHistory(double interval_seconds);

  void job_seen(const Job& /*job*/) override {}
  void measuring_begins(const std::string& /*job_key*/, const std::vector<Step>& /*earlier_steps*/) override {
  }
  void node_event(const std::string& job_key, const std::string& node, const NodeEvent& event) override;

  // The result includes later samples too, and may outlive this object.
  std::shared_ptr<const History> of(const std::string& job_key) const;

  class Samples;

 private:
  std::shared_ptr<Samples> samples_;
};

}  // namespace jobperf::store
