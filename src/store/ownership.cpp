#include "store/ownership.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "os/file.hpp"
#include "os/system.hpp"
#include "store/journal_names.hpp"

namespace jobperf::store {
namespace {

std::optional<uid_t> other_owner_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || status.st_uid == geteuid()) return std::nullopt;
  return status.st_uid;
}

bool new_files_go_to(uid_t owner, const std::filesystem::path& folder) {
  std::string path = folder / ".jobperf-XXXXXX";
  const os::Fd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) return false;
  struct stat status{};
  const bool is_theirs = fstat(file.get(), &status) == 0 && status.st_uid == owner;
  unlink(path.c_str());
  return is_theirs;
}

std::optional<std::string> objection_to(const std::string& path, const std::filesystem::path& folder) {
  const auto owner = other_owner_of(path);
  if (!owner || new_files_go_to(*owner, folder)) return std::nullopt;
  return path + " belongs to " + os::user_name(*owner);
}

// Anywhere else, a new database is its maker's: project folders and containers' mounts belong to others too.
std::optional<std::string> objection_to_a_new_one(const std::string& database_path) {
  if (!database_path.ends_with("/.local/share/jobstats.db")) return std::nullopt;
  const auto share = std::filesystem::path(database_path).parent_path();
  for (const auto& folder : {share, share.parent_path()}) {
    if (os::exists(folder)) return objection_to(folder, folder);
  }
  const auto home = share.parent_path().parent_path();
  struct stat status{};
  if (stat(home.c_str(), &status) != 0) return std::nullopt;
  // A container's HOME may be /tmp, or a project's folder.
  const bool is_shared = geteuid() != 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  return is_shared ? std::nullopt : objection_to(home, home);
}

}  // namespace

bool is_our_own(const std::string& database_path) {
  return !other_owner_of(database_path) && !other_owner_of(journal_folder(database_path));
}

std::optional<std::string> objection_to_changing(const std::string& database_path) {
  const auto folder = std::filesystem::path(database_path).parent_path();
  const auto objection = objection_to(database_path, folder);
  return objection ? objection : objection_to(journal_folder(database_path), folder);
}

std::optional<std::string> objection_to_recording(const std::string& database_path) {
  const auto folder = std::filesystem::path(database_path).parent_path();
  for (const auto& path : {journal_folder(database_path), database_path}) {
    if (os::exists(path)) return objection_to(path, folder);
  }
  return objection_to_a_new_one(database_path);
}

}  // namespace jobperf::store
