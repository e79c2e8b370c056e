#include "probe/cgroup_place.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <optional>

#include "model/text.hpp"
#include "os/file.hpp"

namespace jobperf::probe {
namespace {

bool lists(std::string_view comma_list, std::string_view item) {
  const auto items = split(comma_list, ',');
  return std::ranges::find(items, item) != items.end();
}

// An empty controller stands for v2.
std::optional<std::string_view> path_in(std::string_view cgroups, std::string_view controller) {
  for (auto line : split(cgroups, '\n')) {
    take_until(line, ':');
    const auto controllers = take_until(line, ':');
    if (controller.empty() ? controllers.empty() : lists(controllers, controller)) return line;
  }
  return std::nullopt;
}

// mountinfo writes a space as \040.
std::string unescaped(std::string_view path) {
  std::string text;
  for (size_t i = 0; i < path.size(); ++i) {
    if (path[i] == '\\' && i + 3 < path.size()) {
      text += static_cast<char>(((path[i + 1] - '0') * 64) + ((path[i + 2] - '0') * 8) + (path[i + 3] - '0'));
      i += 3;
    } else {
      text += path[i];
    }
  }
  return text;
}

// A mount may show only a subtree of its hierarchy, and a later mount hides an earlier one.
std::string mounted_folder(std::string_view mounts, std::string_view controller, std::string_view path,
                           const std::string& root) {
  std::string found;
  for (const auto line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const auto type = fields[fields.size() - 3];
    if (controller.empty() ? type != "cgroup2" : (type != "cgroup" || !lists(fields.back(), controller)))
      continue;
    const std::string subtree = fields[3] == "/" ? "" : unescaped(fields[3]);
    if (!(std::string(path) + "/").starts_with(subtree + "/")) continue;
    std::string folder = root + unescaped(fields[4]) + std::string(path.substr(subtree.size()));
    if (os::exists(folder)) found = std::move(folder);
  }
  return found;
}

// The length of the job's own part of a process's cgroup path; npos if it has none.
size_t job_path_length(std::string_view path, const JobScope& scope) {
  if (!scope.step_cgroup_prefix.empty()) return path.rfind("/" + scope.step_cgroup_prefix);
  for (size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const std::string folder(path.substr(0, end));
    const auto fits = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), folder.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(scope.job_cgroup_patterns, fits)) return end;
  }
  return std::string_view::npos;
}

}  // namespace

CgroupPlace CgroupPlace::child(const std::string& name) const {
  const auto below = [&](const std::string& folder) { return folder.empty() ? "" : folder + "/" + name; };
  return {version, below(cpu_folder), below(memory_folder), below(process_folder), ""};
}

CgroupPlace locate_job_cgroup(std::string_view cgroups, std::string_view mounts, const JobScope& scope,
                              const std::string& root) {
  CgroupPlace place;
  const auto job_folder = [&](std::string_view controller) -> std::string {
    const auto path = path_in(cgroups, controller).value_or("");
    const size_t length = job_path_length(path, scope);
    if (length == std::string_view::npos) return "";
    auto below = path.substr(std::min(length + 1, path.size()));
    place.own_step = take_until(below, '/');
    return mounted_folder(mounts, controller, path.substr(0, length), root);
  };

  if (const auto folder = job_folder(""); !folder.empty()) return {2, folder, folder, folder, place.own_step};
  place.cpu_folder = job_folder("cpuacct");
  place.memory_folder = job_folder("memory");
  for (const auto* controller : {"freezer", "memory", "cpuacct", "cpuset", "devices"}) {
    if (place.process_folder.empty()) place.process_folder = job_folder(controller);
  }
  if (!place.process_folder.empty()) place.version = 1;
  return place;
}

std::vector<std::string> cgroup_tree(const std::string& folder, const std::string& skipped) {
  std::vector<std::string> tree{folder};
  for (size_t i = 0; i < tree.size(); ++i) {
    if (os::is_leaf_folder(tree[i])) continue;
    for (const auto& name : os::list_folders(tree[i])) {
      if (i > 0 || name != skipped) tree.push_back(tree[i] + "/" + name);
    }
  }
  return tree;
}

std::vector<int> cgroup_processes(const std::string& folder, const std::string& skipped) {
  std::vector<int> pids;
  for (const auto& cgroup : cgroup_tree(folder, skipped)) {
    const auto text = os::read_file(cgroup + "/cgroup.procs").value_or("");
    for (const auto line : split(text, '\n')) {
      // A process outside our PID namespace reads as 0.
      if (const auto pid = parse_integer(line).value_or(0); pid > 0) pids.push_back(static_cast<int>(pid));
    }
  }
  std::ranges::sort(pids);
  pids.erase(std::ranges::unique(pids).begin(), pids.end());
  return pids;
}

}  // namespace jobperf::probe
