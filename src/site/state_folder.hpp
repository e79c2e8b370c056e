#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "os/fd.hpp"

namespace jobperf::site {

// Where the service keeps what must outlive it. Only root can reach it.
struct StateFolder {
  std::string path;

  std::string events() const { return path + "/events"; }
  std::string jobs() const { return path + "/jobs"; }
  std::string gpu_names() const { return path + "/gpus"; }
  std::string queue(const std::string& destination) const { return path + "/for-" + destination; }

  // Throws if it cannot be made, or if anyone but root could write to it.
  void prepare() const;
};

enum class Sync : bool { no, yes };

// All at once or not at all, by way of the name ".NAME.tmp". Throws std::system_error.
void put_file(const os::Fd& folder, const std::string& name, std::string_view text, mode_t mode, Sync sync);
void put_file(const std::string& path, std::string_view text, mode_t mode, Sync sync);

os::Fd open_folder(const std::string& path);

}  // namespace jobperf::site
