#include "scheduler/slurm/controller.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/job_id.hpp"
#include "scheduler/slurm/resizes.hpp"
#include "scheduler/slurm/table.hpp"

namespace jobperf::slurm {
namespace {

constexpr auto npos = std::string_view::npos;

std::string unless_null(std::string_view value) {
  return value == "(null)" || value == "None" ? "" : std::string(value);
}

// Names, comments and submit lines are printed raw, with any line breaks. So "JobId=" starts a record only
// after an empty line, and with "JobName=" on its line.
size_t next_record(std::string_view text, size_t from) {
  for (size_t at = text.find("JobId=", from); at != npos; at = text.find("JobId=", at + 1)) {
    const bool starts_paragraph = at == 0 || (at >= 2 && text.substr(at - 2, 2) == "\n\n");
    const bool is_first = from == 0 && at > 0 && text[at - 1] == '\n';
    if (!starts_paragraph && !is_first) continue;
    if (contains(text.substr(at, text.find('\n', at) - at), " JobName=")) return at;
  }
  return npos;
}

std::string display_id(std::string_view head) {
  const auto value = [&](std::string_view key) { return std::string(scontrol_value(head, key)); };
  if (const auto task = value("ArrayTaskId"); !task.empty()) {
    return value("ArrayJobId") + "_" + (parse_integer(task) ? task : "[" + task + "]");
  }
  return value("HetJobId").empty() ? value("JobId") : value("HetJobId") + "+" + value("HetJobOffset");
}

// Lines such as "Nodes=n[1-2] CPU_IDs=0-3 Mem=800 GRES=".
void read_node_shares(std::string_view body, NodeLists& node_lists, Job& job) {
  std::map<std::string, NodeAllocation> shares;
  std::vector<NodeAllocation> in_order;
  double all_cores = 0;
  for (const auto line : split(body, '\n')) {
    if (!line.starts_with("     Nodes=")) continue;
    const auto cores = static_cast<double>(expand_indices(scontrol_value(line, "CPU_IDs")).size());
    const auto memory = parse_size(scontrol_value(line, "Mem"), mib);
    const auto gres = scontrol_value(line, "GRES");
    read_gpu_shares(gres, Absent{}, job);
    for (const auto& name : node_lists.expand(scontrol_value(line, "Nodes"))) {
      shares[name] = {
          name, cores, {memory > 0 ? memory : std::nullopt, "no explicit amount"}, count_node_gpus(gres)};
      in_order.push_back(shares[name]);
      all_cores += cores;
    }
  }
  if (all_cores == 0) return;
  // The NodeList of a completing job names only the nodes that are still cleaning up.
  if (job.state == "COMPLETING") job.nodes = in_order;
  // CPU_IDs lists every thread of a core, even where the job is charged for one of them.
  const double scale = job.requested.cores.value_or(all_cores) / all_cores;
  for (auto& node : job.nodes) {
    if (const auto share = shares.find(node.name); share != shares.end()) {
      node = share->second;
      node.cores = std::round(*node.cores * scale);
    }
  }
}

void read_gpus(std::string_view body, Job& job) {
  // The TRES list has GPUs only where the site accounts for them.
  double on_nodes = 0;
  for (const auto& node : job.nodes) on_nodes += node.gpus;
  job.requested.gpus.raise_to(std::max<double>(on_nodes, count_node_gpus(scontrol_value(body, "JOB_GRES"))));
  // 22.05 lists none on the nodes of an exclusive job that asked for none.
  if (on_nodes > 0) return;
  const auto gpus = static_cast<int>(std::min<double>(*job.requested.gpus, most_gpus));
  for (auto& node : job.nodes) node.gpus = gpus / static_cast<int>(job.nodes.size());
}

void read_request(std::string_view body, Job& job) {
  // One field until 23.02, then two.
  auto tres = unless_null(scontrol_value(body, "AllocTRES"));
  if (tres.empty()) tres = scontrol_value(body, "ReqTRES");
  if (tres.empty()) tres = scontrol_value(body, "TRES");
  job.requested = parse_resources(tres);
  job.requested.walltime_seconds = parse_time_limit(scontrol_value(body, "TimeLimit"));
  job.cores_asked = parse_resources(scontrol_value(body, "ReqTRES")).cores;
  job.memory_cores =
      ratio(job.requested.memory_bytes, {parse_size(scontrol_value(body, "MinMemoryCPU"), mib), not_told});
  read_typed_request(scontrol_value(body, "ReqTRES"), job);
  // Releases that have the field Exclusive say OverSubscribe=NO of jobs that share their nodes, too.
  const auto exclusive = scontrol_value(body, "Exclusive");
  job.is_exclusive = exclusive.empty() ? scontrol_value(body, "OverSubscribe") == "NO"
                                       : exclusive == "NODE" || exclusive == "TOPO";
  job.is_interactive = scontrol_value(body, "BatchFlag") == "0";
  job.memory_is_per_core = !scontrol_value(body, "MinMemoryCPU").empty();
  job.memory_is_per_gpu = contains(scontrol_value(body, "MemPerTres"), "gpu");
  job.tasks = {parse_number(scontrol_value(body, "NumTasks")), not_told};
  job.layout = unless_null(scontrol_value(body, "TresPerNode"));
  // The TRES list has shares only where the site accounts for them, and JOB_GRES only once the job has
  // started.
  read_gpu_shares(tres, 1, job);
  read_gpu_shares(scontrol_value(body, "JOB_GRES"), 1, job);
  read_gpu_shares(job.layout, job.requested.nodes, job);
  read_gpu_shares(scontrol_value(body, "TresPerTask"), job.tasks, job);
}

Job read_job(std::string_view record, NodeLists& node_lists) {
  const size_t name_start = record.find(" JobName=") + std::string_view(" JobName=").size();
  size_t name_end = record.size();
  for (const auto* next_line : {"\n   SLUID=", "\n   HetJobIdSet=", "\n   UserId="}) {
    name_end = std::min(name_end, record.find(next_line, name_start));
  }
  const auto head = record.substr(0, name_start);
  const auto body = record.substr(name_end);
  const auto value = [&](std::string_view key) { return scontrol_value(body, key); };

  Job job;
  job.engine = "slurm";
  job.id = display_id(head);
  job.raw_id = scontrol_value(head, "JobId");
  job.name = record.substr(name_start, name_end - name_start);
  auto user = value("UserId");  // alice(61001)
  job.user = take_until(user, '(');
  job.uid = parse_integer(take_until(user, ')'));
  auto group = value("GroupId");
  job.group = take_until(group, '(');
  job.account = unless_null(value("Account"));
  job.partition = value("Partition");
  job.state = value("JobState");
  constexpr std::int64_t most_restarts = 1'000'000;
  job.attempt = static_cast<int>(std::min(parse_integer(value("Restarts")).value_or(0), most_restarts)) + 1;
  read_request(body, job);

  job.submit_time = parse_time(value("SubmitTime"));
  job.nodes = parse_nodes(value("NodeList"), job.requested, node_lists);
  if (job.state == "PENDING" || job.state.starts_with("REQUEUE") || job.state == "SPECIAL_EXIT") {
    job.nodes.clear();  // they are the last attempt's
    job.reason = unless_null(value("Reason"));
    job.expected_start_time = parse_time(value("StartTime"));
  }
  read_node_shares(body, node_lists, job);
  if (!job.nodes.empty()) job.start_time = parse_time(value("StartTime"));
  if (is_final_state(job.state)) job.end_time = parse_time(value("EndTime"));
  job.elapsed_seconds = {parse_duration(value("RunTime")), not_told};
  // Only accounting keeps the earlier sizes. ResizeTime outlasts a requeue, so it may be an earlier
  // attempt's.
  if (const auto resized = parse_time(value("ResizeTime")); job.start_time && resized > job.start_time) {
    const Absent unknown{"Slurm does not say what the job held before it was resized"};
    job.earlier_sizes.push_back({*resized, {unknown, unknown, unknown, unknown, unknown}, {}});
    job.notes.emplace_back(resized_note);
  }
  read_gpus(body, job);
  read_exit_status(value("ExitCode"), job);
  return job;
}

constexpr std::array squeue_fields{"JobID",      "JobArrayID", "Cluster",   "State",    "Reason",
                                   "UserName",   "SubmitTime", "StartTime", "TimeUsed", "TimeLimit",
                                   "tres-alloc", "Partition",  "Account",   "Name"};

}  // namespace

std::string_view scontrol_value(std::string_view text, std::string_view key) {
  const std::string label = std::string(key) + "=";
  for (size_t at = text.find(label); at != npos; at = text.find(label, at + 1)) {
    if (at > 0 && text[at - 1] != ' ' && text[at - 1] != '\n') continue;
    const size_t start = at + label.size();
    return text.substr(start, text.find_first_of(" \n", start) - start);
  }
  return {};
}

std::vector<Job> parse_scontrol_jobs(std::string_view text) {
  std::vector<Job> jobs;
  NodeLists node_lists;
  for (size_t start = next_record(text, 0); start != npos;) {
    const size_t end = next_record(text, start + 1);
    Job job = read_job(text.substr(start, end - start), node_lists);
    if (!job.state.empty() && parse_job_id(job.id)) jobs.push_back(std::move(job));
    start = end;
  }
  return jobs;
}

std::string sluid_of(std::string_view text, std::string_view raw_id) {
  for (size_t start = raw_id.empty() ? npos : next_record(text, 0); start != npos;) {
    const size_t end = next_record(text, start + 1);
    const auto record = text.substr(start, end - start);
    if (scontrol_value(record, "JobId") == raw_id) return std::string(scontrol_value(record, "SLUID"));
    start = end;
  }
  return "";
}

Config parse_config(std::string_view text) {
  Config config;
  for (auto line : split(text, '\n')) {
    const auto key = trim(take_until(line, '='));
    config.emplace(key, unless_null(trim(line)));
  }
  return config;
}

std::string squeue_format() {
  std::vector<std::string> columns;
  columns.reserve(squeue_fields.size());
  for (const std::string field : squeue_fields) columns.push_back(field + ":0" + sacct_delimiter);
  return join(columns, ",");
}

std::vector<Job> parse_squeue(std::string_view text) {
  std::string table;  // squeue's own header gives two columns one name
  for (const std::string field : squeue_fields) table += field + sacct_delimiter;
  table += "\n" + std::string(text);

  std::vector<Job> jobs;
  read_table(table, sacct_delimiter, [&](const Row& row) {
    if (!parse_job_id(row["JobArrayID"])) return;
    Job& job = jobs.emplace_back();
    job.engine = "slurm";
    job.id = row["JobArrayID"];
    job.raw_id = row["JobID"];
    job.cluster = row["Cluster"];
    job.name = row["Name"];
    job.user = row["UserName"];
    job.partition = row["Partition"];
    job.account = unless_null(row["Account"]);
    job.state = row["State"];
    job.submit_time = parse_time(row["SubmitTime"]);
    if (job.state == "PENDING") {
      job.reason = unless_null(row["Reason"]);
    } else {
      job.start_time = parse_time(row["StartTime"]);
    }
    job.elapsed_seconds = {parse_duration(row["TimeUsed"]), not_told};
    job.requested = parse_resources(row["tres-alloc"]);
    read_gpu_shares(row["tres-alloc"], 1, job);
    job.requested.walltime_seconds = parse_time_limit(row["TimeLimit"]);
  });
  return jobs;
}

}  // namespace jobperf::slurm
