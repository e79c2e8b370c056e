#include "model/programs.hpp"

#include <algorithm>

#include "model/units.hpp"

namespace jobperf {

double significance_of(const Program& program) {
  constexpr double bytes_worth_a_second = 10 * mib;
  return program.cpu_seconds() + (program.memory_peak_bytes / bytes_worth_a_second);
}

void ProgramList::update(const ProgramList& news) {
  if (news.user_seconds + news.system_seconds > user_seconds + system_seconds) {
    user_seconds = news.user_seconds;
    system_seconds = news.system_seconds;
  }
  for (const Program& program : news.programs) {
    auto known = std::ranges::find(programs, program.name, &Program::name);
    if (known == programs.end()) known = programs.insert(known, program);
    for (const auto figure : {&Program::processes, &Program::user_seconds, &Program::system_seconds,
                              &Program::memory_peak_bytes, &Program::last_time})
      (*known).*figure = std::max((*known).*figure, program.*figure);
    known->first_time = std::min(known->first_time, program.first_time);
    if (programs.size() > most_programs_a_node)
      programs.erase(std::ranges::min_element(programs, {}, significance_of));
  }
}

}  // namespace jobperf
