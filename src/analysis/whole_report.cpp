#include "analysis/whole_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "analysis/choice.hpp"
#include "analysis/gpu_usage.hpp"
#include "analysis/notes.hpp"
#include "analysis/weighted.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

Figure times(const Figure& figure, const Figure& factor) {
  if (!figure) return figure;
  return factor ? Figure(*figure * *factor) : factor;
}

// Tasks add up, one after another as it were; components run side by side.
void merge_time(JobKind kind, Figure& total, const Figure& part) {
  kind == JobKind::array ? total.add(part) : total.raise_to(part);
}

void keep_earliest(std::optional<double>& total, std::optional<double> time) {
  if (time && (!total || time < total)) total = time;
}

// What is still going on comes first, then what went wrong.
const Job& most_telling(const std::vector<Report>& parts) {
  const auto rank = [](const Report& part) {
    if (part.job.is_running()) return 0;
    if (!part.job.has_ended()) return 1;
    if (part.job.state == "COMPLETED") return 4;
    return part.job.state == "CANCELLED" ? 3 : 2;
  };
  return std::ranges::min_element(parts, {}, rank)->job;
}

Job whole_job(const std::string& id, JobKind kind, const std::vector<Report>& parts) {
  Job whole = most_telling(parts);
  whole.id = whole.raw_id = id;
  whole.name = parts.front().job.name;
  whole.attempt = kind == JobKind::array ? 1 : whole.attempt;
  whole.steps.clear();
  whole.nodes.clear();
  whole.earlier_sizes.clear();
  whole.gpu_shards = whole.gpu_mps = {};
  whole.requested = {};
  whole.cores_asked = {};
  whole.task_count = 0;
  for (const auto& part : parts) {
    const Job& job = part.job;
    whole.task_count += job.task_count;
    for (const auto field :
         {&Resources::nodes, &Resources::cores, &Resources::memory_bytes, &Resources::gpus}) {
      (whole.requested.*field).add(times(job.requested.*field, job.task_count));
    }
    whole.gpu_shards.add(times(job.gpu_shards, job.task_count));
    whole.gpu_mps.add(times(job.gpu_mps, job.task_count));
    whole.shares_gpus = whole.shares_gpus || job.shares_gpus;
    whole.cores_asked.add(times(job.cores_asked, job.task_count));
    merge_time(kind, whole.requested.walltime_seconds, times(job.requested.walltime_seconds, job.task_count));
    keep_earliest(whole.submit_time, job.submit_time);
    keep_earliest(whole.start_time, job.start_time);
    if (whole.has_ended()) whole.end_time = std::max(whole.end_time, job.end_time);
  }
  return whole;
}

// "only 2 of 12 tasks were measured in full: for 7_1 and 9 more, ...".
std::string unseen_parts(JobKind kind, const std::vector<const Report*>& parts, Metric metric) {
  const auto falls_short = [&](const Report* part) { return !part->used[metric].is_whole(); };
  const Report& first = **std::ranges::find_if(parts, falls_short);
  const Total& total = first.used[metric];
  const auto count = std::ranges::count_if(parts, falls_short);
  return fmt::format(
      "{} of {} {} measured in full; for {}, {}", std::ssize(parts) - count,
      counted(static_cast<double>(parts.size()), kind == JobKind::array ? "task" : "component"),
      std::ssize(parts) - count == 1 ? "was" : "were", first_of_parts(first.job.id, count),
      total.unseen.empty() ? total.estimate.reason() : total.unseen);
}

// An array's peak is one task's figure, however the other tasks were measured.
void name_the_source_of_the_peak(const std::vector<const Report*>& tasks, Total& peak) {
  const Total& largest = fullest_of(tasks).used.memory_peak();
  if (largest.estimate) adopt_estimate(largest, *largest.estimate, peak);
}

Usage whole_usage(JobKind kind, const std::vector<const Report*>& parts) {
  // An array's tasks each stand alone, so its peak is the largest task's.
  const Combine peaks = kind == JobKind::array ? Combine::highest : Combine::peaks;
  Usage whole;
  for (const auto& info : metric_table) {
    if (!has_total(info)) continue;
    CombinedTotal combined(info.metric == Metric::memory_peak ? peaks : Combine::sum);
    for (const Report* part : parts) {
      Total own = part->used[info.metric];
      if (!own.estimate) own.coverage = 0;
      combined.add(own, part->held.node_seconds.value_or(1));
    }
    Total& total = whole.totals[info.metric] = combined.result();
    if (total.is_partial()) total.unseen = unseen_parts(kind, parts, info.metric);
  }
  if (kind == JobKind::array) name_the_source_of_the_peak(parts, whole.totals[Metric::memory_peak]);
  CombinedTotal sampled(Combine::sum);
  for (const Report* part : parts) {
    const Usage& used = part->used;
    merge_time(kind, whole.walltime_seconds, used.walltime_seconds);
    whole.cores_now.add(used.cores_now);
    whole.memory_bytes.add(used.memory_bytes);
    for (const auto field : {&Usage::largest_step_bytes, &Usage::largest_task_sweep_bytes})
      kind == JobKind::array ? (whole.*field).raise_to(used.*field) : (whole.*field).add(used.*field);
    keep_earliest(whole.measured_since, used.measured_since);
    sampled.add({.coverage = used.sampled_coverage}, part->held.node_seconds.value_or(1));
    whole.incomplete = whole.incomplete || used.incomplete;
  }
  for (const auto field : {&Usage::cpu_user_seconds, &Usage::cpu_system_seconds}) {
    const auto lacks_it =
        std::ranges::find_if(parts, [&](const Report* part) { return !(part->used.*field); });
    for (const Report* part : parts) (whole.*field).add(part->used.*field);
    if (lacks_it != parts.end()) whole.*field = (*lacks_it)->used.*field;
  }
  whole.sampled_coverage = sampled.result().coverage;
  whole.incomplete = whole.incomplete || whole.cpu().is_partial() || whole.memory_peak().is_partial();
  whole.gpus = total_gpu_usage(kind, parts);
  return whole;
}

