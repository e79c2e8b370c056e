#include <boost/beast/core/detail/base64.hpp>
#include <cmath>
#include <cstdlib>

#include "fuzz/shown.hpp"
#include "fuzz/targets.hpp"
#include "http/message.hpp"
#include "model/error.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/array_tasks.hpp"
#include "scheduler/batch_script.hpp"
#include "scheduler/dialect.hpp"
#include "scheduler/pbs/qstat.hpp"
#include "scheduler/scheduler.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/controller.hpp"
#include "scheduler/slurm/full_nodes.hpp"
#include "scheduler/slurm/jobstats.hpp"
#include "scheduler/slurm/merge.hpp"
#include "scheduler/slurm/partition_cache.hpp"
#include "scheduler/slurm/step_budget.hpp"

namespace jobperf::fuzz {
namespace {

constexpr double asking_time = 1'800'000'000;

// What scontrol, sacct, sstat and squeue print, with a line of = between them.
void read_slurm(std::string_view input) {
  if (has_long_range(input)) return;
  const auto texts = sections(input, "\n=\n", 4);
  slurm::Records records;
  try {
    slurm::sluid_of(texts[0], "7");
    const auto rules = slurm::step_rules(slurm::parse_config(texts[0]), std::string(texts[3]), texts[3]);
    for (const auto& [id, count] : slurm::count_steps(texts[1]))
      require(std::isfinite(slurm::sampler_steps_left(count, rules)));
    records = {slurm::parse_scontrol_jobs(texts[0]), slurm::parse_sacct(texts[1])};
    for (auto& job : records.live) {
      slurm::add_sstat(texts[2], texts[3], job);
      require(slurm::full_nodes(job, texts[2], true).size() <= job.nodes.size());
      require(array_options(job, task_indices(job)).size() <= 1);
    }
  } catch (const Error&) {
    return;  // beyond the limits
  }
  for (const auto& job : slurm::parse_squeue(texts[3])) show(report_of(job, {}, asking_time));
  const auto& named = records.live.empty() ? records.accounted : records.live;
  if (named.empty()) return;
  const slurm::JobId id{.base = slurm::parse_job_id(named.front().id).value().base};
  const JobSet set = slurm::merge(id, std::move(records));
  if (!set.jobs.empty()) show(report_of(set, {}, asking_time));
}

void read_pbs(std::string_view input) {
  for (const auto& job : pbs::parse_qstat(input, pbs::Zone::utc, asking_time))
    show(report_of(job, {}, asking_time));
}

// While it lives, the schedulers' commands are scripts, each of which prints the file beside it.
class StandInCommands {
 public:
  static constexpr std::array names{"/scontrol", "/sinfo", "/sacct", "/squeue", "/qstat"};

  explicit StandInCommands(const std::vector<std::string_view>& answers) {
    static const FakeRoot root({});
    for (auto answer = answers.begin(); const std::string name : names) {
      put_file(root, name + ".txt", *answer++);
      if (std::filesystem::exists(root.path() + name)) continue;
      const char* script =
          "#!/bin/sh\n[ \"$1\" != --version ] || echo pbs_version\nexec /bin/cat \"$0.txt\"\n";
      std::filesystem::permissions(put_file(root, name, script), std::filesystem::perms::owner_all);
    }
    setenv("PATH", root.path().c_str(), 1);
  }
  StandInCommands(const StandInCommands&) = delete;
  StandInCommands& operator=(const StandInCommands&) = delete;
  ~StandInCommands() { setenv("PATH", path_.c_str(), 1); }

