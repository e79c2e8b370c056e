#include "scheduler/slurm/partition_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace jobperf::slurm {
namespace {

constexpr size_t cache_files = 16;
constexpr off_t largest_cache_file_bytes = 1 << 20U;

// It changes when the file does.
std::string stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return path;
  return fmt::format("{} {}.{}", path, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

// Anyone can make a folder of that name first.
os::Fd open_if_private(const std::string& path) {
  os::Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  const bool is_private = fstat(folder.get(), &status) == 0 && status.st_uid == os::user_id() &&
                          (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  return is_private ? std::move(folder) : os::Fd();
}

}  // namespace

PartitionCache::PartitionCache(std::string folder, const std::string& cluster, const std::string& partition)
    : folder_(std::move(folder)),
      key_(join({cluster, partition, stamp_of(os::find_program("scontrol").value_or("")),
                 stamp_of(os::variable_if_set("SLURM_CONF").value_or("/etc/slurm/slurm.conf")),
                 os::environment_variable("SLURM_CONF_SERVER")},
                "\n")),
      file_name_(fmt::format("partition-{}", std::hash<std::string>()(key_) % cache_files)) {}

std::string PartitionCache::usual_folder() {
  return fmt::format("/tmp/jobperf-cache-{}", os::user_id());
}

std::optional<PartitionAnswers> PartitionCache::recall(double now) const {
  const os::Fd file(openat(open_if_private(folder_).get(), file_name_.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || status.st_size > largest_cache_file_bytes) return std::nullopt;
  const double age_seconds = now - static_cast<double>(status.st_mtim.tv_sec);
  if (age_seconds < 0 || age_seconds > partition_cache_seconds) return std::nullopt;

  std::string text;
  for (bool has_more = true; has_more;) has_more = os::read_some(file.get(), text);
  std::string_view rest = text;
  // Two writers at once can leave a file that is not whole yet.
  if (std::ranges::count(text, '\0') != 4 || take_until(rest, '\0') != key_) return std::nullopt;
  PartitionAnswers answers;
  for (auto* answer : {&answers.partition, &answers.nodes, &answers.config}) *answer = take_until(rest, '\0');
  os::debug("the partition's limits are from " + folder_);
  return answers;
}

void PartitionCache::keep(const PartitionAnswers& answers) const {
  if (answers.partition.empty() || answers.nodes.empty() || answers.config.empty()) return;
  mkdir(folder_.c_str(), os::private_folder_mode);
  const os::Fd folder = open_if_private(folder_);
  if (!folder) return;
  std::string text;
  for (const auto* field : {&key_, &answers.partition, &answers.nodes, &answers.config})
    text += *field + '\0';
  try {
    os::put_file(folder, file_name_, text, os::private_file_mode, os::Sync::no);
  } catch (const std::system_error& error) {
    os::debug(error.what());
  }
}

}  // namespace jobperf::slurm
