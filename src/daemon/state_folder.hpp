#pragma once

#include <string>

namespace jobperf::daemon {

// The folder for what must survive a restart of the service. Only root can reach it.
struct StateFolder {
  std::string path;

  std::string events() const { return path + "/events"; }
  std::string jobs() const { return path + "/jobs"; }
  std::string gpu_names() const { return path + "/gpus"; }
  std::string queue(const std::string& destination) const { return path + "/for-" + destination; }

  // Throws if it cannot be made, or if anyone but root could write to it.
  void prepare() const;
  // How many files have been set aside.
  size_t damaged_files() const;
};

// Renames a file that cannot be used to `place` + ".damaged", or to a numbered name if that is taken, and
// logs why. Throws std::system_error.
void set_aside(const std::string& path, const std::string& place, const std::string& why);

}  // namespace jobperf::daemon
