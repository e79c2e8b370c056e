#include "scheduler/slurm/listing.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/diagnosis.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/job_id.hpp"
#include "scheduler/slurm/merge.hpp"
#include "scheduler/slurm/resizes.hpp"

namespace jobperf::slurm {
namespace {

Arguments selection_of(const JobQuery& query) {
  Arguments selection{"--duplicates",
                      query.users.empty() ? "--allusers" : "--user=" + join(query.users, ",")};
  if (!query.ids.empty()) selection.push_back("--jobs=" + join(query.ids, ","));
  if (!query.accounts.empty()) selection.push_back("--accounts=" + join(query.accounts, ","));
  if (!query.partitions.empty()) selection.push_back("--partition=" + join(query.partitions, ","));
  for (const auto& [option, time] :
       {std::pair("--starttime=", query.since_time), {"--endtime=", query.until_time}}) {
    if (!time) continue;
    std::string text = format_local_time(std::max(*time, 86400.0));
    std::ranges::replace(text, ' ', 'T');
    selection.push_back(option + text);
  }
  return selection;
}

// Where the last job's row starts, or 0 if none starts after `from`. That job's steps may be yet to come.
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

Answer stream_records(const Client& client, const Arguments& selection, const RecordVisitor& visit) {
  constexpr size_t most_bytes_a_job = size_t{512} << 20U;
  std::string header;
  std::string rows;
  const auto take_rows = [&](size_t length) {
    for (auto& job : parse_sacct(header + rows.substr(0, length))) visit(std::move(job));
    rows.erase(0, length);
  };
  Answer answer = client.stream(sacct_question(selection, Group::left_out), [&](std::string_view text) {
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

// What the controller says of the jobs that accounting lists as active. It is asked once, if there is any.
class ControllerCheck {
 public:
  ControllerCheck(Client& client, const JobQuery& query) : client_(&client), query_(&query) {}

  void apply_to(Job& job, bool is_range) {
    if (!answer_) ask();
    if (const auto known = node_gres_.find(job.raw_id); known != node_gres_.end()) {
      read_gpu_shares(known->second, job.requested.nodes, job);
    } else if (answer_->succeeded && controller_may_hide(*client_, job)) {
      job.notes.emplace_back(hidden_job_note);
    } else if (answer_->succeeded && !is_range) {
      mark_runaway(job);
    }
  }

 private:
  void ask() {
    // With every state, since a job may have ended after sacct answered.
    Arguments question{"squeue", "--noheader", "--all", "--states=all", "--format=%A %b"};
    if (!query_->users.empty()) question.push_back("--user=" + join(query_->users, ","));
    answer_ = os::find_program("squeue") ? client_->ask(question) : Answer{};
    for (auto line : split(answer_->output, '\n')) {
      const auto id = take_until(line, ' ');
      node_gres_.emplace(id, line);
    }
  }

  Client* client_;
  const JobQuery* query_;
  std::optional<Answer> answer_;
  std::map<std::string_view, std::string_view> node_gres_;  // by raw id
};

// Visits the jobs of the chosen records, each in one piece.
Answer stream_jobs(const Client& client, const Arguments& selection,
                   const std::function<bool(const Job&)>& is_chosen, const RecordVisitor& visit) {
  ResizeJoiner joiner(visit);
  Answer answer = stream_records(client, selection, [&](Job&& record) {
    if (is_chosen(record)) joiner.add(std::move(record));
  });
  if (answer.succeeded) joiner.finish();
  return answer;
}

}  // namespace

Answer list_accounted(Client& client, const JobQuery& query, const JobVisitor& visit) {
  ControllerCheck controller(client, query);
  const auto visit_checked = [&](Job&& job) {
    const JobId id = parse_job_id(job.id).value_or(JobId{});
    if (id.is_range()) job.task_count = std::max(1.0, static_cast<double>(expand_indices(id.part).size()));
    if (!job.has_ended()) controller.apply_to(job, id.is_range());
    job.observed_time = os::now();
    visit(std::move(job));
  };

  // sacct leaves out the steps and sizes that lie outside the period. So the jobs that were running at either
  // end of it are asked for again, by their ids.
  std::set<std::string> cut_ids;
  std::map<std::string, double> listed_until;  // of a job whose earlier attempts were whole
  const auto is_whole = [&](const Job& record) {
    const auto spans = [&](const std::optional<double>& edge) {
      return edge && record.start_time && record.start_time < edge &&
             record.end_time.value_or(*edge) >= *edge;
    };
    if (spans(query.since_time)) {
      cut_ids.insert(record.id);
    } else if (spans(query.until_time) || (query.until_time && record.state == "RESIZING")) {
      if (cut_ids.insert(record.id).second) listed_until[record.id] = record.start_time.value_or(0);
    }
    return !cut_ids.contains(record.id);
  };
  Answer answer = stream_jobs(client, selection_of(query), is_whole, visit_checked);
  while (answer.succeeded && !cut_ids.empty()) {
    constexpr size_t ids_at_once = 2000;
    std::set<std::string> ids;
    while (ids.size() < ids_at_once && !cut_ids.empty()) ids.insert(cut_ids.extract(cut_ids.begin()));
    answer = stream_jobs(
        client, {"--duplicates", "--jobs=" + join({ids.begin(), ids.end()}, ",")},
        [&](const Job& record) {
          const auto listed = listed_until.find(record.id);
          return ids.contains(record.id) &&
                 (listed == listed_until.end() || record.start_time >= listed->second);
        },
        visit_checked);
  }
  return answer;
}

}  // namespace jobperf::slurm
