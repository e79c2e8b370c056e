#include "scheduler/slurm/node_lists.hpp"

#include <fmt/core.h>

#include "model/error.hpp"
#include "model/host_list.hpp"

namespace jobperf::slurm {

NodeLists::Names NodeLists::expand(std::string_view list) {
  constexpr double most_names = 10'000'000;
  const double count = count_hosts(list).value_or(0);
  if (count > most_hosts)
    throw Error(fmt::format("Slurm lists {:.0f} nodes for one job, and jobperf takes at most {}; use sacct.",
                            count, most_hosts));
  names_ += count;
  if (names_ > most_names)
    throw Error(fmt::format(
        "Slurm's answer names nodes more than {:.0f} times; ask about fewer jobs at once.", most_names));
  return expand_hosts(list).value_or(Names());
}

std::shared_ptr<const NodeLists::Names> NodeLists::shared(std::string_view list) {
  auto& names = known_[list];
  if (!names) names = std::make_shared<Names>(expand(list));
  return names;
}

}  // namespace jobperf::slurm
