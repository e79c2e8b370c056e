#include "sources/prometheus_history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/text.hpp"
#include "sources/site_samples.hpp"

namespace jobperf::sources {
namespace {

constexpr const char* not_scraped = "the site's Prometheus does not have it";
constexpr double nodes_clock_slack_seconds = 5;

// For each step of time, every series' last value. A long step would hide what these three did within it.
std::string history_query(const Job& job, double step_seconds) {
  const std::string window = fmt::format("{}}}[{:.0f}s]", job_matcher(job.engine, job.raw_id), step_seconds);
  std::string query = R"(last_over_time({__name__=~"jobperf_job_.+",)" + window + ")";
  for (const auto& [function, name, mark] : {std::tuple("max", "memory_bytes", "memory_bytes"),
                                             {"max", "gpu_memory_bytes", "gpu_memory_bytes"},
                                             {"avg", "gpu_utilization_percent", "gpu_utilization_percent"},
                                             {"max", "gpu_utilization_percent", "gpu_peak_percent"}}) {
    query += fmt::format(R"( or label_replace({}_over_time(jobperf_job_{}{{{}), "summary", "{}", "", ""))",
                         function, name, window, mark);
  }
  return query;
}

// As the metric tables have it, after "gpu_" for a GPU's.
std::string_view bare_name(const RangeSeries& series) {
  constexpr std::string_view prefix = "jobperf_job_";
  constexpr std::string_view suffix = "_total";
  std::string_view name = series.label("__name__");
  if (!name.starts_with(prefix)) return series.label("summary");
  name.remove_prefix(prefix.size());
  if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  return name;
}

GpuSample& gpu_in(Sample& sample, std::string_view uuid) {
  const auto place = std::ranges::lower_bound(sample.gpus, uuid, {}, &GpuSample::uuid);
  if (place != sample.gpus.end() && place->uuid == uuid) return *place;
  return *sample.gpus.insert(place, {.uuid = std::string(uuid),
                                     .is_mig = uuid.starts_with("MIG-"),
                                     .values = all_absent(not_scraped),
                                     .throttle_reasons = {.absent = not_scraped},
                                     .processes = {.absent = not_scraped}});
}

// jobperfd's totals reach back to the job's arrival, however late the first scrape came.
NodeSources sources_of_scrape(const Sample& first) {
  const MeasuredBy by = first.values[Metric::cache] ? MeasuredBy::cgroup : MeasuredBy::processes;
  NodeSources sources{.method = "prometheus", .cpu = by, .memory = by, .has_lasting_step = true};
  for (const auto& info : metric_table) {
    if (!first.values[info.metric]) sources.absent[info.metric] = not_scraped;
  }
  return sources;
}

}  // namespace

void PrometheusHistory::add_value(const RangeSeries& series, double value, Scrape& scrape) {
  constexpr std::string_view gpu_prefix = "gpu_";
  const std::string_view name = bare_name(series);
  if (const auto uuid = series.label("gpu"); !uuid.empty() && name.starts_with(gpu_prefix)) {
    GpuSample& gpu = gpu_in(scrape.sample, uuid);
    if (name == "gpu_info") gpu.model = series.label("model");
    if (name == "gpu_peak_percent") scrape.gpu_peak_percent[gpu.uuid] = value;
    if (const auto metric = find_metric(gpu_metric_table, name.substr(gpu_prefix.size())))
      gpu.values[*metric] = value;
  } else if (name == "sample_time_seconds") {
    scrape.sample.time = value;
  } else if (name == "start_time_seconds") {
    scrape.arrival_time = value;
  } else if (name == "cores") {
    scrape.allocation.cores = value;
  } else if (name == "memory_limit_bytes") {
    scrape.allocation.memory_bytes = value;
  } else if (const auto metric = find_metric(metric_table, name);
             metric && metric != Metric::memory_peak_upper) {
    // That bound held only until the scrape, and the job went on.
    scrape.sample.values[*metric] = value;
  }
}

void PrometheusHistory::fetch(const Job& job, Span span, double step_seconds, Known& known) const {
  auto all = ask_range(ask_, history_query(job, step_seconds), span.start, span.end, step_seconds);
  known.step_seconds = std::max(known.step_seconds, step_seconds);
  // The summaries come last, and so replace the last values.
  std::ranges::stable_partition(all,
                                [](const RangeSeries& series) { return series.label("summary").empty(); });
  const double end_time = job.end_time.value_or(span.end);
  std::map<std::pair<double, std::string>, Scrape> scrapes;
  for (const auto& series : all) {
    if (lower_case(series.label("user")) != lower_case(job.user)) continue;
    for (const auto& [time, value] : series.points) {
      const auto [entry, is_new] = scrapes.try_emplace({time, std::string(series.label("node"))});
      // Earlier releases do not tell when they took the sample.
      if (is_new) entry->second.sample.time = std::min(time, end_time);
      add_value(series, value, entry->second);
    }
  }
  for (auto& [key, scrape] : scrapes) {
    // The others are those of another attempt, or of a node on which nothing had run yet.
    const bool is_its_own = scrape.arrival_time >= *job.start_time - nodes_clock_slack_seconds &&
                            scrape.arrival_time <= end_time &&
                            scrape.sample.time <= end_time + nodes_clock_slack_seconds;
    if (is_its_own && scrape.sample.values[Metric::cpu])
      known.scrapes.try_emplace({scrape.sample.time, key.second}, std::move(scrape));
  }
}

// A long job is asked for in long steps. A running one's last minutes come in short ones, for its present
// rates.
void PrometheusHistory::refresh(const Job& job, double now, Known& known) const {
  constexpr double recent_seconds = 120;
  constexpr double last_scrape_seconds = 5;
  const auto nodes = static_cast<double>(std::max<size_t>(job.nodes.size(), 1));
  const double points = std::clamp(1200 / nodes, 4.0, 600.0);
  const Span run{*job.start_time, job.end_time ? std::min(*job.end_time + last_scrape_seconds, now) : now};
  const auto step_for = [&](Span span) { return std::max(1.0, std::ceil(span.seconds() / points)); };
  const bool goes_on = !known.scrapes.empty() && known.asked_time >= run.end - recent_seconds &&
                       static_cast<double>(known.scrapes.size()) < 2 * points * nodes;
  const Span recent{std::max(run.start, run.end - recent_seconds), run.end};
  if (!goes_on) known = {};
  if (!goes_on && job.has_ended()) {
    fetch(job, run, step_for(run), known);
  } else {
    fetch(job, recent, step_for(recent), known);
    if (!goes_on && recent.start > run.start) fetch(job, {run.start, recent.start}, step_for(run), known);
  }
  if (!known.scrapes.empty()) known.run = run_of(known);
}

ScrapedRun PrometheusHistory::run_of(const Known& known) {
  constexpr double usual_scrape_seconds = 30;
  ScrapedRun run;
  std::vector<NodeSample> samples;
  std::map<std::string, const Scrape*> latest;
  // By node and id, since an AMD card's id can recur on other nodes.
  std::map<std::pair<std::string, std::string>, double> gpu_peaks;
  std::vector<double> pauses;
  for (const auto& [key, scrape] : known.scrapes) {
    const std::string& node = key.second;
    const Scrape* before = std::exchange(latest[node], &scrape);
    if (before == nullptr || before->arrival_time != scrape.arrival_time)
      run.timeline.begin(node, sources_of_scrape(scrape.sample));
    if (before != nullptr) pauses.push_back(scrape.sample.time - before->sample.time);
    run.timeline.add(node, scrape.sample);
    samples.push_back({node, run.timeline.as_counted(node, scrape.sample)});
    run.allocations[node] = {node, scrape.allocation.cores, scrape.allocation.memory_bytes,
                             static_cast<int>(scrape.sample.gpus.size())};
    for (const auto& [uuid, percent] : scrape.gpu_peak_percent)
      gpu_peaks[{node, uuid}] = std::max(gpu_peaks[{node, uuid}], percent);
  }
  for (auto& [name, node] : run.timeline.state().nodes) {
    for (auto& gpu : node.gpus) {
      double& highest = gpu.series[GpuMetric::utilization].state.highest;
      highest = std::max(highest, gpu_peaks[{name, gpu.latest.uuid}]);
    }
  }
  std::ranges::sort(pauses);
  const double pause_seconds = pauses.empty() ? usual_scrape_seconds : pauses[pauses.size() / 2];
  run.facts = site_history(std::move(samples), std::max(known.step_seconds, std::round(pause_seconds)));
  return run;
}

const ScrapedRun* PrometheusHistory::of(const Job& job, double now) {
  constexpr size_t most_jobs = 64;
  constexpr double fresh_seconds = 5;
  constexpr double pause_after_failure_seconds = 300;
  const auto warn_once = [&](const std::string& sentence) {
    if (!std::exchange(has_warned_, true)) warn_(sentence);
  };
  if (!job.has_started() || job.is_command() || (job.has_ended() && !job.end_time)) return nullptr;
  if (known_.size() >= most_jobs && !known_.contains(job.key())) {
    warn_once(
        fmt::format("Prometheus is asked about only {} tasks; name another to see its history.", most_jobs));
    return nullptr;
  }
  Known& known = known_[job.key()];
  const bool is_stale = !known.had_ended && (job.has_ended() || now >= known.asked_time + fresh_seconds);
  if (is_stale && now >= next_try_time_) {
    try {
      refresh(job, now, known);
      known.asked_time = now;
      known.had_ended = job.has_ended();
    } catch (const std::runtime_error& error) {
      next_try_time_ = now + pause_after_failure_seconds;
      warn_once(fmt::format("The site's Prometheus is left out: {}.", error.what()));
    }
  }
  return known.run ? &*known.run : nullptr;
}

}  // namespace jobperf::sources
