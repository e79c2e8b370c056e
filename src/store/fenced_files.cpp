#include "store/fenced_files.hpp"

#include <fcntl.h>
#include <sqlite3.h>

#include <atomic>
#include <cerrno>
#include <list>
#include <string>

#include "os/fd.hpp"

namespace jobperf::store {

struct FencedFiles::Vfs : sqlite3_vfs {
  struct Methods : sqlite3_io_methods {
    const sqlite3_io_methods* usual;
    const Vfs* vfs;
  };

  sqlite3_vfs* usual;
  std::function<bool()> may_write;
  std::string name;
  std::list<Methods> methods;
};

namespace {

using Vfs = FencedFiles::Vfs;

const Vfs::Methods& methods_of(const sqlite3_file* file) {
  return *static_cast<const Vfs::Methods*>(file->pMethods);
}

int fenced_write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  const auto& methods = methods_of(file);
  return methods.vfs->may_write() ? methods.usual->xWrite(file, bytes, size, offset) : SQLITE_IOERR_LOCK;
}

int fenced_truncate(sqlite3_file* file, sqlite3_int64 size) {
  const auto& methods = methods_of(file);
  return methods.vfs->may_write() ? methods.usual->xTruncate(file, size) : SQLITE_IOERR_LOCK;
}

int fenced_delete(sqlite3_vfs* base, const char* path, int sync_folder) {
  const Vfs& vfs = *static_cast<Vfs*>(base);
  return vfs.may_write() ? vfs.usual->xDelete(vfs.usual, path, sync_folder) : SQLITE_IOERR_LOCK;
}

bool has_fcntl_locks(const char* path) {
  const os::Fd file(open(path, O_RDONLY | O_CLOEXEC));
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
  return !file || fcntl(file.get(), F_SETLK, &lock) == 0 || errno == EAGAIN || errno == EACCES;
}

int fenced_open(sqlite3_vfs* base, const char* path, sqlite3_file* file, int flags, int* given_flags) {
  Vfs& vfs = *static_cast<Vfs*>(base);
  const bool is_database = (flags & SQLITE_OPEN_MAIN_DB) != 0 && path != nullptr;
  sqlite3_vfs* opener = is_database && !has_fcntl_locks(path) ? sqlite3_vfs_find("unix-none") : vfs.usual;
  const int status = opener->xOpen(opener, path, file, flags, given_flags);
  if (status != SQLITE_OK) return status;
  auto& methods = vfs.methods.emplace_back(Vfs::Methods{*file->pMethods, file->pMethods, &vfs});
  methods.xWrite = fenced_write;
  methods.xTruncate = fenced_truncate;
  file->pMethods = &methods;
  return status;
}

}  // namespace

FencedFiles::FencedFiles(std::function<bool()> may_write) {
  static std::atomic<unsigned> made;
  sqlite3_vfs* usual = sqlite3_vfs_find("unix");
  vfs_ = std::make_unique<Vfs>(Vfs{*usual, usual, std::move(may_write), "fenced-" + std::to_string(made++)});
  vfs_->zName = vfs_->name.c_str();
  vfs_->xOpen = fenced_open;
  vfs_->xDelete = fenced_delete;
  sqlite3_vfs_register(vfs_.get(), 0);
}

FencedFiles::~FencedFiles() {
  sqlite3_vfs_unregister(vfs_.get());
}

const char* FencedFiles::vfs_name() const {
  return vfs_->zName;
}

}  // namespace jobperf::store
