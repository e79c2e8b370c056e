#include "staff/job_use.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/job_id.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::staff {
namespace {

constexpr double hour_seconds = 3600;

// A node's row comes once for each of its GPUs.
enum UseColumn : std::uint8_t {
  at_job_id,
  at_cluster,
  at_user,
  at_account,
  at_partition,
  at_node,
  at_end_time,
  at_run_seconds,
  at_counted_seconds,  // NULL where the totals are complete
  at_cores,
  at_cpu_seconds,
  at_memory_limit,
  at_memory_peak,
  at_gpus,
  at_gpu_percent,
  at_gpu_seconds,
  at_has_rows,  // only of snapshots: the job has ended elsewhere, and was counted there
};

std::string filters_of(const SqlConnection& database, const Selection& selection) {
  std::string text;
  for (const auto& [column, names] : {std::pair("user", &selection.users),
                                      {"account", &selection.accounts},
                                      {"partition_name", &selection.partitions},
                                      {"cluster", &selection.clusters}}) {
    std::vector<std::string> literals;
    for (const auto& name : *names) literals.push_back(database.quoted(name));
    if (!literals.empty()) text += fmt::format(" AND n.{} IN ({})", column, join(literals, ", "));
  }
  return text;
}

// A shared card was not the job's alone, so what the job left of it is no waste.
std::string use_query(const char* end_column, const std::string& counted, const std::string& last_columns,
                      const std::string& tables, const std::string& conditions) {
  return fmt::format(
      "SELECT n.job_id, n.cluster, n.user, n.account, n.partition_name, n.node, n.{}, n.run_seconds, {}, "
      "n.cores, n.cpu_seconds, n.memory_limit_bytes, n.memory_peak_bytes, n.gpus, "
      "g.utilization_mean_percent, "
      "{} FROM {} AND n.gpus > 0 AND g.job_id = n.job_id AND g.node = n.node AND g.start_time = n.start_time "
      "AND NOT g.shared WHERE {} ORDER BY n.job_id, n.node, n.start_time",
      end_column, counted, last_columns, tables, conditions);
}

// Adds up the rows of one id. Clusters that share a database may each have a job with it.
class UseReader {
 public:
  UseReader(Span period, bool reads_snapshots, const std::function<void(const JobUse&)>& visit)
      : period_(period), reads_snapshots_(reads_snapshots), visit_(&visit) {}

  void add(const SqlAnswerRow& row) {
    if (!jobs_.empty() && jobs_.front().raw_id != row.text(at_job_id)) finish();
    const double end_time = row.time(at_end_time);
    const Span run{end_time - row.number(at_run_seconds).value_or(0), end_time};
    const bool is_same_stay = !jobs_.empty() && last_node_ == row.text(at_node) && last_end_time_ == end_time;
    JobUse& job = job_of(row, run);
    // Use is taken to be even over the run.
    const Span inside{std::max(run.start, period_.start), std::min(run.end, period_.end)};
    const double scale = run.seconds() > 0 ? inside.seconds() / run.seconds() / hour_seconds : 0;
    if (!is_same_stay) add_node(row, run.seconds(), scale, job);
    if (const auto busy = row.number(at_gpu_percent)) {
      const double measured = std::min(row.number(at_gpu_seconds).value_or(0), run.seconds()) * scale;
      job.use.gpu.add(hours_of(0, measured, measured * *busy / 100));
    }
    last_node_ = row.text(at_node);
    last_end_time_ = end_time;
  }

  void finish() {
    std::ranges::for_each(jobs_, std::cref(*visit_));
    jobs_.clear();
  }

 private:
  static Hours hours_of(double held, double measured, double used) {
    return {held, measured, used, std::max(0.0, measured - used)};
  }

