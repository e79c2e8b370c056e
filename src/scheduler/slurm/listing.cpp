#include "scheduler/slurm/listing.hpp"

#include <algorithm>
#include <ctime>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/job_id.hpp"

namespace jobperf::slurm {
namespace {

Arguments selection_of(const JobQuery& query) {
  Arguments selection{"--duplicates",
                      query.users.empty() ? "--allusers" : "--user=" + join(query.users, ",")};
  if (!query.ids.empty()) selection.push_back("--jobs=" + join(query.ids, ","));
  if (!query.accounts.empty()) selection.push_back("--accounts=" + join(query.accounts, ","));
  if (!query.partitions.empty()) selection.push_back("--partition=" + join(query.partitions, ","));
  if (query.since_time) {
    std::string time = format_local_time(std::max(*query.since_time, 86400.0));
    std::ranges::replace(time, ' ', 'T');
    selection.push_back("--starttime=" + time);
  }
  return selection;
}

// Where the last job's row starts, whose steps may be yet to come; 0 if none starts after `from`.
size_t last_job_start(std::string_view rows, size_t from) {
  const std::string row_end{sacct_delimiter, '\n'};
  rows.remove_prefix(from);
  for (size_t end = rows.rfind(row_end); end != std::string_view::npos && end > 0;
       end = rows.rfind(row_end, end - 1)) {
    const auto next = rows.substr(end + row_end.size());
    const size_t id_end = next.find(sacct_delimiter);
    const auto id = id_end == std::string_view::npos ? std::nullopt : parse_job_id(next.substr(0, id_end));
    if (id && id->step.empty()) return from + end + row_end.size();
  }
  return 0;
}

}  // namespace

Answer list_accounted(const Client& client, const JobQuery& query, const JobVisitor& visit) {
  constexpr size_t most_bytes_a_job = size_t{512} << 20U;
  std::string header;
  std::string rows;
  const auto take_rows = [&](size_t length) {
    for (auto& job : parse_sacct(header + rows.substr(0, length))) {
      if (const auto id = parse_job_id(job.id); id && id->is_range())
        job.task_count = std::max(1.0, static_cast<double>(expand_indices(id->part).size()));
      job.observed_time = os::now();
      visit(std::move(job));
    }
    rows.erase(0, length);
  };
  Answer answer = client.stream(sacct_question(selection_of(query)), [&](std::string_view text) {
    // A job may have many thousands of steps, which must not be searched again and again.
    size_t searched = rows.size() - std::min(rows.size(), text.size());
    rows += text;
    while (!header.starts_with("JobID") && rows.find('\n', searched) != std::string::npos) {
      header = rows.substr(0, rows.find('\n') + 1);
      rows.erase(0, header.size());
      searched = 0;
    }
    take_rows(last_job_start(rows, searched));
    if (rows.size() > most_bytes_a_job)
      throw Error("sacct prints more than 512 MiB for one job; choose jobs that leave it out.");
  });
  if (answer.succeeded) take_rows(rows.size());
  return answer;
}

}  // namespace jobperf::slurm