void rate_whole(const std::vector<const Report*>& parts, Report& whole) {
  Weighted cores;
  Weighted walltime;
  Weighted cpu;
  Weighted cpu_of_asked;
  Weighted memory;
  for (const Report* part : parts) {
    const Usage& used = part->used;
    cores.add(used.cpu().estimate, used.cpu_span_seconds);
    const Figure& limit = part->job.requested.walltime_seconds;
    walltime.add(used.walltime_seconds, !limit || part->job.has_time_limit() ? limit : Absent{"unlimited"});
    const Figure& cores_held = part->job.earlier_sizes.empty()
                                   ? part->job.requested.cores
                                   : ratio(part->held.core_seconds, used.walltime_seconds);
    cpu.add(used.cpu().estimate, times(used.cpu_span_seconds, cores_held));
    cpu_of_asked.add(used.cpu().estimate, times(part->job.cores_asked, used.cpu_span_seconds));
    memory.add(used.memory_peak().estimate, part->job.requested.memory_bytes);
  }
  whole.efficiency = {walltime.ratio(100), cpu.ratio(100), cpu_of_asked.ratio(100), memory.ratio(100)};
  whole.used.cores_mean = mean_cores(whole.used.cpu().estimate, whole.used.walltime_seconds);
  if (whole.kind != JobKind::array) return;
  whole.used.cores_mean = cores.ratio(1);
  whole.efficiency.memory = fullest_of(parts).efficiency.memory;
}

// A note that several parts share is given once; beyond a few, each is left to its part's own report.
std::vector<std::string> whole_notes(const std::vector<Report>& parts) {
  constexpr size_t most_notes = 6;
  std::vector<std::pair<std::string, std::vector<std::string>>> ids_by_note;
  for (const auto& part : parts) {
    for (const auto& note : part.notes) {
      if (is_note_on_coverage(note)) continue;
      auto known = std::ranges::find_if(ids_by_note, [&](const auto& entry) { return entry.first == note; });
      if (known == ids_by_note.end() && ids_by_note.size() < most_notes)
        known = ids_by_note.insert(known, {note, {}});
      if (known != ids_by_note.end()) known->second.push_back(part.job.id);
    }
  }
  std::vector<std::string> notes;
  notes.reserve(ids_by_note.size());
  for (const auto& [note, ids] : ids_by_note) {
    notes.push_back(
        ids.size() == parts.size() ? note : join({first_of_parts(ids.front(), std::ssize(ids)), note}, ": "));
  }
  return notes;
}

void add_recording(const RecordingFacts& part, std::optional<RecordingFacts>& whole) {
  const RecordingFacts before =
      whole.value_or(RecordingFacts{.first_time = part.first_time, .is_the_sites = true});
  whole = {before.samples + part.samples,
           std::max(before.interval_seconds, part.interval_seconds),
           std::min(before.first_time, part.first_time),
           std::max(before.last_time, part.last_time),
           nullptr,
           before.is_the_sites && part.is_the_sites};
}

}  // namespace

const Report& fullest_of(const std::vector<const Report*>& parts) {
  const auto peak = [](const Report* part) { return part->used.memory_peak().estimate.value_or(0); };
  return **std::ranges::max_element(parts, {}, peak);
}

std::string first_of_parts(const std::string& first_id, std::ptrdiff_t count) {
  return count > 1 ? first_id + " and " + std::to_string(count - 1) + " more" : first_id;
}

Report whole_report(const std::string& id, JobKind kind, std::vector<Report> parts) {
  Report whole{
      .time = parts.at(0).time, .job = whole_job(id, kind, parts), .kind = kind, .notes = whole_notes(parts)};
  std::vector<const Report*> started;
  for (const auto& part : parts) {
    if (part.job.has_started()) started.push_back(&part);
    whole.part_states[part.job.state] += part.job.task_count;
    whole.gpus.add(times(part.gpus, part.job.task_count));
    whole.core_seconds_all_attempts.add(part.core_seconds_all_attempts);
    for (const auto field :
         {&Held::node_seconds, &Held::core_seconds, &Held::gpu_seconds, &Held::byte_seconds})
      (whole.held.*field).add(part.held.*field);
    whole.custody = std::max(whole.custody, part.custody);
    if (part.recording) add_recording(*part.recording, whole.recording);
  }
  if (started.empty()) started.push_back(&parts.front());  // for its reasons
  whole.used = whole_usage(kind, started);
  rate_whole(started, whole);
  note_partial_totals(whole);
  whole.parts = std::move(parts);
  return whole;
}

}  // namespace jobperf
