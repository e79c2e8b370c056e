#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/destination.hpp"
#include "daemon/report_queue.hpp"

namespace jobperf::daemon {

struct DeliveryStatus {
  std::string destination;
  std::string problem;  // empty while all goes well
  double failures = 0;
  ReportQueue::Size queue;
  bool is_unreachable = false;  // the problem is not only that of some items
  double refused = 0;           // items that wait because of their owners, which is no problem of the node's
  double unreadable = 0;
  std::string refusal_for_staff;
};

// Takes a queue's items to their destination, on a thread of its own, until each has arrived.
class DeliveryWorker {
 public:
  DeliveryWorker(std::string name, const std::string& queue_folder, double queue_bytes,
                 std::unique_ptr<Destination> destination);
  DeliveryWorker(const DeliveryWorker&) = delete;
  DeliveryWorker& operator=(const DeliveryWorker&) = delete;
  ~DeliveryWorker();

  // The item is in the queue on disk when this returns.
  void send(const std::vector<const DaemonReport*>& item);
  DeliveryStatus status() const;

 private:
  // The thread may hang, so it is never joined, and shares ownership of its state.
  class Work;
  std::shared_ptr<Work> work_;
};

}  // namespace jobperf::daemon
