#include "analysis/totals.hpp"

#include <algorithm>
#include <utility>

#include "analysis/accounted_usage.hpp"
#include "analysis/gpu_usage.hpp"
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

void merge_memory(JobKind kind, Figure& total, const Figure& part) {
  kind == JobKind::array ? total.raise_to(part) : total.add(part);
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
    whole.cores_asked.add(times(job.cores_asked, job.task_count));
    merge_time(kind, whole.requested.walltime_seconds, times(job.requested.walltime_seconds, job.task_count));
    keep_earliest(whole.submit_time, job.submit_time);
    keep_earliest(whole.start_time, job.start_time);
    if (whole.has_ended()) whole.end_time = std::max(whole.end_time, job.end_time);
  }
  return whole;
}

Usage whole_usage(JobKind kind, const std::vector<const Report*>& parts) {
  Usage total{.cpu_source = MeasuredBy::cgroup, .memory_source = MeasuredBy::cgroup};
  for (const Report* part : parts) {
    const Usage& used = part->used;
    merge_time(kind, total.walltime_seconds, used.walltime_seconds);
    for (const auto field : {&Usage::cpu_seconds, &Usage::cores_now, &Usage::memory_bytes, &Usage::read_bytes,
                             &Usage::written_bytes, &Usage::oom_kills}) {
      (total.*field).add(used.*field);
    }
    for (const auto field : {&Usage::memory_peak_bytes, &Usage::memory_peak_upper_bytes,
                             &Usage::largest_step_bytes, &Usage::largest_task_sweep_bytes}) {
      merge_memory(kind, total.*field, used.*field);
    }
    // Components need not peak together.
    total.memory_peak_lower_bytes.raise_to(used.memory_peak_lower_bytes);
    if (used.cpu_seconds) total.cpu_source = std::max(total.cpu_source, used.cpu_source);
    if (used.memory_peak_bytes) total.memory_source = std::max(total.memory_source, used.memory_source);
    keep_earliest(total.measured_since, used.measured_since);
    total.incomplete = total.incomplete || used.incomplete || !used.cpu_seconds || !used.memory_peak_bytes;
  }
  total.memory_peak_lower_bytes.raise_to(kind == JobKind::array ? Figure() : total.memory_bytes);
  total.incomplete = total.incomplete && (total.cpu_seconds || total.memory_peak_bytes);
  const auto unbounded =
      std::ranges::find_if(parts, [](const Report* part) { return !part->used.memory_peak_upper_bytes; });
  if (unbounded != parts.end()) total.memory_peak_upper_bytes = (*unbounded)->used.memory_peak_upper_bytes;
  return total;
}

void rate_whole(const std::vector<const Report*>& parts, Report& whole) {
  Weighted cores;
  Weighted walltime;
  Weighted cpu;
  Weighted cpu_of_asked;
  Weighted memory;
  for (const Report* part : parts) {
    const Usage& used = part->used;
    cores.add(used.cpu_seconds, used.cpu_span_seconds);
    walltime.add(used.walltime_seconds, part->job.requested.walltime_seconds);
    cpu.add(used.cpu_seconds, times(used.cpu_span_seconds, part->job.requested.cores));
    cpu_of_asked.add(used.cpu_seconds, times(part->job.cores_asked, used.cpu_span_seconds));
    memory.add(used.memory_peak_bytes, part->job.requested.memory_bytes);
  }
  whole.efficiency = {walltime.ratio(100), cpu.ratio(100), cpu_of_asked.ratio(100), memory.ratio(100)};
  whole.used.cores_mean = mean_cores(whole.used.cpu_seconds, whole.used.walltime_seconds);
  if (whole.kind != JobKind::array) return;
  whole.used.cores_mean = cores.ratio(1);
  const auto peak = [](const Report* part) { return part->used.memory_peak_bytes.value_or(0); };
  whole.efficiency.memory = (*std::ranges::max_element(parts, {}, peak))->efficiency.memory;
}

// A note that several parts share is given once; beyond a few, each is left to its part's own report.
std::vector<std::string> whole_notes(const std::vector<Report>& parts) {
  constexpr size_t most_notes = 6;
  std::vector<std::pair<std::string, std::vector<std::string>>> ids_by_note;
  for (const auto& part : parts) {
    for (const auto& note : part.notes) {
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

void note_parts_without_figures(const std::vector<const Report*>& parts, Report& whole) {
  const auto lacks_figures = [](const Report* part) {
    return !part->used.cpu_seconds || !part->used.memory_peak_bytes;
  };
  const auto first = std::ranges::find_if(parts, lacks_figures);
  if (!whole.used.incomplete || first == parts.end()) return;
  const Usage& used = (*first)->used;
  const std::string ids = first_of_parts((*first)->job.id, std::ranges::count_if(parts, lacks_figures));
  whole.notes.push_back("The totals lack figures of " + ids + ": " +
                        (used.cpu_seconds ? used.memory_peak_bytes : used.cpu_seconds).reason() + ".");
}

}  // namespace

std::string first_of_parts(const std::string& first_id, std::ptrdiff_t count) {
  return count > 1 ? first_id + " and " + std::to_string(count - 1) + " more" : first_id;
}

Figure core_seconds(const Report& report) {
  return times(report.used.walltime_seconds, report.job.requested.cores);
}

Report total_of(const std::string& id, JobKind kind, std::vector<Report> parts) {
  Report whole{
      .time = parts.at(0).time, .job = whole_job(id, kind, parts), .kind = kind, .notes = whole_notes(parts)};
  std::vector<const Report*> started;
  for (const auto& part : parts) {
    if (part.job.has_started()) started.push_back(&part);
    whole.part_states[part.job.state] += part.job.task_count;
    whole.core_seconds_all_attempts.add(part.core_seconds_all_attempts);
  }
  if (started.empty()) started.push_back(&parts.front());  // for its reasons
  whole.used = whole_usage(kind, started);
  whole.used.gpus = total_gpu_usage(kind, started);
  rate_whole(started, whole);
  note_parts_without_figures(started, whole);
  whole.parts = std::move(parts);
  return whole;
}

}  // namespace jobperf
