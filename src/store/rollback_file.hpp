#pragma once

#include <array>
#include <optional>
#include <string>

// SQLite keeps what it needs to undo a transaction in DATABASE-journal. On a full disk that file is kept
// elsewhere, and that name is a symbolic link to it, which takes no room.
namespace jobperf::store {

// Those that outlast a reboot come first.
inline constexpr std::array spare_folders{"/var/tmp", "/tmp", "/dev/shm"};

inline std::string rollback_path(const std::string& database_path) {
  return database_path + "-journal";
}

// An empty private file in that folder, which is named after this host. Empty if none can be made.
std::optional<std::string> make_spare_rollback_file(const std::string& folder);

// Where the link leads. Empty if there is no link, or it leads to no spare file of the link's own owner.
std::optional<std::string> spare_rollback_file_at(const std::string& link);

// Throws StoreError if the database is half written, and what would undo that is out of reach.
void check_rollback_link(const std::string& database_path);

// Whether a transaction has begun to change the database itself, and has not ended.
bool is_half_written(const std::string& database_path);

}  // namespace jobperf::store
