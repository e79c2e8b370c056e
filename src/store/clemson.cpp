#include "store/clemson.hpp"

#include <algorithm>
#include <ctime>
#include <map>

#include "model/text.hpp"
#include "store/job_rows.hpp"
#include "store/segment_writer.hpp"
#include "store/stored_recording.hpp"

namespace jobperf::store {
namespace {

constexpr const char* not_kept = "Clemson's jobperf does not record it";
constexpr double nanoseconds = 1e9;

Figure above_zero(std::optional<double> value, double unit = 1) {
  return value > 0 ? Figure(*value / unit) : Absent{not_kept};
}

// Clemson's jobperf stores the state in which it first saw the job, in the scheduler's own words.
std::string state_of(const std::string& stored) {
  return is_final_state(stored) ? stored : "RUNNING";
}

std::optional<Job> read_clemsons_job(const Connection& connection, const std::string& job_id) {
  Statement row = connection.query(
      "SELECT job_id, job_name, owner, cores_total, memory_total_bytes, gpus_total, walltime_ns, state, "
      "start_time_unix, "
      "used_walltime_ns, used_cpu_time_ns, used_memory_bytes FROM job WHERE job_id = ?1 OR job_id LIKE ?1 || "
      "'.%'",
      job_id);
  if (!row.step()) return std::nullopt;
  Job job{.id = row.text(0),
          .raw_id = row.text(0),
          .name = row.text(1),
          .user = row.text(2),
          .state = state_of(row.text(7))};
  job.engine = contains(job.id, ".") ? "pbs" : "slurm";
  if (row.real(8) > 0) job.start_time = row.real(8);
  job.elapsed_seconds = row.real(9).value_or(0) / nanoseconds;
  job.observed_time = job.start_time.value_or(0) + *job.elapsed_seconds;
  job.cores_asked = Absent{not_kept};
  job.cpu_seconds = above_zero(row.real(10), nanoseconds);
  if (job.has_ended()) job.end_time = job.observed_time;
  if (const Figure memory = above_zero(row.real(11)); memory && job.has_ended()) {
    const Absent absent{not_kept};
    job.steps.push_back({.id = "all",
                         .name = "all steps",
                         .state = job.state,
                         .start_time = job.start_time,
                         .end_time = job.end_time,
                         .cpu_seconds = job.cpu_seconds,
                         .memory_peak_bytes = memory,
                         .largest_task_bytes = absent,
                         .read_bytes = absent,
                         .written_bytes = absent});
  }

  Statement node = connection.query(
      "SELECT hostname, num_cores, memory_bytes, num_gpus FROM job_node WHERE job_id = ?", job.id);
  while (node.step())
    job.nodes.push_back({node.text(0), above_zero(node.real(1)), above_zero(node.real(2)),
                         static_cast<int>(node.integer(3))});
  job.requested = {static_cast<double>(job.nodes.size()), above_zero(row.real(3)), above_zero(row.real(4)),
                   row.real(5).value_or(0), above_zero(row.real(6), nanoseconds)};
  return job;
}

double mean_interval(const Connection& connection, const std::string& job_id) {
  Statement row = connection.query(
      "SELECT (max(julianday(sample_time)) - min(julianday(sample_time))) * 86400 / (count(*) - 1) FROM "
      "job_node_stat "
      "WHERE job_id = ? GROUP BY hostname ORDER BY count(*) DESC",
      job_id);
  return row.step() ? row.real(0).value_or(1) : 1;
}

// Clemson's jobperf reads a node and its GPUs at slightly different times. This joins them into one sample.
class SampleJoiner {
 public:
  explicit SampleJoiner(SegmentWriter& writer) : writer_(&writer) {}

  void add_node(const std::string& host, double time, const Statement& row) {
    Sample& sample =
        open_sample(host, time, [](const Sample& open) { return open.values[Metric::cpu].has_value(); });
    sample.time = time;
    sample.values[Metric::cpu] = row.real(4).value_or(0) / nanoseconds;
    sample.values[Metric::memory] = row.real(5);
    sample.values[Metric::memory_peak] = row.real(5);
    sample.values[Metric::memory_peak_upper] = std::max(row.real(5), row.real(6));
  }

  void add_gpu(const std::string& host, double time, const Statement& row) {
    const std::string id = row.text(2);
    const auto has_it = [&](const Sample& open) {
      const auto gpu = std::ranges::find(open.gpus, id, &GpuSample::uuid);
      return gpu != open.gpus.end() && gpu->values[GpuMetric::memory];
    };
    auto& gpus = open_sample(host, time, has_it).gpus;
    auto gpu = std::ranges::find(gpus, id, &GpuSample::uuid);
    if (gpu == gpus.end()) {
      gpu = gpus.insert(gpu, {.uuid = id,
                              .model = row.text(3),
                              .values = all_absent(not_kept),
                              .throttle_reasons = {.absent = not_kept},
                              .processes = {.absent = not_kept}});
    }
    gpu->values[GpuMetric::utilization] = gpu->values[GpuMetric::card_utilization] = row.real(4).value_or(0);
    gpu->values[GpuMetric::memory] = gpu->values[GpuMetric::card_memory] = row.real(5).value_or(0);
    gpu->values[GpuMetric::memory_total] = above_zero(row.real(6));
  }

