#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"

// The values that PBS's commands print.
namespace jobperf::pbs {

// "512mb", "1000000b", "16MW" or bare bytes. A word is 8 bytes.
std::optional<double> parse_bytes(std::string_view text);

enum class Zone : bool { utc, local };

// "Fri Dec 25 05:38:50 2026", or seconds since 1970.
std::optional<double> parse_time(std::string_view text, Zone zone);

// The value of `name` in "node1:ncpus=2:mem=1gb"; empty if it is not there.
std::string_view chunk_value(std::string_view chunk, std::string_view name);

// Each host once, with the amounts of all its chunks.
std::vector<NodeAllocation> parse_allocation(std::string_view exec_host, std::string_view exec_vnode);

// NUMBER[INDEX].SERVER@DESTINATION, of which all but the number may be missing.
struct JobId {
  std::string number;
  std::optional<std::string> index;  // empty for a whole array
  std::string server;

  bool is_array() const;
  std::string without_server() const { return index ? number + "[" + *index + "]" : number; }
  std::string text() const {
    return without_server() + (server.empty() || server[0] == '@' ? "" : ".") + server;
  }
};

std::optional<JobId> parse_job_id(std::string_view text);

}  // namespace jobperf::pbs
