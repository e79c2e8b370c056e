#pragma once

#include "store/documents.hpp"

// The stored name of every field. These names are the format: none may change or come to mean something else.
namespace jobperf::store {

void each_field(Resources& value, auto&& field) {
  field("nodes", value.nodes);
  field("cores", value.cores);
  field("memory_bytes", value.memory_bytes);
  field("gpus", value.gpus);
  field("walltime_seconds", value.walltime_seconds);
}

void each_field(NodeAllocation& value, auto&& field) {
  field("name", value.name);
  field("cores", value.cores);
  field("memory_bytes", value.memory_bytes);
  field("gpus", value.gpus);
}

void each_field(EarlierSize& value, auto&& field) {
  field("until_time", value.until_time);
  field("held", value.held);
  field("nodes", value.nodes);
}

void each_field(JobstatsGpu& value, auto&& field) {
  field("label", value.label);
  field("utilization_mean_percent", value.utilization_mean_percent);
  field("memory_peak_bytes", value.memory_peak_bytes);
  field("memory_total_bytes", value.memory_total_bytes);
}

void each_field(JobstatsNode& value, auto&& field) {
  field("allocation", value.allocation);
  field("cpu_seconds", value.cpu_seconds);
  field("memory_peak_bytes", value.memory_peak_bytes);
  field("gpus", value.gpus);
}

void each_field(Step& value, auto&& field) {
  field("id", value.id);
  field("name", value.name);
  field("state", value.state);
  field("tasks", value.tasks);
  field("nodes", value.nodes);
  field("cores", value.cores);
  field("spans_job", value.spans_job);
  field("start_time", value.start_time);
  field("end_time", value.end_time);
  field("cpu_seconds", value.cpu_seconds);
  field("memory_peak_bytes", value.memory_peak_bytes);
  field("largest_task_bytes", value.largest_task_bytes);
  field("has_unread_tasks", value.has_unread_tasks);
  field("read_bytes", value.read_bytes);
  field("written_bytes", value.written_bytes);
  field("gpu_utilization_peak_percent", value.gpu_utilization_peak_percent);
  field("gpu_memory_peak_bytes", value.gpu_memory_peak_bytes);
}

void each_field(Job& value, auto&& field) {
  field("id", value.id);
  field("raw_id", value.raw_id);
  field("cluster", value.cluster);
  field("engine", value.engine);
  field("name", value.name);
  field("user", value.user);
  field("uid", value.uid);
  field("group", value.group);
  field("account", value.account);
  field("partition", value.partition);
  field("state", value.state);
  field("reason", value.reason);
  field("attempt", value.attempt);
  field("task_count", value.task_count);
  field("exit_code", value.exit_code);
  field("exit_signal", value.exit_signal);
  field("exceeded_limit", value.exceeded_limit);
  field("exceeded_amount", value.exceeded_amount);
  field("reached_memory_limit", value.reached_memory_limit);
  field("submit_time", value.submit_time);
  field("start_time", value.start_time);
  field("expected_start_time", value.expected_start_time);
  field("end_time", value.end_time);
  field("elapsed_seconds", value.elapsed_seconds);
  field("observed_time", value.observed_time);
  field("requested", value.requested);
  field("cores_asked", value.cores_asked);
  field("memory_is_per_core", value.memory_is_per_core);
  field("memory_is_per_gpu", value.memory_is_per_gpu);
  field("tasks", value.tasks);
  field("memory_cores", value.memory_cores);
  field("is_exclusive", value.is_exclusive);
  field("is_interactive", value.is_interactive);
  field("layout", value.layout);
  field("shares_gpus", value.shares_gpus);
  field("gpu_shards", value.gpu_shards);
  field("gpu_mps", value.gpu_mps);
  field("nodes", value.nodes);
  field("earlier_sizes", value.earlier_sizes);
  field("node_summaries", value.jobstats);
  field("steps", value.steps);
  field("cpu_seconds", value.cpu_seconds);
  field("accounting_lags", value.accounting_lags);
  field("accounted_seconds", value.accounted_seconds);
  field("accounting_caveat", value.accounting_caveat);
  field("accounting_counts_cache", value.accounting_counts_cache);
  field("accounting_counts_pages_once", value.accounting_counts_pages_once);
  field("accounting_poll_seconds", value.accounting_poll_seconds);
  field("memory_limit_is_enforced", value.memory_limit_is_enforced);
  field("notes", value.notes);
  field("earlier_attempts", value.earlier_attempts);
}

void each_field(NodeSources& value, auto&& field) {
  field("method", value.method);
  field("cpu", value.cpu);
  field("memory", value.memory);
  field("ended_steps_cpu_seconds", value.ended_steps_cpu_seconds);
  field("absent", value.absent);
  field("oldest_process_seconds", value.oldest_process_seconds);
  field("memory_limit_bytes", value.memory_limit_bytes);
  field("has_lasting_step", value.has_lasting_step);
}

void each_field(StatusChange& value, auto&& field) {
  field("status", value.status);
  field("reason", value.reason);
}

template <class Item>
void each_field(Listing<Item>& value, auto&& field) {
  field("items", value.items);
  field("absent", value.absent);
}

void each_field(GpuProcess& value, auto&& field) {
  field("pid", value.pid);
  field("name", value.name);
  field("memory_bytes", value.memory_bytes);
}

void each_field(GpuSample& value, auto&& field) {
  field("uuid", value.uuid);
  field("model", value.model);
  field("is_mig", value.is_mig);
  field("is_shared", value.is_shared);
  field("problem", value.problem);
  field("values", value.values);
  field("throttle_reasons", value.throttle_reasons);
  field("processes", value.processes);
  field("number", value.number);
}

void each_field(Process& value, auto&& field) {
  field("pid", value.pid);
  field("name", value.name);
  field("state", value.state);
  field("cores", value.cores);
  field("cpu_seconds", value.cpu_seconds);
  field("memory_bytes", value.memory_bytes);
  field("threads", value.threads);
}

void each_field(ProcessList& value, auto&& field) {
  field("time", value.time);
  field("processes", value.processes);
}

void each_field(Program& value, auto&& field) {
  field("name", value.name);
  field("processes", value.processes);
  field("user_seconds", value.user_seconds);
  field("system_seconds", value.system_seconds);
  field("memory_peak_bytes", value.memory_peak_bytes);
  field("first_time", value.first_time);
  field("last_time", value.last_time);
}

void each_field(ProgramList& value, auto&& field) {
  field("programs", value.programs);
  field("user_seconds", value.user_seconds);
  field("system_seconds", value.system_seconds);
}

void each_field(TimeSplit& value, auto&& field) {
  for (const auto& info : doing_table) field(info.name, value[info.metric]);
}

void each_field(ProcessActivity& value, auto&& field) {
  field("pid", value.pid);
  field("name", value.name);
  field("rank", value.rank);
  field("time", value.time);
  field("spin_seconds", value.spin_seconds);
  field("function", value.function);
  field("mpi_call", value.mpi_call);
  field("stuck_seconds", value.stuck_seconds);
  field("sleep", value.sleep);
  field("still_seconds", value.still_seconds);
  field("file", value.file);
  field("read_bytes", value.read_bytes);
  field("written_bytes", value.written_bytes);
}

void each_field(NodeActivity& value, auto&& field) {
  field("end_time", value.end_time);
  field("seconds", value.seconds);
  field("why_no_stacks", value.why_no_stacks);
  field("time", value.time);
  field("runnable_threads", value.runnable_threads);
  field("allowed_cpus", value.allowed_cpus);
  field("crowded_threads", value.crowded_threads);
  field("team_size", value.team_size);
  field("thrash_seconds", value.thrash_seconds);
  field("gpu_percent", value.gpu_percent);
  field("processes", value.processes);
}

void each_field(Series::State& value, auto&& field) {
  field("latest", value.latest);
  field("rate", value.rate);
  field("time", value.time);
  field("highest", value.highest);
  field("area", value.area);
  field("span", value.span);
  field("offset", value.offset);
  field("restarted", value.restarted);
}

void each_field(Series& value, auto&& field) {
  each_field(value.state, field);
}

void each_field(GpuTimeline& value, auto&& field) {
  field("latest", value.latest);
  field("series", value.series);
}

void each_field(NodeTimeline& value, auto&& field) {
  field("status", value.status);
  field("reason", value.reason);
  field("sources", value.sources);
  field("first_time", value.first_time);
  field("latest_time", value.latest_time);
  field("saw_the_end", value.saw_the_end);
  field("series", value.series);
  field("gpus", value.gpus);
  field("gpu_problem", value.gpu_problem);
  field("processes", value.processes);
  field("processes_time", value.processes_time);
  field("programs", value.programs);
  field("activity", value.activity);
}

void each_field(Profile::Part& value, auto&& field) {
  field("node_seconds", value.node_seconds);
  field("cpu_seconds", value.cpu_seconds);
  field("io_bytes", value.io_bytes);
  field("memory_byte_seconds", value.memory_byte_seconds);
  field("fullest_node_bytes", value.fullest_node_bytes);
  field("gpu_seconds", value.gpu_seconds);
  field("gpu_percent_seconds", value.gpu_percent_seconds);
}

void each_field(Profile& value, auto&& field) {
  field("start_time", value.state.start_time);
  field("part_seconds", value.state.part_seconds);
  field("parts", value.state.parts);
}

void each_field(Timeline& value, auto&& field) {
  Timeline::State& state = value.state();
  field("nodes", state.nodes);
  field("earlier_steps", state.earlier_steps);
  field("first_time", state.first_time);
  field("round_start", state.round_start);
  field("stale_until", state.stale_until);
  field("memory_sum_peak", state.memory_sum_peak);
  field("course", state.profile);
}

void each_field(JournalHeader& value, auto&& field) {
  field("writer", value.writer);
  field("interval_seconds", value.interval_seconds);
  field("node_metrics", value.node_metrics);
  field("gpu_metrics", value.gpu_metrics);
}

void each_field(GpuLabels& value, auto&& field) {
  field("gpus", value.gpus);
  field("problem", value.problem);
}

void each_field(SegmentState& value, auto&& field) {
  field("timeline", value.timeline);
  field("labels", value.labels);
}

}  // namespace jobperf::store
