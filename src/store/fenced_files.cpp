#include "store/fenced_files.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <list>
#include <string>
#include <utility>

#include "os/file.hpp"
#include "store/rollback_file.hpp"

namespace jobperf::store {

struct FencedFiles::Vfs : sqlite3_vfs {
  struct Methods : sqlite3_io_methods {
    const sqlite3_io_methods* usual;
    Vfs* vfs;
    bool is_database;
  };

  sqlite3_vfs* usual;
  std::function<bool()> may_write;
  std::string name;
  std::string spare_folder;
  std::list<Methods> methods;
  std::list<std::string> spare_paths;  // SQLite keeps pointers to them
  std::string link_to_make;            // to the last of those
};

namespace {

using Vfs = FencedFiles::Vfs;

const Vfs::Methods& methods_of(const sqlite3_file* file) {
  return *static_cast<const Vfs::Methods*>(file->pMethods);
}

bool sync_folder_of(const std::string& path) {
  const os::Fd folder = os::open_to_read(path.substr(0, path.rfind('/') + 1));
  return !folder || fsync(folder.get()) == 0 || errno == EINVAL;
}

// The link shuts other hosts out, so it is made only just before the database changes.
int prepare_change(const Vfs::Methods& methods) {
  Vfs& vfs = *methods.vfs;
  if (!vfs.may_write()) return SQLITE_IOERR_LOCK;
  if (!methods.is_database || vfs.link_to_make.empty()) return SQLITE_OK;
  unlink(vfs.link_to_make.c_str());  // what may be left there undoes nothing, or SQLite would have used it
  if (symlink(vfs.spare_paths.back().c_str(), vfs.link_to_make.c_str()) != 0) return SQLITE_FULL;
  return sync_folder_of(std::exchange(vfs.link_to_make, "")) ? SQLITE_OK : SQLITE_IOERR_DIR_FSYNC;
}

int fenced_write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  const auto& methods = methods_of(file);
  const int status = prepare_change(methods);
  return status == SQLITE_OK ? methods.usual->xWrite(file, bytes, size, offset) : status;
}

int fenced_truncate(sqlite3_file* file, sqlite3_int64 size) {
  const auto& methods = methods_of(file);
  const int status = prepare_change(methods);
  return status == SQLITE_OK ? methods.usual->xTruncate(file, size) : status;
}

void drop_unlinked_spare(Vfs& vfs) {
  if (!std::exchange(vfs.link_to_make, "").empty()) unlink(vfs.spare_paths.back().c_str());
}

int fenced_delete(sqlite3_vfs* base, const char* path, int sync_folder) {
  Vfs& vfs = *static_cast<Vfs*>(base);
  if (!vfs.may_write()) return SQLITE_IOERR_LOCK;
  if (vfs.link_to_make == path) {
    drop_unlinked_spare(vfs);
    return SQLITE_OK;
  }
  const auto spare = spare_rollback_file_at(path);
  const int status = vfs.usual->xDelete(vfs.usual, path, sync_folder);
  if (spare && status == SQLITE_OK) unlink(spare->c_str());
  return status;
}

// Null if a spare one cannot be made.
const char* rollback_file_to_open(Vfs& vfs, const char* path, int flags) {
  if (auto spare = spare_rollback_file_at(path))
    return vfs.spare_paths.emplace_back(std::move(*spare)).c_str();
  if (vfs.spare_folder.empty() || (flags & SQLITE_OPEN_CREATE) == 0) return path;
  auto spare = make_spare_rollback_file(vfs.spare_folder);
  if (!spare) return nullptr;
  vfs.link_to_make = path;
  return vfs.spare_paths.emplace_back(std::move(*spare)).c_str();
}

bool has_fcntl_locks(const char* path) {
  const os::Fd file(open(path, O_RDONLY | O_CLOEXEC));
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
  return !file || fcntl(file.get(), F_SETLK, &lock) == 0 || errno == EAGAIN || errno == EACCES;
}

int fenced_open(sqlite3_vfs* base, const char* path, sqlite3_file* file, int flags, int* given_flags) {
  Vfs& vfs = *static_cast<Vfs*>(base);
  const bool is_database = (flags & SQLITE_OPEN_MAIN_DB) != 0 && path != nullptr;
  if ((flags & SQLITE_OPEN_MAIN_JOURNAL) != 0 && path != nullptr) {
    file->pMethods = nullptr;
    path = rollback_file_to_open(vfs, path, flags);
    if (path == nullptr) return SQLITE_CANTOPEN;
  }
  sqlite3_vfs* opener = is_database && !has_fcntl_locks(path) ? sqlite3_vfs_find("unix-none") : vfs.usual;
  const int status = opener->xOpen(opener, path, file, flags, given_flags);
  if (status != SQLITE_OK) return status;
  auto& methods = vfs.methods.emplace_back(Vfs::Methods{*file->pMethods, file->pMethods, &vfs, is_database});
  methods.xWrite = fenced_write;
  methods.xTruncate = fenced_truncate;
  file->pMethods = &methods;
  return status;
}

}  // namespace

FencedFiles::FencedFiles(std::function<bool()> may_write, std::string spare_folder) {
  static std::atomic<unsigned> made;
  sqlite3_vfs* usual = sqlite3_vfs_find("unix");
  vfs_ = std::make_unique<Vfs>(
      Vfs{*usual, usual, std::move(may_write), "fenced-" + std::to_string(made++), std::move(spare_folder)});
  vfs_->zName = vfs_->name.c_str();
  vfs_->xOpen = fenced_open;
  vfs_->xDelete = fenced_delete;
  sqlite3_vfs_register(vfs_.get(), 0);
}

FencedFiles::~FencedFiles() {
  drop_unlinked_spare(*vfs_);
  sqlite3_vfs_unregister(vfs_.get());
}

const char* FencedFiles::vfs_name() const {
  return vfs_->zName;
}

}  // namespace jobperf::store
