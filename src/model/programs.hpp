#pragma once

#include <string>
#include <vector>

namespace jobperf {

// All the processes of one name.
struct Program {
  std::string name;
  double processes = 0;
  double user_seconds = 0;
  double system_seconds = 0;
  double memory_peak_bytes = 0;  // of those that ran together
  double first_time = 0;
  double last_time = 0;

  double cpu_seconds() const { return user_seconds + system_seconds; }
};

inline constexpr size_t most_programs_a_node = 64;

// What a node's processes have used so far.
struct ProgramList {
  std::vector<Program> programs;
  // These include processes that ended before they were seen.
  double user_seconds = 0;
  double system_seconds = 0;

  // Takes in a later word on some of the programs. A second sampler counts the living processes from their
  // start again, so figures are never added.
  void update(const ProgramList& news);
};

// Which of a node's programs matter least, where there are too many.
double significance_of(const Program& program);

}  // namespace jobperf
