#include "daemon/dcgm_mapping.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "daemon/folder_lock.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"

namespace jobperf::daemon {

std::string dcgm_name(const probe::GpuIdentity& gpu) {
  const auto parts = split(gpu.old_name, '/');  // card, GPU instance, compute instance
  return std::to_string(gpu.index) + (parts.size() > 1 ? "." + std::string(parts[1]) : "");
}

std::vector<std::string> dcgm_names(const std::string& list, const std::string& known) {
  std::vector<std::string> names;
  for (const auto entry : split(list, ',')) {
    if (parse_integer(entry)) names.emplace_back(entry);
    for (auto line : split(known, '\n')) {
      if (take_until(line, ' ') == entry) names.emplace_back(line);
    }
  }
  return names;
}

void map_job(const std::string& folder, const std::string& job_id, const std::vector<std::string>& names,
             double patience_seconds) {
  constexpr mode_t folder_for_all = 0755;
  constexpr mode_t file_for_all = 0644;
  mkdir(folder.c_str(), folder_for_all);
  const os::Fd lock = os::open_folder(folder);
  if (!lock_within(lock, patience_seconds)) os::throw_errno("cannot lock " + folder);

  std::set<std::string> files(names.begin(), names.end());
  for (auto& name : os::list_names(folder)) {
    if (parse_number(name)) files.insert(std::move(name));
  }
  for (const auto& name : files) {
    const std::string before = os::read_file((folder + "/").append(name)).value_or("");
    std::set<std::string_view> jobs;
    for (const auto line : split(before, '\n')) jobs.insert(line);
    const bool is_its = std::ranges::count(names, name) > 0;
    if (is_its ? !jobs.insert(job_id).second : jobs.erase(job_id) == 0) continue;
    // A file is emptied but never removed, since the exporter fails on one that vanishes.
    std::string after;
    for (const auto job : jobs) after.append(job).append("\n");
    os::put_file(lock, name, after, file_for_all, os::Sync::no);
  }
}

}  // namespace jobperf::daemon
