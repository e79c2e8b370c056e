#pragma once

#include <string>
#include <string_view>

#include "model/daemon_report.hpp"

namespace jobperf::store {

// One line, with its line break.
std::string to_json(const DaemonReport& report);

// Throws Error, which says what is wrong. Keys that it does not know are ignored.
DaemonReport parse_daemon_report(std::string_view text);

// A node's totals and sources, in the flat form that the file and the database have.
struct NodeFields {
  std::string method;  // empty if no process was seen
  bool cpu_from_cgroup = false;
  bool memory_from_cgroup = false;
  PerMetric<Figure> values;
};

// The report's other fields must be set already.
void fill_timeline(const NodeFields& node, DaemonReport& report);

}  // namespace jobperf::store
