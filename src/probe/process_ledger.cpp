#include "probe/process_ledger.hpp"

#include <algorithm>

namespace jobperf::probe {

double ProcessLedger::update(const std::vector<Reading>& living) {
  std::map<int, Account> next;
  for (const auto& reading : living) next[reading.pid].reading = reading;
  const auto survives = [&](const Reading& old) {
    const auto found = next.find(old.pid);
    return found != next.end() && found->second.reading.start_ticks == old.start_ticks;
  };
  const auto heir_of = [&](const Reading& gone) -> Account* {
    auto ancestor = accounts_.find(gone.parent);
    for (size_t depth = 0; ancestor != accounts_.end() && depth < accounts_.size(); ++depth) {
      if (survives(ancestor->second.reading)) return &next[ancestor->first];
      ancestor = accounts_.find(ancestor->second.reading.parent);
    }
    return nullptr;
  };

  for (const auto& [pid, old] : accounts_) {
    if (survives(old.reading)) continue;
    Account* heir = heir_of(old.reading);
    (heir == nullptr ? departed_ : heir->awaited) +=
        old.reading.own + old.reading.with_children + old.awaited;
  }
  for (const auto& [pid, old] : accounts_) {
    if (!survives(old.reading)) continue;
    Account& account = next[pid];
    // A counter that could not be read this time keeps its value.
    account.reading.with_children = std::max(account.reading.with_children, old.reading.with_children);
    const double growth = account.reading.with_children - old.reading.with_children;
    // A child may be reaped just after its parent was read, so the parent has one more scan to show it.
    const double arrived_late = std::min(growth, old.awaited);
    departed_ += old.awaited - arrived_late;
    account.awaited -= std::min(account.awaited, growth - arrived_late);
  }

  accounts_ = std::move(next);
  double total = departed_;
  for (const auto& [pid, account] : accounts_) {
    total += account.reading.own + account.reading.with_children + account.awaited;
  }
  return total;
}

}  // namespace jobperf::probe
