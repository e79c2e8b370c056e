#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf::pbs {

// What `qstat -f` says of one job or server.
struct Attributes {
  std::string subject;  // its id or name
  std::map<std::string, std::string, std::less<>> values;

  // Empty if it is not there.
  std::string_view operator[](std::string_view name) const;
};

// Each record starts with a line such as "Job Id: 7.head", whose label is given. What may hold secrets, such
// as the job's environment, is dropped here.
std::vector<Attributes> parse_attributes(std::string_view text, std::string_view label);

}  // namespace jobperf::pbs
