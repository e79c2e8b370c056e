#include <fcntl.h>

#include <filesystem>
#include <stdexcept>

#include "config/config.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace jobperf::config {
namespace {

// It may be a pipe or a device, whose size only reading tells.
std::string text_of(const std::string& path) {
  constexpr size_t largest_bytes = 65536;  // toml++ needs stack for each dot of a key
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) os::throw_errno("cannot read the configuration " + path);
  if (std::filesystem::is_directory(path))
    throw std::runtime_error("The configuration " + path + " is a folder; name the file in it.");
  std::string text;
  while (os::read_some(file.get(), text)) {
    if (text.size() > largest_bytes)
      throw std::runtime_error("The configuration " + path + " is larger than 64 KiB; check its name.");
  }
  return text;
}

Config load_with(const std::string& own_file, const Needed& needed) {
  const std::string prefix = std::filesystem::path(os::own_executable()).parent_path().parent_path();
  const std::string named = os::environment_variable("JOBPERF_CONFIG");

  Config config;
  for (const std::string& path :
       {std::string("/etc/jobperf/config.toml"), prefix + "/etc/jobperf/config.toml", own_file, named}) {
    if (path.empty() || (path != named && !os::exists(path))) continue;
    apply(text_of(path), path, config, needed);
  }
  return config;
}

}  // namespace

Config load() {
  std::string own_folder = os::environment_variable("XDG_CONFIG_HOME");
  if (own_folder.empty()) own_folder = os::home_folder() + "/.config";
  return load_with(own_folder + "/jobperf/config.toml", {"advice.", "http.", "ondemand.", "reports.folder"});
}

Config load_site(const Needed& needed) {
  return load_with("", needed);
}

}  // namespace jobperf::config
