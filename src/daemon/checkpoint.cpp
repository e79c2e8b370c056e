#include "daemon/checkpoint.hpp"

#include <cerrno>
#include <nlohmann/json.hpp>

#include "daemon/state_folder.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"
#include "store/daemon_report_json.hpp"

// The file begins with the line "jobperfd jobs 1 BOOT_ID". Each job then has a line with its Progress and its
// one or two reports, separated by tabs. A last line may list the jobs that have just ended.
namespace jobperf::daemon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, was_announced, has_certain_end, has_spanning_step,
                                                awaits_totals, has_lost_totals, last_seen_time, cgroup_inode,
                                                gpu_counters, announced_time, has_skipped_steps, next_step)

namespace {

constexpr std::string_view checkpoint_mark = "jobperfd jobs ";
constexpr std::string_view checkpoint_version = "1 ";
constexpr std::string_view ends_mark = "ended\t";
constexpr size_t longest_line_bytes = 16U << 20U;

std::string checkpoint_heading(const std::string& boot_id) {
  return std::string(checkpoint_mark).append(checkpoint_version).append(boot_id);
}

JobState parse_job_state(std::string_view line) {
  const auto progress = nlohmann::json::parse(take_until(line, '\t'));
  JobState job{store::parse_daemon_report(take_until(line, '\t')), progress.get<Progress>()};
  if (!line.empty()) job.as_last_seen = std::make_unique<DaemonReport>(store::parse_daemon_report(line));
  for (const auto& [name, offset] : progress.value("offsets", Counters())) {
    if (const auto metric = find_metric(metric_table, name))
      job.report.measured.series[*metric].state.offset = offset;
  }
  return job;
}

}  // namespace

void save_checkpoint(const std::string& path, const std::string& boot_id,
                     const std::vector<const JobState*>& jobs, const RecentEnds& ends) {
  std::string text = checkpoint_heading(boot_id) + "\n";
  for (const JobState* job : jobs) {
    nlohmann::json progress = job->progress;
    // What the job's earlier cgroups counted, which is added to the present one's counters.
    auto& offsets = progress["offsets"] = nlohmann::json::object();
    for (const auto& info : metric_table) {
      const double offset = job->report.measured.series[info.metric].state.offset;
      if (offset != 0) offsets[std::string(info.name)] = offset;
    }
    text += progress.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    text.append("\t").append(store::to_json(job->report));
    if (!job->as_last_seen) continue;
    text.back() = '\t';
    text += store::to_json(*job->as_last_seen);
  }
  if (!ends.empty()) text.append(ends_mark).append(nlohmann::json(ends).dump()).append("\n");
  os::put_file(path, text, os::private_file_mode, os::Sync::yes);
}

Checkpoint load_checkpoint(const std::string& path, const std::string& boot_id) {
  const auto text = os::read_file(path);
  if (!text) {
    if (errno != ENOENT) set_aside(path, path, os::error_text(errno) + ", so the running jobs start afresh");
    return {};
  }
  std::string_view rest = *text;
  const auto heading = take_until(rest, '\n');
  if (heading.starts_with(checkpoint_mark) &&
      !heading.substr(checkpoint_mark.size()).starts_with(checkpoint_version))
    throw Error(
        path +
        " is from a later version of jobperfd; run that, or remove the file to forget the running jobs.");

  Checkpoint checkpoint{.is_of_this_boot = heading == checkpoint_heading(boot_id)};
  bool is_damaged = !heading.starts_with(checkpoint_mark);
  for (auto line : split(rest, '\n')) {
    try {
      if (line.size() > longest_line_bytes) {
        is_damaged = true;
      } else if (line.starts_with(ends_mark)) {
        checkpoint.ends = nlohmann::json::parse(line.substr(ends_mark.size())).get<RecentEnds>();
      } else {
        checkpoint.jobs.push_back(parse_job_state(line));
      }
    } catch (const std::exception&) {
      is_damaged = true;
    }
  }
  if (is_damaged) set_aside(path, path, "it is damaged, so some running jobs start afresh");
  return checkpoint;
}

}  // namespace jobperf::daemon
