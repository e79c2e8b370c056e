#include "tui/process_rows.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <set>

#include "analysis/gpu_usage.hpp"

namespace jobperf::tui {
namespace {

bool passes(const Process& process, std::string_view filter) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return filter.empty() || !std::ranges::search(command_of(process), filter, {}, lower, lower).empty() ||
         process.step == filter || std::to_string(process.pid) == filter;
}

// Rows with a lower rank come first.
double rank_of(const ProcessRow& row, ProcessOrder order) {
  const Process& process = *row.process;
  const std::array ranks{-process.cores.value_or(0),
                         -process.memory_bytes,
                         -row.gpu_memory_bytes.value_or(0),
                         -process.read_rate.value_or(0) - process.write_rate.value_or(0),
                         -process.threads,
                         static_cast<double>(process.pid),
                         0.0};
  return ranks.at(static_cast<size_t>(order));
}

// Siblings keep their order. There is no recursion, since a chain of processes may be thousands deep.
std::vector<ProcessRow> as_tree(const std::vector<ProcessRow>& rows) {
  constexpr size_t deepest_drawn = 16;
  std::set<int> pids;
  for (const auto& row : rows) pids.insert(row.process->pid);
  std::map<int, std::vector<ProcessRow>> children;
  for (const auto& row : rows)
    children[pids.contains(row.process->parent) ? row.process->parent : 0].push_back(row);

  std::vector<ProcessRow> tree;
  std::vector<ProcessRow> waiting(children[0].rbegin(), children[0].rend());
  children.erase(0);
  while (!waiting.empty()) {
    tree.push_back(std::move(waiting.back()));
    waiting.pop_back();
    std::string above = tree.back().branches.substr(0, deepest_drawn);
    if (!above.empty()) above.back() = above.back() == '+' ? '|' : ' ';
    char branch = '`';
    auto own = std::exchange(children[tree.back().process->pid], {});
    for (auto& child : std::views::reverse(own)) {
      child.branches = above + std::exchange(branch, '+');
      waiting.push_back(std::move(child));
    }
  }
  return tree;
}

}  // namespace

std::vector<ProcessRow> process_rows(const NodeReport& node, const ProcessChoice& choice) {
  std::vector<ProcessRow> rows;
  for (const auto& process : node.processes) {
    if (passes(process, choice.filter)) rows.push_back({&process, gpu_memory_of(process.pid, node)});
  }
  std::ranges::sort(rows, {}, [&](const ProcessRow& row) {
    const std::string_view text = choice.order == ProcessOrder::command ? command_of(*row.process) : "";
    return std::tuple(rank_of(row, choice.order), text, -row.process->memory_bytes, row.process->pid);
  });
  if (choice.is_reversed) std::ranges::reverse(rows);
  return choice.is_tree ? as_tree(rows) : rows;
}

}  // namespace jobperf::tui
