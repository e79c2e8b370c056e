#include "daemon/state_folder.hpp"

#include <sys/stat.h>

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

}  // namespace jobperf::daemon
