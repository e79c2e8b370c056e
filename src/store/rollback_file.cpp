#include "store/rollback_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "os/file.hpp"
#include "os/identity.hpp"
#include "os/system.hpp"
#include "store/error.hpp"

namespace jobperf::store {
namespace {

// SQLite takes a name that ends in a dash and a word for that of a database's journal, and looks for that.
constexpr std::string_view spare_suffix = ".undo";

}  // namespace

std::optional<std::string> make_spare_rollback_file(const std::string& folder) {
  constexpr size_t longest_host_name = 24;  // a link of 60 bytes or more takes a block on ext4
  const std::string host = os::host_name();
  std::string path = folder + "/jobperf-" + host.substr(0, std::min(host.find('.'), longest_host_name)) +
                     "-" + os::random_hex(6) + std::string(spare_suffix);
  if (!os::Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, os::private_file_mode)))
    return std::nullopt;
  return path;
}

std::optional<std::string> spare_rollback_file_at(const std::string& link) {
  auto target = os::read_link(link);
  struct stat of_link{};
  struct stat of_target{};
  const bool is_spare = target && target->ends_with(spare_suffix) && lstat(link.c_str(), &of_link) == 0 &&
                        lstat(target->c_str(), &of_target) == 0 && S_ISREG(of_target.st_mode) &&
                        (of_target.st_uid == of_link.st_uid || of_target.st_uid == geteuid());
  return is_spare ? target : std::nullopt;
}

void check_rollback_link(const std::string& database_path) {
  const std::string link = rollback_path(database_path);
  const auto target = os::read_link(link);
  if (target && !spare_rollback_file_at(link))
    throw StoreError(Trouble::interrupted, database_path,
                     link + " leads to " + *target + ", which is not here");
}

bool is_half_written(const std::string& database_path) {
  const std::string path = rollback_path(database_path);
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return errno != ENOENT || os::read_link(path);
  // SQLite writes the start of that file last, just before it first changes the database.
  char first = 0;
  return read(file.get(), &first, 1) == 1 && first != 0;
}

}  // namespace jobperf::store
