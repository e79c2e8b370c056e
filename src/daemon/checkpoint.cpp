#include "daemon/checkpoint.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "daemon/log.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/identity.hpp"
#include "os/whole_file.hpp"
#include "store/site_report_json.hpp"

// The line "jobperfd jobs 1 BOOT", then a line for each job: its Progress and its one or two reports, between
// tabs.
namespace jobperf::daemon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, was_announced, has_certain_end, has_spanning_step,
                                                awaits_totals, has_lost_totals, last_seen_time, cgroup_inode,
                                                offsets, gpu_counters)

namespace {

constexpr std::string_view checkpoint_mark = "jobperfd jobs ";
constexpr std::string_view checkpoint_version = "1 ";

const std::string& checkpoint_heading() {
  static const std::string heading =
      std::string(checkpoint_mark).append(checkpoint_version).append(os::boot_id());
  return heading;
}

}  // namespace

void save_checkpoint(const std::string& path, const std::vector<const JobState*>& jobs) {
  std::string text = checkpoint_heading() + "\n";
  for (const JobState* job : jobs) {
    text += nlohmann::json(job->progress).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    text.append("\t").append(store::to_json(job->report));
    if (!job->as_last_seen) continue;
    text.back() = '\t';
    text += store::to_json(*job->as_last_seen);
  }
  os::put_file(path, text, os::private_file_mode, os::Sync::yes);
}

Checkpoint load_checkpoint(const std::string& path) {
  const std::string text = os::read_file(path).value_or("");
  std::string_view rest = text;
  const auto heading = take_until(rest, '\n');
  if (heading.starts_with(checkpoint_mark) &&
      !heading.substr(checkpoint_mark.size()).starts_with(checkpoint_version))
    throw Error(
        path +
        " is from a later version of jobperfd; run that, or remove the file to forget the running jobs.");

  Checkpoint checkpoint{.is_of_this_boot = heading == checkpoint_heading()};
  bool is_damaged = false;
  for (auto line : split(rest, '\n')) {
    try {
      const auto progress = nlohmann::json::parse(take_until(line, '\t')).get<Progress>();
      JobState job{store::parse_site_report(take_until(line, '\t')), progress};
      if (!line.empty()) job.as_last_seen = store::parse_site_report(line);
      checkpoint.jobs.push_back(std::move(job));
    } catch (const std::exception&) {
      is_damaged = true;
    }
  }
  if (is_damaged && std::rename(path.c_str(), (path + ".damaged").c_str()) == 0)
    log_line(path + " is damaged, and is kept as .damaged; some running jobs start afresh.");
  return checkpoint;
}

}  // namespace jobperf::daemon
