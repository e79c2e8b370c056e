#include "daemon/state_folder.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "daemon/log.hpp"
#include "model/error.hpp"
#include "os/file.hpp"

namespace jobperf::daemon {

void StateFolder::prepare() const {
  os::make_private_folders(path);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) os::throw_errno("cannot read " + path);
  if (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    throw Error("Others than root can write to " + path +
                "; give it to root with mode 700, or set service.state_folder.");
  os::make_private_folders(events());
}

size_t StateFolder::damaged_files() const {
  return static_cast<size_t>(std::ranges::count_if(
      os::list_names(path), [](const std::string& name) { return name.ends_with(".damaged"); }));
}

void set_aside(const std::string& path, const std::string& place, const std::string& why) {
  std::string kept = place + ".damaged";
  for (int number = 2; os::exists(kept); ++number) kept = place + "." + std::to_string(number) + ".damaged";
  if (std::rename(path.c_str(), kept.c_str()) != 0)
    os::throw_errno("cannot set " + path + " aside (" + why + ")");
  log_line(path + " is kept as " + kept + ": " + why + ".");
}

}  // namespace jobperf::daemon