  void finish() {
    for (auto& [host, sample] : open_) writer_->add(host, sample);
  }

 private:
  template <class HasIt>
  Sample& open_sample(const std::string& host, double time, const HasIt& has_it) {
    constexpr double longest_round_seconds = 5;
    const auto [entry, is_new] = open_.try_emplace(host, Sample{.time = time});
    Sample& sample = entry->second;
    if (is_new) writer_->state().timeline.begin(host, sources());
    if (has_it(sample) || time > sample.time + longest_round_seconds) {
      writer_->add(host, sample);
      sample = {.time = time, .gpus = sample.gpus};
      for (auto& gpu : sample.gpus) gpu.values = all_absent(not_kept);
    }
    return sample;
  }

  static NodeSources sources() {
    NodeSources sources{
        .method = "Clemson's jobperf", .cpu = MeasuredBy::cgroup, .memory = MeasuredBy::cgroup};
    for (const auto& info : metric_table) sources.absent[info.metric] = not_kept;
    return sources;
  }

  SegmentWriter* writer_;
  std::map<std::string, Sample> open_;
};

void copy_samples(const Connection& connection, const std::string& job_id, SegmentWriter& writer) {
  Statement row = connection.query(
      "SELECT * FROM (SELECT hostname, sample_time, '' AS gpu, '', cpu_time_ns, memory_used_bytes, "
      "max_memory_used_bytes "
      "FROM job_node_stat WHERE job_id = ?1 UNION ALL SELECT hostname, sample_time, gpu_id, product_name, "
      "compute_usage, "
      "mem_usage_bytes, mem_total_bytes FROM job_gpu_stat WHERE job_id = ?1) ORDER BY "
      "julianday(sample_time), gpu",
      job_id);
  SampleJoiner joiner(writer);
  while (row.step()) {
    const auto time = parse_clemsons_time(row.bytes(1));
    if (!time) throw Damaged("the time of a sample makes no sense");
    row.bytes(2).empty() ? joiner.add_node(row.text(0), *time, row) : joiner.add_gpu(row.text(0), *time, row);
  }
  joiner.finish();
  writer.finish();
}

}  // namespace

std::optional<double> parse_clemsons_time(std::string_view text) {
  const std::string whole(text);
  std::tm calendar{};
  const char* after = strptime(whole.c_str(), "%Y-%m-%d %H:%M:%S", &calendar);
  if (after == nullptr) return std::nullopt;
  const std::string_view rest = after;
  const size_t zone_start = std::min(rest.find_first_of("+-Z"), rest.size());
  const double fraction = parse_number("0" + std::string(rest.substr(0, zone_start))).value_or(0);
  std::tm zone{};
  strptime(std::string(rest.substr(zone_start)).c_str(), "%z", &zone);
  return static_cast<double>(timegm(&calendar) - zone.tm_gmtoff) +
         (std::round(fraction * millionths) / millionths);
}

std::optional<Recording> load_clemsons(const Connection& connection, const std::string& job_id) {
  auto job = read_clemsons_job(connection, job_id);
  if (!job) return std::nullopt;
  // The samples are copied into a temporary database in our format, so that the usual code can read them.
  const auto database = std::make_shared<Database>();
  Recording recording;
  database->write([&](Connection& own) {
    own.transaction([&] {
      const std::int64_t row = put_job(own, *job);
      SegmentWriter writer(own, add_segment(own, row, "", 0, mean_interval(connection, job->id)));
      copy_samples(connection, job->id, writer);
      recording = load_recording(database, row);
    });
  });
  if (!recording.job.start_time && recording.samples > 0) {
    recording.job.start_time = recording.timeline.first_time();
    recording.job.observed_time = *recording.job.start_time;
  }
  recording.is_clemsons = true;
  return recording;
}

std::vector<RecordingSummary> list_clemsons(const Connection& connection) {
  std::vector<RecordingSummary> summaries;
  Statement row = connection.query(
      "SELECT job.job_id, job_name, state, start_time_unix, used_walltime_ns, max(last), "
      "max(coalesce(sum(cpu), 0), coalesce(used_cpu_time_ns, 0)), coalesce(sum(memory), used_memory_bytes), "
      "sum(samples) "
      "FROM job LEFT JOIN (SELECT job_id, max(strftime('%s', sample_time) + 0) AS last, max(cpu_time_ns) AS "
      "cpu, "
      "max(memory_used_bytes) AS memory, count(*) AS samples FROM job_node_stat GROUP BY job_id, hostname) "
      "USING (job_id) GROUP BY job.job_id");
  while (row.step()) {
    const auto start = row.real(3) > 0 ? row.real(3) : std::nullopt;
    const double last =
        std::max(row.real(5).value_or(0), start.value_or(0) + (row.real(4).value_or(0) / nanoseconds));
    summaries.push_back({.job_id = row.text(0),
                         .name = row.text(1),
                         .state = is_final_state(row.bytes(2)) ? row.text(2) : "UNKNOWN",
                         .start_time = start,
                         .last_time = last,
                         .walltime_seconds = above_zero(last - start.value_or(last)),
                         .cpu_seconds = above_zero(row.real(6), nanoseconds),
                         .memory_peak_bytes = above_zero(row.real(7)),
                         .samples = row.real(8).value_or(0),
                         .is_clemsons = true});
  }
  return summaries;
}

}  // namespace jobperf::store
