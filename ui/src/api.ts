// The parts of jobperf's JSON that the page reads: docs/json.md and docs/web.md.

export type Figure = number | null;

export type Level = "ok" | "note" | "warning" | "failed" | "unknown";

export interface Total {
  coverage_percent: number;
}

export interface Gpu {
  uuid: string | null;
  model: string | null;
  utilization_mean_percent: Figure;
  memory_peak_bytes: Figure;
  memory_total_bytes: Figure;
  energy_joules: Figure;
}

export interface JobNode {
  name: string;
  status: string;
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
  };
  efficiency: { walltime_percent: Figure; cpu_percent: Figure; memory_percent: Figure };
  nodes: JobNode[];
  steps: Step[];
  parts: Report[];
  earlier_attempts: Report[];
  notes: string[];
  phases: { start_time: string; end_time: string; cores_mean: number }[];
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

export function partsOf(report: Report): Report[] {
  return report.parts.length > 0 ? report.parts : [report];
}

export function nodesOf(report: Report): JobNode[] {
  return partsOf(report).flatMap((part) => part.nodes);
}