  static void add_node(const SqlAnswerRow& row, double run_seconds, double scale, JobUse& job) {
    const auto counted = row.number(at_counted_seconds);
    const double held = run_seconds * scale;
    const double measured = std::min(counted.value_or(run_seconds), run_seconds) * scale;
    const auto cores = row.number(at_cores);
    const auto limit = row.number(at_memory_limit);
    if (const auto cpu = row.number(at_cpu_seconds); cores) {
      const double used = measured > 0 ? cpu.value_or(0) * scale : 0;
      // A cgroup goes on counting while jobperfd is down, so its total may cover more than was sampled.
      const double covered = std::min(std::max(*cores * measured, used), *cores * held);
      job.use.cpu.add(hours_of(*cores * held, cpu ? covered : 0, used));
    }
    if (const auto peak = row.number(at_memory_peak); limit) {
      job.use.memory.add(hours_of(*limit / gib * held, peak ? *limit / gib * measured : 0,
                                  peak.value_or(0) / gib * measured));
    }
    job.use.gpu.held += row.number(at_gpus).value_or(0) * held;
    job.is_complete = job.is_complete && !counted;
    job.lacks_size = job.lacks_size || !cores || !limit;
  }

  JobUse& job_of(const SqlAnswerRow& row, Span run) {
    for (auto& job : jobs_) {
      if (job.cluster != row.text(at_cluster) || job.user != row.text(at_user)) continue;
      job.run = {std::min(job.run.start, run.start), std::max(job.run.end, run.end)};
      return job;
    }
    const auto text = [&](UseColumn column) { return std::string(row.text(column)); };
    const bool is_counted = reads_snapshots_ && row.number(at_has_rows) == 1;
    return jobs_.emplace_back(JobUse{text(at_job_id),
                                     text(at_cluster),
                                     text(at_user),
                                     text(at_account),
                                     text(at_partition),
                                     run,
                                     {.jobs = is_counted ? 0.0 : 1.0}});
  }

  Span period_;
  bool reads_snapshots_;
  const std::function<void(const JobUse&)>* visit_;
  std::vector<JobUse> jobs_;
  std::string last_node_;
  double last_end_time_ = 0;
};

}  // namespace

void Hours::add(const Hours& other) {
  held += other.held;
  measured += other.measured;
  used += other.used;
  wasted += other.wasted;
}

void Use::add(const Use& other) {
  jobs += other.jobs;
  for (const auto& resource : resource_table) (this->*resource.hours).add(other.*resource.hours);
}

// Ids wrap around, and other clusters have their own.
bool JobUse::is(const Job& job) const {
  constexpr double slack_seconds = 60;
  return short_id(job.raw_id) == short_id(raw_id) && lower_case(job.user) == lower_case(user) &&
         (cluster.empty() || job.cluster.empty() || cluster == job.cluster) && job.start_time &&
         *job.start_time <= run.end + slack_seconds &&
         job.end_time.value_or(run.end) >= run.start - slack_seconds;
}

