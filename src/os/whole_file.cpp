#include "os/whole_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace jobperf::os {

Fd open_folder(const std::string& path) {
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) throw_errno("cannot open the folder " + path);
  return folder;
}

void put_file(const Fd& folder, const std::string& name, std::string_view text, mode_t mode, Sync sync) {
  const std::string draft = "." + name + ".tmp";
  unlinkat(folder.get(), draft.c_str(), 0);
  const Fd file(openat(folder.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file && write_all(file.get(), text) && (sync == Sync::no || fsync(file.get()) == 0) &&
      renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) == 0) {
    if (sync == Sync::yes) fsync(folder.get());
    return;
  }
  const int error = errno;
  unlinkat(folder.get(), draft.c_str(), 0);
  throw std::system_error(error, std::generic_category(), "cannot write " + name);
}

void put_file(const std::string& path, std::string_view text, mode_t mode, Sync sync) {
  const size_t slash = path.rfind('/');
  try {
    put_file(open_folder(path.substr(0, slash)), path.substr(slash + 1), text, mode, sync);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path);
  }
}

}  // namespace jobperf::os