 private:
  std::string path_ = os::environment_variable("PATH");
};

void ask_for_limits(Scheduler& scheduler, const Job& job) {
  const auto limits = scheduler.partition_limits(job);
  if (!limits) return;
  for (const Figure& most : {limits->most_node_memory_bytes, limits->most_walltime_seconds})
    require(std::isfinite(most.value_or(0)));
  require(scheduler.reserved_node_memory_bytes(job) >= 0);
}

void read_partition_cache(std::string_view input) {
  static const FakeRoot root({});
  const std::string folder = root.path() + "/cache";
  std::filesystem::remove_all(folder);
  const slurm::PartitionCache cache(folder, "", "work");
  cache.keep({"a", "b", "c"});
  const std::string path = folder + "/" + os::list_names(folder).at(0);
  const std::string whole = os::read_file(path).value();
  const std::string key = whole.substr(0, whole.find('\0') + 1);
  put_file(root, path.substr(root.path().size()), key + std::string(input));
  require(!cache.recall(os::now() + 1) || std::ranges::count(input, '\0') == 3);
}

// For what is read only as a command prints it: scontrol, sinfo, sacct, squeue and qstat, with a line of =
// between them. Only the commands that have something to say are asked.
void read_commands(std::string_view input) {
  if (has_long_range(input)) return;
  const auto texts = sections(input, "\n=\n", StandInCommands::names.size());
  const StandInCommands commands(texts);
  read_partition_cache(texts[3]);
  Job job{.engine = "slurm", .partition = "work", .requested = {1, 8, 16 * gib}};
  try {
    if (!texts[0].empty()) ask_for_limits(*require_scheduler({.engine = "slurm"}), job);
    if (!texts[2].empty()) {
      require_scheduler({.engine = "slurm"})->list_jobs({.since_time = 1'798'177'555}, [](const Job& listed) {
        require(!listed.id.empty());
      });
    }
    job.engine = "pbs";
    if (!texts[4].empty()) ask_for_limits(*require_scheduler({.engine = "pbs"}), job);
  } catch (const Error&) {
    return;  // beyond the limits
  }
}

// A comment as it is, and as the JSON inside one: no mutation gets past gzip's checksum.
void read_jobstats(std::string_view input) {
  namespace base64 = boost::beast::detail::base64;
  const std::string packed = http::gzip(input);
  std::string encoded(base64::encoded_size(packed.size()), '=');
  base64::encode(encoded.data(), packed.data(), packed.size());
  for (const auto& comment : {std::string(input), "JS1:" + encoded}) {
    Job job{.id = "7", .engine = "slurm", .state = "COMPLETED", .start_time = 1000, .end_time = 4600};
    job.elapsed_seconds = 3600;
    job.requested = {2, 8, 16 * gib, 2, 7200};
    job.jobstats = slurm::parse_jobstats(comment);
    if (!job.jobstats.empty()) show(report_of(job, {}, asking_time));
  }
}

void edit_as(const char* engine, std::string_view script) {
  Job job{.engine = engine, .requested = {2, 16, 64 * gib, 4, 86400}};
  const Need need{.node_memory_bytes = 3 * gib,
                  .memory_factor = 0.1,
                  .cores = 4,
                  .node_gpus = 1,
                  .walltime_seconds = 900};
  Diff diff;
  try {
    diff = edit_script(job, need, script).diff;
  } catch (const Error&) {
    return;  // not this job's
  }
  read_script_request(job, script);
  std::string before;
  for (const auto& line : diff) {
    if (line.mark != '+') before += line.text;
  }
  require(before == script);
  const auto body_of = [&](std::string_view text) {
    return job.engine == "pbs" ? BatchScript(text, "#PBS", BatchScript::Syntax::loose).body()
                               : BatchScript(text, "#SBATCH", BatchScript::Syntax::strict).body();
  };
  require(body_of(text_after(diff)) == body_of(script));
  require(text_after(edit_script(job, {}, script).diff) == script);
}

void edit_batch_script(std::string_view input) {
  edit_as("slurm", input);
  edit_as("pbs", input);
}

}  // namespace

Targets scheduler_targets() {
  return {{"batch-script", edit_batch_script},
          {"jobstats", read_jobstats},
          {"pbs", read_pbs},
          {"scheduler-commands", read_commands},
          {"slurm", read_slurm}};
}

}  // namespace jobperf::fuzz