void visit_job_use(SqlConnection& database, const Selection& selection,
                   const std::function<void(const JobUse&)>& visit) {
  const auto within = [&](const char* end_column) {
    return fmt::format("n.{} > {} AND n.start_time < {}{}", end_column, sql_time(selection.period.start),
                       sql_time(selection.period.end), filters_of(database, selection));
  };
  const auto read = [&](bool reads_snapshots, const std::string& query) {
    UseReader reader(selection.period, reads_snapshots, visit);
    database.query(query, [&](const SqlAnswerRow& row) { reader.add(row); });
    reader.finish();
  };
  // A table that has not been migrated lacks the better column, and an earlier release's row has NULL in it.
  const auto better = [&](const char* table, const std::string& column, const std::string& otherwise) {
    return database.columns_of(table).contains(column.substr(2))
               ? "COALESCE(" + column + ", " + otherwise + ")"
               : otherwise;
  };
  const std::string counted = better("jobperf_nodes", "n.counted_seconds", "n.sampled_seconds");
  const auto gpu_seconds = [&](const char* table) {
    return better(table, "g.utilization_seconds", "LEAST(g.counted_seconds, g.sampled_seconds)");
  };
  // A job that ends between the two questions must be in one of the answers.
  database.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  read(false, use_query("end_time", "IF(n.complete, NULL, " + counted + ")", gpu_seconds("jobperf_gpus"),
                        "jobperf_nodes n LEFT JOIN jobperf_gpus g ON TRUE", within("end_time")));
  if (selection.takes_snapshots) {
    const std::string has_rows = fmt::format(
        "EXISTS (SELECT 1 FROM jobperf_nodes r FORCE INDEX (PRIMARY) WHERE r.job_id = n.job_id AND r.user = "
        "n.user AND r.cluster = n.cluster AND r.end_time > {} AND r.start_time < {})",
        sql_time(selection.period.start), sql_time(selection.period.end));
    // A jobperfd that has lost its saved state finds a job anew, with a start time that differs a little.
    const auto is_not_covered_in = [](const char* table, const char* end_column) {
      return fmt::format(
          " AND NOT EXISTS (SELECT 1 FROM {} c FORCE INDEX (PRIMARY) WHERE c.job_id = n.job_id AND c.node = "
          "n.node AND c.start_time < n.time AND c.{} > n.time)",
          table, end_column);
    };
    // In the primary key's order, a stay's snapshots share one look for its row. Subqueries are far slower.
    read(true,
         use_query(
             "time", "n.run_seconds", gpu_seconds("jobperf_gpu_snapshots") + ", " + has_rows,
             "(SELECT s.job_id, s.node, s.start_time, MAX(s.time) AS time FROM jobperf_node_snapshots s "
             "FORCE INDEX (PRIMARY) LEFT JOIN jobperf_nodes o USING (job_id, node, start_time) "
             "WHERE o.job_id IS NULL GROUP BY s.job_id, s.node, s.start_time) latest "
             "STRAIGHT_JOIN jobperf_node_snapshots n ON n.job_id = latest.job_id AND n.node = latest.node "
             "AND n.start_time = latest.start_time AND n.time = latest.time "
             "LEFT JOIN jobperf_gpu_snapshots g ON g.time = n.time",
             within("time") + is_not_covered_in("jobperf_nodes", "end_time") +
                 is_not_covered_in("jobperf_node_snapshots", "time")));
  }
  database.run("COMMIT");
}

void keep_if_among_worst(const JobUse& job, Hours Use::* hours, size_t count, std::vector<JobUse>& worst) {
  const auto waste_of = [&](const JobUse& one) { return (one.use.*hours).wasted; };
  if (waste_of(job) <= (worst.size() < count || worst.empty() ? 0 : waste_of(worst.back()))) return;
  worst.insert(std::ranges::upper_bound(worst, waste_of(job), std::greater(), waste_of), job);
  if (worst.size() > count) worst.pop_back();
}

void name_jobs(Scheduler& scheduler, const std::vector<JobUse*>& jobs,
               const std::function<void(const JobUse&, const Job&)>& also) {
  constexpr size_t ids_at_once = 2000;
  std::multimap<std::string, JobUse*> by_id;
  for (JobUse* job : jobs) by_id.emplace(short_id(job->raw_id), job);
  for (auto next = by_id.begin(); next != by_id.end();) {
    JobQuery query;
    for (; next != by_id.end() && query.ids.size() < ids_at_once; next = by_id.upper_bound(next->first))
      query.ids.push_back(next->first);
    scheduler.list_jobs(query, [&](const Job& known) {
      for (auto [entry, end] = by_id.equal_range(short_id(known.raw_id)); entry != end; ++entry) {
        JobUse& job = *entry->second;
        if (!job.is(known)) continue;
        job.id = known.id;
        job.name = known.name;
        if (also) also(job, known);
      }
    });
  }
}

}  // namespace jobperf::staff
