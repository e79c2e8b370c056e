#include "os/whole_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include "os/file.hpp"

namespace jobperf::os {
namespace {

[[noreturn]] void discard(int folder, const std::string& draft, const std::string& failure) {
  const int error = errno;
  unlinkat(folder, draft.c_str(), 0);
  throw std::system_error(error, std::generic_category(), failure);
}

}  // namespace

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
  discard(folder.get(), draft, "cannot write " + name);
}

void put_file(const std::string& path, std::string_view text, mode_t mode, Sync sync) {
  const size_t slash = path.rfind('/');
  try {
    put_file(open_folder(path.substr(0, slash)), path.substr(slash + 1), text, mode, sync);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path);
  }
}

void replace_file(const std::string& path, std::string_view text) {
  const std::string target = resolve_path(path);
  const std::string failure = "cannot change " + path + ", which is left as it was";
  struct stat status{};
  if (stat(target.c_str(), &status) != 0 || access(target.c_str(), W_OK) != 0) throw_errno(failure);
  std::string draft = target.substr(0, target.rfind('/')) + "/.jobperf-XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw_errno(failure);
  // Only root may give a file away; others can at most keep its group.
  if (fchown(file.get(), status.st_uid, status.st_gid) != 0)
    std::ignore = fchown(file.get(), geteuid(), status.st_gid);
  if (fchmod(file.get(), status.st_mode & ALLPERMS) == 0 && write_all(file.get(), text) &&
      fsync(file.get()) == 0 && rename(draft.c_str(), target.c_str()) == 0)
    return;
  discard(AT_FDCWD, draft, failure);
}

}  // namespace jobperf::os
