#pragma once

#include <optional>
#include <string>

// A partition's rules take three questions and seldom change, so a user's reports share them for a while.
namespace jobperf::slurm {

// As Slurm printed them.
struct PartitionAnswers {
  std::string partition;
  std::string nodes;
  std::string config;
};

inline constexpr double partition_cache_seconds = 600;

// A folder that only this user can use, with a fixed number of files. Every failure is only a miss.
class PartitionCache {
 public:
  PartitionCache(std::string folder, const std::string& cluster, const std::string& partition);

  // /tmp never hangs as a home folder can, and the system cleans it up.
  static std::string usual_folder();

  std::optional<PartitionAnswers> recall(double now) const;
  // Unless one of them is missing.
  void keep(const PartitionAnswers& answers) const;

 private:
  std::string folder_;
  std::string key_;
  std::string file_name_;
};

}  // namespace jobperf::slurm
