#include "store/shared_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <optional>
#include <random>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/identity.hpp"
#include "store/error.hpp"

namespace jobperf::store {
namespace {

constexpr std::string_view lock_suffix = ".lock";

// The file is opened, since only that makes an NFS client ask the server instead of its cache.
std::optional<double> touched_time(const std::string& path) {
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  return static_cast<double>(status.st_mtim.tv_sec) + (static_cast<double>(status.st_mtim.tv_nsec) / 1e9);
}

// This removes only that holder's file, and the folder only if it is empty, so a later holder keeps its lock.
void remove_lock(const std::string& folder, const std::string& token) {
  unlink((folder + "/" + token).c_str());
  rmdir(folder.c_str());
}

}  // namespace

SharedLock::SharedLock(const std::string& database_path, const Timing& timing)
    : database_path_(database_path),
      folder_(database_path + std::string(lock_suffix)),
      token_(os::new_process_token()),
      stale_seconds_(timing.stale_seconds) {
  const double deadline = os::now() + timing.patience_seconds;
  std::minstd_rand random(static_cast<unsigned>(std::hash<std::string>()(token_)));
  double pause = 0.004;
  // The first try also tells the file server's time, by which a holder counts as stale.
  const bool at_once = try_to_take();
  while (!at_once && !(clear_if_abandoned() && try_to_take())) {
    pause = std::min(pause * 1.5, 0.25);
    if (os::now() >= deadline)
      throw StoreError(Trouble::busy, database_path, "another jobperf holds " + folder_);
    os::wait_readable({}, std::uniform_real_distribution(pause / 2, pause)(random));
  }
  heartbeat_ = std::thread([this] { keep_touching(); });
}

SharedLock::~SharedLock() {
  released_.notify();
  heartbeat_.join();
  remove_lock(folder_, token_);
}

// A folder can be renamed onto an empty one but not onto a full one, so the lock never lacks its holder's
// name.
bool SharedLock::try_to_take() {
  const std::string claim = folder_ + "." + token_;
  const std::string file = claim + "/" + token_;
  touch_time_ = os::now();
  if (mkdir(claim.c_str(), os::private_folder_mode) != 0 ||
      !os::Fd(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, os::private_file_mode))) {
    const int error = errno;
    rmdir(claim.c_str());
    throw StoreError(Trouble::unwritable, database_path_, os::error_text(error));
  }
  clock_offset_ = touched_time(file).value_or(os::now()) - os::now();
  if (std::rename(claim.c_str(), folder_.c_str()) == 0) return true;
  const int error = errno;
  if (os::exists(folder_ + "/" + token_)) return true;  // NFS may report a repeated request as failed
  remove_lock(claim, token_);
  if (error == ENOTEMPTY || error == EEXIST || error == ENOENT || error == ESTALE) return false;
  throw StoreError(Trouble::unwritable, database_path_, folder_ + ": " + os::error_text(error));
}

bool SharedLock::clear_if_abandoned() const {
  bool is_free = true;
  for (const auto& holder : os::list_names(folder_)) {
    const auto touched = touched_time(folder_ + "/" + holder);
    const bool is_stale = touched && os::now() + clock_offset_ - *touched > stale_seconds_;
    if (is_stale || os::liveness_of(holder) == os::Liveness::dead) remove_lock(folder_, holder);
    is_free = is_free && !os::exists(folder_ + "/" + holder);
  }
  return is_free;
}

void SharedLock::keep_touching() {
  while (!os::wait_readable({released_.fd()}, stale_seconds_ / 10).front()) {
    const double time = os::now();
    if (!is_held()) return;
    if (utimensat(AT_FDCWD, (folder_ + "/" + token_).c_str(), nullptr, 0) == 0 && is_held())
      touch_time_ = time;
  }
}

bool SharedLock::is_held() const {
  return os::now() - touch_time_ < stale_seconds_ / 2;
}

void SharedLock::sweep(const std::string& database_path) {
  constexpr double abandoned_seconds = 3600;
  const size_t name_start = database_path.rfind('/') + 1;
  const std::string folder = database_path.substr(0, name_start);
  const std::string claim_start = database_path.substr(name_start) + std::string(lock_suffix) + ".";
  for (const auto& name : os::list_names(folder)) {
    if (!name.starts_with(claim_start)) continue;
    if (os::now() - touched_time(folder + name).value_or(os::now()) > abandoned_seconds) {
      remove_lock(folder + name, name.substr(claim_start.size()));
    }
  }
}

}  // namespace jobperf::store
