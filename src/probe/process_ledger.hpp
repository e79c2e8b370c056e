#pragma once

#include <cstdint>
#include <vector>

namespace jobperf::probe {

// Totals one counter over processes that come and go. The kernel adds a child's count to the parent that
// reaps it, and to nobody's if it dies an orphan; either way it must count once.
class ProcessLedger {
 public:
  struct Reading {
    int pid = 0;
    std::int64_t start_ticks = 0;
    int parent = 0;
    double own = 0;
    double with_children = 0;  // the part of the count that grows when it reaps a child
  };

  // Takes the living processes, each read after its parent, and returns the total.
  double update(const std::vector<Reading>& living);
  // The part from processes that nobody reaped. What they did after their last reading is lost.
  double unreaped() const { return departed_; }

 private:
  struct Account {
    Reading reading;
    double awaited = 0;  // from children that have gone, and not yet seen in with_children
  };

  static Account* account_of(int pid, std::vector<Account>& accounts);

  std::vector<Account> accounts_;  // in the order of their pids
  double departed_ = 0;
};

}  // namespace jobperf::probe
