#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/job_id.hpp"
#include "os/system.hpp"
#include "web/link_files.hpp"

namespace jobperf::cli {
namespace {

// A server in a job is killed with it, and cannot take its link back.
bool is_served(const web::PostedLink& link, const SchedulerOptions& options) {
  if (link.is_certainly_served || !link.ends_with_job) return true;
  try {
    const auto jobs = require_scheduler(options)->find(link.job_ids.front()).jobs;
    return jobs.front().cluster != link.cluster || std::ranges::any_of(jobs, &Job::is_running);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

int url_command(const Arguments& arguments) {
  // In a job, a pipe mostly leads to its log.
  const auto scheduler = detect_scheduler(arguments.scheduler);
  const auto audience = os::audience_of(STDOUT_FILENO);
  if (audience == os::Audience::others ||
      (audience == os::Audience::unknown && scheduler && scheduler->enclosing_job(""))) {
    throw Error(
        "The link holds a secret, and others may read where it would go; print it on your terminal, or into "
        "a file made under 'umask 077'.");
  }
  const bool is_of_the_list = arguments.command == "url list";
  const std::string id = is_of_the_list ? "list" : arguments.job;
  const std::string& cluster = arguments.scheduler.cluster;
  auto links = web::posted_links();
  std::erase_if(links, [&](const web::PostedLink& link) {
    const bool is_named =
        id.empty() ? !link.job_ids.empty() : std::ranges::count(link.job_ids, short_id(id), short_id) > 0;
    return !is_named || (!cluster.empty() && link.cluster != cluster);
  });
  std::ranges::stable_partition(
      links, [&](const web::PostedLink& link) { return short_id(link.job_ids.front()) == short_id(id); });
  const auto link = std::ranges::find_if(
      links, [&](const web::PostedLink& posted) { return is_served(posted, arguments.scheduler); });
  if (link == links.end() && is_of_the_list)
    throw Error("No list of your jobs is being served; start one with 'jobperf list -http'.");
  if (link == links.end()) {
    throw Error(fmt::format("No page of yours is being served{}; start one with 'jobperf -http {}'.",
                            id.empty() ? "" : " for job " + id, id.empty() ? "JOB" : id));
  }
  Output(arguments, STDOUT_FILENO).write(link->link + "\n");
  if (os::audience_of(STDERR_FILENO) == os::Audience::owner) os::write_all(STDERR_FILENO, link->tunnel);
  return 0;
}

}  // namespace jobperf::cli
