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
  std::string filter;  // in the command, pid or step, in either case
};

struct ProcessRow {
  const Process* process;
  Figure gpu_memory_bytes;
  std::string
      branches;  // in a tree, a letter for each level: '|' or ' ' above it, then '+', or '`' for the last
};

std::vector<ProcessRow> process_rows(const NodeReport& node, const ProcessChoice& choice);

// Without its program's folder, which would take all the room.
inline std::string_view command_of(const Process& process) {
  const std::string_view command = process.command.empty() ? process.name : process.command;
  return command.starts_with('/') ? command.substr(command.rfind('/', command.find(' ')) + 1) : command;
}

}  // namespace jobperf::tui
