// The parts of jobperf's JSON that the page reads: docs/json.md and docs/web.md.

export type Figure = number | null;

export type Level = "ok" | "note" | "warning" | "failed" | "unknown";

export interface Total {
  coverage_percent: number;
}

export interface Gpu {
  uuid: string | null;
  label: string;
  utilization_percent: Figure;
  model: string | null;
  utilization_mean_percent: Figure;
  memory_peak_bytes: Figure;
  memory_total_bytes: Figure;
  energy_joules: Figure;
}

export interface JobNode {
  name: string;
  status: string;
  coverage_percent: Figure;
  cores: Figure;
  cores_mean: Figure;
  cores_now: Figure;
  memory_limit_bytes: Figure;
  memory_bytes: Figure;
  memory_peak_bytes: Figure;
  read_bytes: Figure;
  written_bytes: Figure;
  gpus: Gpu[];
}

export interface Step {
  id: string;
  name: string;
  state: string;
  spans_job: boolean;
  tasks: number;
  start_time: string | null;
  end_time: string | null;
  cpu_seconds: Figure;
  memory_peak_bytes: Figure;
}

export interface Program {
  name: string;
  processes: number;
  cpu_user_seconds: number;
  cpu_system_seconds: number;
  memory_peak_bytes: number;
  first_time: string;
  last_time: string;
}

export type TimeSplit = Record<`${"compute" | "mpi" | "thread_wait" | "io" | "cpu_wait" | "idle"}_percent`, Figure>;

export interface Rank {
  rank: Figure;
  node: string;
  name: string;
  time: TimeSplit;
  call: string | null;
}

export interface Why {
  seconds: number;
  end_time: string;
  time: TimeSplit;
  causes: { title: string; message: string }[];
  groups: string[];
  ranks: Rank[];
  notes: string[];
}

export interface TaskList {
  tasks: number;
  commands: string[];
}

export interface Report {
  time: string;
  job: {
    id: string;
    name: string;
    user: string | null;
    cluster: string | null;
    partition: string | null;
    node_list: string | null;
    state: string;
    reason: string | null;
    engine: string;
    kind: string;
    count: number;
    attempt: number;
    start_time: string | null;
    end_time: string | null;
    exit_code: Figure;
  };
  requested: { cores: Figure; memory_bytes: Figure; gpus: Figure; walltime_seconds: Figure };
  used: {
    walltime_seconds: Figure;
    cores_mean: Figure;
    cores_now: Figure;
    memory_peak_bytes: Figure;
    memory_peak_lower_bytes: Figure;
    memory_peak_upper_bytes: Figure;
    memory_peak_is_estimate: boolean;
    memory_source: string | null;
    measured_since: string | null;
    gpu_utilization_mean_percent: Figure;
    gpu_memory_peak_bytes: Figure;
    gpu_memory_peak_percent: Figure;
    gpu_energy_wh: Figure;
    incomplete: boolean;
    coverage_percent: Figure;
  };
  efficiency: { walltime_percent: Figure; cpu_percent: Figure; memory_percent: Figure };
  nodes: JobNode[];
  steps: Step[];
  parts: Report[];
  earlier_attempts: Report[];
  notes: string[];
  phases: { start_time: string; end_time: string; cores_mean: number; gpu_utilization_mean_percent: Figure }[];
  programs: Program[];
  why: Why | null;
  recording: { first_time: string; kept_by_site: boolean } | null;
  array?: { resubmit?: TaskList; requests?: TaskList[] };
  totals: Record<string, Total | undefined>;
  verdict: { level: Level; message: string; detail: string };
  tones: Record<"state" | "walltime" | "cpu" | "memory" | "gpu" | "gpu_memory", Level>;
  findings: { severity: string; message: string }[];
  suggested: { worth_showing: boolean; directives: string[]; command: string; remarks: string[] } | null;
  absent: Record<string, string>;
}

export interface Process {
  job_id: string;
  node: string;
  time: string;
  pid: number;
  name: string;
  state: string;
  cores: Figure;
  cpu_seconds: number;
  memory_bytes: number;
  gpu_memory_bytes: Figure;
  threads: number;
}

export interface Status {
  version: number;
  final: boolean;
  interval_seconds: number;
  age_seconds: number;
  ends_with_job: boolean;
  recorded: boolean;
  why: "off" | "ready" | "looking";
  problem: string;
  zones: Zone[];
}

export interface Zone {
  since: number;
  name: string;
  offset_seconds: number;
}

export interface Trace {
  job_id: string;
  node: string;
  gpu: string | null;
  metric: string;
  low?: Figure[];
  mean: Figure[];
  high: Figure[];
}

export interface Range {
  start: number;
  end: number;
}

export interface Chart extends Range {
  points: number;
  traces: Trace[];
}

/** All that a job's page shows, as an exported page and /api/ending have it. */
export interface Saved {
  status: Status;
  report: Report;
  processes: Process[];
  chart: Chart;
  attempts: { job_id: string; attempt: number; chart: Chart }[];
}

export interface JobRow {
  job_id: string;
  name: string;
  user: string;
  state: string;
  ended: boolean;
  workload_id: number;
  level: Level;
  verdict: string;
  start_time: string | null;
  walltime_seconds: Figure;
  cores: Figure;
  memory_bytes: Figure;
  cpu_percent: Figure;
  memory_percent: Figure;
  gpu_percent: Figure;
  unused_core_hours: Figure;
  coverage_percent: Figure;
}

export interface WorkloadRow {
  id: number;
  workload: string;
  kind: string;
  user: string;
  runs: number;
  failed: number;
  measured: number;
  memory_requested_highest_bytes: Figure;
  memory_peak_median_bytes: Figure;
  memory_peak_highest_bytes: Figure;
  walltime_highest_seconds: Figure;
  unused_gib_hours: Figure;
  unused_core_hours: Figure;
}

export interface Jobs {
  jobs: JobRow[];
  workloads: WorkloadRow[];
  problems: string[];
}

/** Without its state, its verdict and all that was true only for the moment. What has ended stays as it is. */
export function withdrawn(report: Report, detail: string): Report {
  if (report.job.end_time) return report;
  const unknown = "unknown";
  return {
    ...report,
    job: { ...report.job, state: "NOT KNOWN" },
    verdict: { level: unknown, message: "No news of the job", detail },
    tones: { state: unknown, walltime: unknown, cpu: unknown, memory: unknown, gpu: unknown, gpu_memory: unknown },
    findings: [],
    suggested: null,
    used: { ...report.used, cores_now: null },
    nodes: report.nodes.map((node) => ({
      ...node,
      cores_now: null,
      memory_bytes: null,
      gpus: node.gpus.map((gpu) => ({ ...gpu, utilization_percent: null })),
    })),
    steps: report.steps.map((step) => (step.end_time ? step : { ...step, state: "NOT KNOWN" })),
    parts: report.parts.map((part) => withdrawn(part, detail)),
  };
}

export function partsOf(report: Report): Report[] {
  return report.parts.length > 0 ? report.parts : [report];
}

export function nodesOf(report: Report): JobNode[] {
  return partsOf(report).flatMap((part) => part.nodes);
}
