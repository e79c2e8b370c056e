#include "scheduler/pbs/installation.hpp"

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace jobperf::pbs {

std::string installation_setting(const std::string& name) {
  std::string value = os::environment_variable(name);
  if (!value.empty()) return value;
  const std::string named = os::environment_variable("PBS_CONF_FILE");
  const std::string settings = os::read_file(named.empty() ? "/etc/pbs.conf" : named).value_or("");
  for (auto line : split(settings, '\n')) {
    if (trim(take_until(line, '=')) == name) value = trim(line);
  }
  return value;
}

}  // namespace jobperf::pbs
