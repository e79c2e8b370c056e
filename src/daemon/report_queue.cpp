#include "daemon/report_queue.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>

#include "daemon/log.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"
#include "store/daemon_report_json.hpp"

namespace jobperf::daemon {
namespace {

constexpr const char* snapshot_prefix = "snapshot-";  // sorts after "job-"

}  // namespace

ReportQueue::ReportQueue(std::string folder, double limit_bytes)
    : folder_(std::move(folder)), limit_bytes_(limit_bytes) {
  os::make_private_folders(folder_);
  os::open_folder(folder_);  // one that cannot be listed would pass for empty
  for (const auto& name : os::list_names(folder_)) {
    if (name.starts_with('.')) {
      unlink(path_of(name).c_str());
    } else {
      std::error_code error;
      const auto bytes = std::filesystem::file_size(path_of(name), error);
      enter(name, error ? 0 : bytes, std::nullopt);
    }
  }
}

void ReportQueue::put(const std::vector<const DaemonReport*>& item) {
  if (item.empty()) return;
  const DaemonReport& first = *item.front();
  const std::string name = first.ending.empty()
                               ? fmt::format("{}{:015.3f}", snapshot_prefix, first.end_time)
                               : fmt::format("job-{:015.3f}-{}", first.start_time, first.job.id);
  std::string text;
  for (const DaemonReport* report : item) text += store::to_json(*report);

  const std::scoped_lock lock(mutex_);
  if (items_.contains(name)) return;
  try {
    os::put_file(path_of(name), text, os::private_file_mode, os::Sync::yes);
    enter(name, text.size(), std::nullopt);
  } catch (const std::exception& error) {
    log_line(std::string(error.what()) + "; the report waits in memory instead.");
    enter(name, text.size(), text);
  }
  while (bytes_ > limit_bytes_) {
    auto victim = items_.lower_bound(snapshot_prefix);
    if (victim == items_.end()) {
      victim =
          std::ranges::max_element(items_, {}, [](const auto& entry) { return entry.second.is_refused; });
      log_line(path_of(victim->first) + " is dropped, since the queue is full.");
    }
    erase(std::string(victim->first));
    ++dropped_;
  }
}

void ReportQueue::enter(const std::string& name, size_t text_bytes, std::optional<std::string> unwritten) {
  constexpr double block_bytes = 4096;
  const double bytes = std::ceil(static_cast<double>(text_bytes) / block_bytes) * block_bytes;
  items_[name] = {bytes, std::move(unwritten)};
  bytes_ += bytes;
}

void ReportQueue::erase(const std::string& name) {
  const auto item = items_.find(name);
  if (item == items_.end()) return;
  unlink(path_of(name).c_str());
  bytes_ -= item->second.bytes;
  items_.erase(item);
}

std::vector<std::string> ReportQueue::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(items_.size());
  for (const auto& [name, item] : items_) names.push_back(name);
  return names;
}

std::vector<DaemonReport> ReportQueue::read(const std::string& name) {
  std::unique_lock lock(mutex_);
  const auto item = items_.find(name);
  if (item == items_.end()) return {};
  const auto text = item->second.unwritten ? item->second.unwritten : os::read_file(path_of(name));
  if (!text) {
    const std::string cause = path_of(name) + " cannot be read: " + os::error_text(errno);
    if (std::error_code ignored; std::filesystem::symlink_status(path_of(name), ignored).type() !=
                                 std::filesystem::file_type::not_found)
      throw Unreadable(cause);
    log_line(cause + "; something else has removed it.");
    erase(name);
    ++dropped_;
    return {};
  }
  lock.unlock();

  const auto lines = split(*text, '\n');
  if (lines.empty()) throw Unreadable(path_of(name) + " is empty");
  std::vector<DaemonReport> reports;
  reports.reserve(lines.size());
  try {
    for (const auto line : lines) reports.push_back(store::parse_daemon_report(line));
  } catch (const Error& error) {
    throw Unreadable(fmt::format("{} cannot be read: {}", path_of(name), error.what()));
  }
  return reports;
}

void ReportQueue::mark_refused(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto item = items_.find(name); item != items_.end()) item->second.is_refused = true;
}

void ReportQueue::remove(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  erase(name);
}

ReportQueue::Size ReportQueue::size() const {
  const std::scoped_lock lock(mutex_);
  return {static_cast<double>(items_.size()), bytes_, dropped_};
}

}  // namespace jobperf::daemon
