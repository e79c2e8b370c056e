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

// Only of an ordinary file with nothing in it, so that no file of the user's is taken for a lock.
std::optional<ino_t> inode_of(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > 0)
    return std::nullopt;
  return status.st_ino;
}

bool is_a_strangers_file(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode) && status.st_size > 0;
}

// Only one process can remove the holder's own name for the file, and only that one removes the lock.
void remove_file_lock(const std::string& lock, const std::string& claim) {
  const bool holds_it = inode_of(claim) && inode_of(claim) == inode_of(lock);
  if (unlink(claim.c_str()) == 0 && holds_it) unlink(lock.c_str());
}

// The tokens of those who have something beside the lock, in order to take it.
std::vector<std::string> claimants_of(const std::string& lock) {
  const size_t name_start = lock.rfind('/') + 1;
  const std::string claim_start = lock.substr(name_start) + ".";
  std::vector<std::string> tokens;
  for (const auto& name : os::list_names(lock.substr(0, name_start))) {
    if (name.starts_with(claim_start)) tokens.push_back(name.substr(claim_start.size()));
  }
  return tokens;
}

bool means_no_room(int error) {
  return error == ENOSPC || error == EDQUOT;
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
    pause = std::min(pause * 1.5, longest_pause_seconds);
    if (os::now() >= deadline)
      throw StoreError(Trouble::busy, database_path, "another jobperf holds " + folder_);
    if (!inode_of(folder_)) utimensat(AT_FDCWD, folder_.c_str(), nullptr, 0);  // for is_waited_for()
    os::wait_readable({}, std::uniform_real_distribution(pause / 2, pause)(random));
  }
  touched_path_ = folder_ + (is_file_ ? "." : "/") + token_;
  folder_time_ = touched_time(folder_);
  heartbeat_ = std::thread([this] { keep_touching(); });
}

SharedLock::~SharedLock() {
  released_.notify();
  heartbeat_.join();
  // Nobody else removes a lock that is held, and a lock without its holder's name would have to go stale.
  if (is_file_ && is_held() && inode_of(touched_path_) == inode_of(folder_)) unlink(folder_.c_str());
  is_file_ ? remove_file_lock(folder_, touched_path_) : remove_lock(folder_, token_);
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
    if (means_no_room(error)) return try_to_take_without_room();
    throw StoreError(Trouble::unwritable, database_path_, os::error_text(error));
  }
  clock_offset_ = touched_time(file).value_or(os::now()) - os::now();
  if (std::rename(claim.c_str(), folder_.c_str()) == 0) return true;
  const int error = errno;
  if (os::exists(folder_ + "/" + token_)) return true;  // NFS may report a repeated request as failed
  remove_lock(claim, token_);
  if (error == ENOTEMPTY || error == EEXIST || error == ENOENT || error == ESTALE) return false;
  if (error == ENOTDIR && !is_a_strangers_file(folder_)) return false;
  throw StoreError(Trouble::unwritable, database_path_, folder_ + ": " + os::error_text(error));
}

bool SharedLock::try_to_take_without_room() {
  const std::string claim = folder_ + "." + token_;
  if (!os::Fd(open(claim.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, os::private_file_mode)))
    throw StoreError(Trouble::unwritable, database_path_, os::error_text(errno));
  clock_offset_ = touched_time(claim).value_or(os::now()) - os::now();
  rmdir(folder_.c_str());  // an empty folder is no lock
  const int error = link(claim.c_str(), folder_.c_str()) == 0 ? 0 : errno;
  is_file_ = error == 0 || (inode_of(claim) && inode_of(claim) == inode_of(folder_));
  if (is_file_) return true;
  unlink(claim.c_str());
  if (error == EEXIST) return false;
  throw StoreError(Trouble::unwritable, database_path_, folder_ + ": " + os::error_text(error));
}

bool SharedLock::is_abandoned(const std::string& file, const std::string& holder) const {
  const auto touched = touched_time(file);
  return (touched && os::now() + clock_offset_ - *touched > stale_seconds_) ||
         os::liveness_of(holder) == os::Liveness::dead;
}

bool SharedLock::clear_file_if_abandoned() const {
  const auto inode = inode_of(folder_);
  const auto claimants = claimants_of(folder_);
  const auto holder = std::ranges::find(
      claimants, inode, [&](const std::string& token) { return inode_of(folder_ + "." + token); });
  if (holder == claimants.end()) {
    // Whoever removed the holder's name was killed before removing the lock.
    if (is_abandoned(folder_, "") && inode_of(folder_) == inode) unlink(folder_.c_str());
  } else if (is_abandoned(folder_, *holder)) {
    remove_file_lock(folder_, folder_ + "." + *holder);
  }
  return !inode_of(folder_);
}

bool SharedLock::clear_if_abandoned() const {
  if (inode_of(folder_)) return clear_file_if_abandoned();
  bool is_free = true;
  for (const auto& holder : os::list_names(folder_)) {
    if (is_abandoned(folder_ + "/" + holder, holder)) remove_lock(folder_, holder);
    is_free = is_free && !os::exists(folder_ + "/" + holder);
  }
  return is_free;
}

void SharedLock::keep_touching() {
  while (!os::wait_readable({released_.fd()}, stale_seconds_ / 10).front()) {
    const double time = os::now();
    if (!is_held()) return;
    if (utimensat(AT_FDCWD, touched_path_.c_str(), nullptr, 0) == 0 && is_held()) touch_time_ = time;
  }
}

bool SharedLock::is_held() const {
  return os::now() - touch_time_ < stale_seconds_ / 2;
}

bool SharedLock::is_waited_for() const {
  return touched_time(folder_) != folder_time_;
}

void SharedLock::sweep(const std::string& database_path) {
  constexpr double abandoned_seconds = 3600;
  const std::string lock = database_path + std::string(lock_suffix);
  for (const auto& token : claimants_of(lock)) {
    const std::string claim = std::string(lock).append(".").append(token);
    if (os::now() - touched_time(claim).value_or(os::now()) <= abandoned_seconds) continue;
    inode_of(claim) ? remove_file_lock(lock, claim) : remove_lock(claim, token);
  }
}

}  // namespace jobperf::store
