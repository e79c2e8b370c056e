#include "store/database.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "os/file.hpp"
#include "store/error.hpp"
#include "store/fenced_files.hpp"
#include "store/ownership.hpp"
#include "store/rollback_file.hpp"
#include "store/schema.hpp"
#include "store/shared_lock.hpp"

namespace jobperf::store {
namespace {

void make_private(const std::string& path) {
  const os::Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, os::private_file_mode));
  if (!file) throw StoreError(Trouble::unwritable, path, os::error_text(errno));
}

}  // namespace

Database::Database(std::string path, std::unique_ptr<Connection> copy)
    : path_(std::move(path)), temporary_(std::move(copy)) {
  migrate(*temporary_);
}

bool Database::is_ours() const {
  return counts_as_ours_ || is_our_own(path_);
}

void Database::read(const Use& use) {
  open_and_use(false, use);
}

void Database::write(const Use& use) {
  open_and_use(true, use);
}

void Database::write_without_room(const Use& use) {
  const auto succeeds_with = [&](const std::string& spare_folder) {
    try {
      open_and_use(true, use, spare_folder);
      return true;
    } catch (const StoreError& error) {
      if (error.trouble() != Trouble::unwritable) throw;
      return false;
    }
  };
  try {
    write(use);
  } catch (const StoreError& error) {
    if (error.trouble() != Trouble::unwritable || !std::ranges::any_of(spare_folders, succeeds_with)) throw;
  }
}

void Database::let_others_in() const {
  if (was_waited_for_) os::wait_readable({}, SharedLock::longest_pause_seconds * 1.2);
}

void Database::open_and_use(bool writes, const Use& use, const std::string& spare_folder) {
  const std::scoped_lock among_threads(mutex_);
  if (open_ != nullptr) return use(*open_);
  if (temporary_) return use_open(*temporary_, use);
  if (!writes && access(path_.c_str(), F_OK) != 0 && errno == ENOENT) {
    Connection empty;
    return use_open(empty, use);
  }

  const bool may_lock = is_ours();
  if (writes && !may_lock) throw StoreError(Trouble::not_ours, path_, "only its owner writes it");
  std::optional<SharedLock> lock;
  try {
    if (may_lock) lock.emplace(path_, SharedLock::Timing{patience_seconds_});
  } catch (const StoreError& error) {
    // Where we cannot write, we may still read; checksums tell if someone else has written meanwhile.
    if (writes || error.trouble() != Trouble::unwritable) throw;
  }
  if (!inspect_database(path_) && lock) make_private(path_);
  const bool writable = lock && access(path_.c_str(), W_OK) == 0;
  if (writes && !writable) throw StoreError(Trouble::unwritable, path_, os::error_text(errno));
  const FencedFiles files([&] { return lock && lock->is_held(); }, spare_folder);
  Connection connection(path_, writable, files.vfs_name());
  const size_t version = format_version(connection);
  if (version < migrations().size() && (writes || version > 0)) {
    if (!writable) {
      auto copy = std::make_unique<Connection>();
      copy->copy_from(connection);
      migrate(*copy);
      temporary_ = std::move(copy);
      return use_open(*temporary_, use);
    }
    check_for_damage(connection);
    migrate(connection);
    if (version == 0) chmod(path_.c_str(), os::private_file_mode);
  }
  use_open(connection, use);
  was_waited_for_ = lock && lock->is_waited_for();
}

void Database::use_open(Connection& connection, const Use& use) {
  const std::unique_ptr<Connection*, void (*)(Connection**)> in_use(
      &open_, [](Connection** open) { *open = nullptr; });
  open_ = &connection;
  try {
    use(connection);
  } catch (const Damaged& damage) {
    throw StoreError(Trouble::damaged, path_, damage.what());
  }
}

// SQLite itself would take a tiny file for an empty database.
bool inspect_database(const std::string& path) {
  constexpr std::string_view title = "SQLite format 3";
  constexpr size_t write_version_offset = 18;
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && errno == ENOENT) return false;
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0)
    throw StoreError(Trouble::unreadable, path, os::error_text(errno));
  if (!S_ISREG(status.st_mode)) throw StoreError(Trouble::foreign, path, "it is not an ordinary file");
  std::string start(write_version_offset + 1, '\0');
  check_rollback_link(path);
  const bool may_be_half_written = os::exists(rollback_path(path));  // SQLite will undo that
  if (read(file.get(), start.data(), start.size()) <= 0 || may_be_half_written) return true;
  if (!start.starts_with(title)) throw StoreError(Trouble::foreign, path, "it is not SQLite");
  if (start.back() == 2)
    throw StoreError(Trouble::foreign, path, "it is in WAL mode, which is unsafe between hosts");
  return true;
}

void check_for_damage(const Connection& connection) {
  constexpr std::int64_t largest_checked_bytes = 16 << 20;
  if (connection.integer("PRAGMA page_count").value_or(0) *
          connection.integer("PRAGMA page_size").value_or(0) >
      largest_checked_bytes) {
    return;
  }
  Statement verdict = connection.query("PRAGMA quick_check(1)");
  if (verdict.step() && verdict.bytes(0) != "ok")
    throw StoreError(Trouble::damaged, connection.path(), "SQLite's own check fails");
}

}  // namespace jobperf::store
