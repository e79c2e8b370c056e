#include "probe/process_ledger.hpp"

#include <algorithm>

namespace jobperf::probe {

ProcessLedger::Account* ProcessLedger::account_of(int pid, std::vector<Account>& accounts) {
  const auto found =
      std::ranges::lower_bound(accounts, pid, {}, [](const Account& account) { return account.reading.pid; });
  return found != accounts.end() && found->reading.pid == pid ? &*found : nullptr;
}

double ProcessLedger::update(const std::vector<Reading>& living) {
  std::vector<Account> next;
  next.reserve(living.size());
  for (const auto& reading : living) next.push_back({reading});
  const auto pid_of = [](const Account& account) { return account.reading.pid; };
  if (!std::ranges::is_sorted(next, {}, pid_of)) std::ranges::sort(next, {}, pid_of);
  const auto survivor_of = [&](const Reading& old) {
    Account* account = account_of(old.pid, next);
    return account != nullptr && account->reading.start_ticks == old.start_ticks ? account : nullptr;
  };
  const auto heir_of = [&](const Reading& gone) -> Account* {
    const Account* ancestor = account_of(gone.parent, accounts_);
    for (size_t depth = 0; ancestor != nullptr && depth < accounts_.size(); ++depth) {
      if (Account* survivor = survivor_of(ancestor->reading)) return survivor;
      ancestor = account_of(ancestor->reading.parent, accounts_);
    }
    return nullptr;
  };

  for (const auto& old : accounts_) {
    if (survivor_of(old.reading) != nullptr) continue;
    Account* heir = heir_of(old.reading);
    (heir == nullptr ? departed_ : heir->awaited) +=
        old.reading.own + old.reading.with_children + old.awaited;
  }
  for (const auto& old : accounts_) {
    Account* survivor = survivor_of(old.reading);
    if (survivor == nullptr) continue;
    Account& account = *survivor;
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
  for (const auto& account : accounts_) {
    total += account.reading.own + account.reading.with_children + account.awaited;
  }
  return total;
}

}  // namespace jobperf::probe
