#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace jobperf::tui {

enum class ProcessOrder : std::uint8_t { cpu, memory, gpu_memory, io, threads, pid, command };
inline constexpr std::array process_order_names{"CPU",     "memory", "GPU memory", "I/O",
                                                "threads", "PID",    "command"};

struct ProcessChoice {
  ProcessOrder order = ProcessOrder::cpu;
  bool is_reversed = false;
  bool is_tree = false;
  std::string filter;  // a part of the command in upper or lower case, or a whole pid or step
};

struct ProcessRow {
  const Process* process;
  Figure gpu_memory_bytes;
  // In a tree: '|' or ' ' for each level above its own, then '+', or '`' for a last child.
  std::string branches;
};

std::vector<ProcessRow> process_rows(const NodeReport& node, const ProcessChoice& choice);

// The command without its program's folder, which would fill the column.
inline std::string_view command_of(const Process& process) {
  const std::string_view command = process.command.empty() ? process.name : process.command;
  return command.starts_with('/') ? command.substr(command.rfind('/', command.find(' ')) + 1) : command;
}

}  // namespace jobperf::tui
