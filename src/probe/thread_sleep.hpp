#pragma once

#include <string>

#include "model/activity.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

struct ThreadSleep {
  Sleep cause = Sleep::unknown;
  std::string file;  // for I/O, where the kernel tells
};

// What a thread that is not running waits for. `state` is the kernel's letter.
ThreadSleep sleep_of(const Procfs& procfs, int pid, int thread, char state);

}  // namespace jobperf::probe
