#include "daemon/alerts.hpp"

#include <fmt/core.h>

#include <thread>

#include "daemon/log.hpp"
#include "model/text.hpp"
#include "os/capture.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"

namespace jobperf::daemon {

void Alerts::update(const DeliveryStatus& status) {
  constexpr double reminder_seconds = 3600;
  const std::string& destination = status.destination;
  Alerted& alerted = alerted_[destination];
  const bool was_failing = std::exchange(alerted.is_failing, !status.problem.empty());
  // An item that keeps failing must not hide that an outage begins.
  const bool has_worsened =
      !std::exchange(alerted.is_unreachable, status.is_unreachable) && status.is_unreachable;
  if (alerted.is_failing && (!was_failing || has_worsened || os::now() >= alerted.next_failure_time)) {
    alerted.next_failure_time = os::now() + reminder_seconds;
    raise("failing", destination,
          fmt::format("Delivery to the {} fails, and is tried again: {}.", destination, status.problem));
  }
  if (was_failing && !alerted.is_failing)
    raise("recovered", destination, fmt::format("Delivery to the {} works again.", destination));
  if (!status.refusal_for_staff.empty() && os::now() >= alerted.next_refusal_time) {
    alerted.next_refusal_time = os::now() + reminder_seconds;
    raise("refused", destination,
          fmt::format("One user's reports wait on the node: {}.", status.refusal_for_staff));
  }
  if (status.queue.dropped > alerted.dropped && os::now() >= alerted.next_loss_time) {
    alerted.next_loss_time = os::now() + reminder_seconds;
    const double lost = status.queue.dropped - std::exchange(alerted.dropped, status.queue.dropped);
    raise("dropping", destination,
          fmt::format("The queue for the {} is at service.queue_limit, and has dropped {}.", destination,
                      counted(lost, "item")));
  }
}

void Alerts::raise(const char* state, const std::string& destination, const std::string& message) const {
  log_line(message);
  if (command_.empty()) return;
  os::Command command{{"/bin/sh", "-c", command_}, os::environment()};
  command.set("JOBPERF_ALERT", view::printable(message));
  command.set("JOBPERF_ALERT_STATE", state);
  command.set("JOBPERF_ALERT_DESTINATION", destination);
  command.set("JOBPERF_ALERT_NODE", node_);
  std::thread([command = std::move(command)] {
    constexpr double timeout_seconds = 60;
    try {
      const os::Captured result = os::capture({command}, timeout_seconds).front();
      if (!result.succeeded())
        log_line(fmt::format("service.alert_command {}: {}", result.status ? "failed" : "took too long",
                             last_line(result.errors)));
    } catch (const std::exception& error) {
      log_line(error.what());
    }
  }).detach();
}

}  // namespace jobperf::daemon
