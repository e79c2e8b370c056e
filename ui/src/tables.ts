import { partsOf, type Gpu, type JobNode, type Process, type Program, type Report, type Step } from "./api";
import { button } from "./dom";
import * as format from "./format";
import { Table, type Column } from "./table";

const PROCESS_STATES: Record<string, string> = { R: "running", S: "sleeping", D: "waiting for I/O", T: "stopped" };

/** `part` is empty unless the job has several. */
type OfPart<Row> = Row & { part: string };

const PART: Column<{ part: string }> = { title: "Job", value: (row) => row.part };

const USAGE: Column<Report>[] = [
  { title: "State", value: (part) => part.job.state },
  { title: "Time", value: (part) => part.used.walltime_seconds, format: format.duration },
  { title: "Average cores", value: (part) => part.used.cores_mean, format: format.plain },
  { title: "Peak memory", value: (part) => part.used.memory_peak_bytes, format: format.bytes },
];

export class Tables {
  private readonly parts = new Table<Report>("Parts", [this.opener("Job", ({ job }) => job.id), ...USAGE], {
    key: ({ job }) => job.id,
  });
  private readonly attempts = new Table<Report>("Earlier attempts", [
    this.opener("Attempt", ({ job }) => String(job.attempt)),
    ...USAGE,
  ]);

  private readonly programs = new Table<Program>("Programs", [
    { title: "Program", value: (program) => program.name },
    { title: "Peak memory", value: (program) => program.memory_peak_bytes, format: format.bytes },
    { title: "User time", value: (program) => program.cpu_user_seconds, format: format.duration },
    { title: "System time", value: (program) => program.cpu_system_seconds, format: format.duration },
    { title: "Processes", value: (program) => program.processes, format: String },
    { title: "From", value: (program) => format.secondsOf(program.first_time), format: format.moment },
    { title: "To", value: (program) => format.secondsOf(program.last_time), format: format.moment },
  ]);

  private readonly nodes = new Table<OfPart<JobNode>>("Nodes", [
    PART,
    { title: "Node", value: (node) => node.name },
    { title: "Status", value: (node) => (node.status === "ok" ? "" : node.status) },
    { title: "Cores held", value: (node) => node.cores, format: format.plain },
    { title: "Average cores", value: (node) => node.cores_mean, format: format.plain },
    { title: "Cores now", value: (node) => node.cores_now, format: format.plain },
    { title: "Memory limit", value: (node) => node.memory_limit_bytes, format: format.bytes },
    { title: "Peak memory", value: (node) => node.memory_peak_bytes, format: format.bytes },
    {
      title: "Memory now",
      value: (node) => (node.cores_now === null ? null : node.memory_bytes),
      format: format.bytes,
    },
    { title: "Read", value: (node) => node.read_bytes, format: format.bytes },
    { title: "Written", value: (node) => node.written_bytes, format: format.bytes },
    {
      title: "Seen",
      value: (node) => (node.coverage_percent === 100 ? null : node.coverage_percent),
      format: format.percent,
    },
  ]);

  private readonly gpus = new Table<OfPart<Gpu> & { node: string; isLive: boolean }>("GPUs", [
    PART,
    { title: "Node", value: (gpu) => gpu.node },
    { title: "GPU", value: (gpu) => gpu.label.replace("GPU ", "") },
    { title: "Now", value: (gpu) => (gpu.isLive ? gpu.utilization_percent : null), format: format.percent },
    { title: "Average use", value: (gpu) => gpu.utilization_mean_percent, format: format.percent },
    { title: "Peak memory", value: (gpu) => gpu.memory_peak_bytes, format: format.bytes },
    { title: "Of", value: (gpu) => gpu.memory_total_bytes, format: format.bytes },
    { title: "Energy", value: (gpu) => gpu.energy_joules, format: (joules) => format.wattHours(joules / 3600) },
    { title: "UUID", value: (gpu) => gpu.uuid?.slice(0, 12) ?? "" },
    { title: "Model", value: (gpu) => gpu.model ?? "" },
  ]);

  private readonly processes = new Table<OfPart<Process>>(
    "Processes",
    [
      { title: "Name", value: (process) => process.name },
      { title: "Memory", value: (process) => process.memory_bytes, format: format.bytes },
      { title: "Cores", value: (process) => process.cores, format: format.plain },
      { title: "CPU time", value: (process) => process.cpu_seconds, format: format.duration },
      { title: "GPU memory", value: (process) => process.gpu_memory_bytes, format: format.bytes },
      { title: "Threads", value: (process) => process.threads, format: format.plain },
      { title: "State", value: (process) => PROCESS_STATES[process.state] ?? process.state },
      PART,
      { title: "Node", value: (process) => process.node },
      { title: "PID", value: (process) => process.pid, format: String },
    ],
    { key: ({ part, node, pid }) => `${part} ${node} ${pid}` },
  );

  private readonly steps = new Table<OfPart<Step>>("Steps", [
    PART,
    { title: "Step", value: (step) => step.id },
    { title: "Name", value: (step) => step.name },
    { title: "State", value: (step) => step.state },
    { title: "Tasks", value: (step) => step.tasks, format: format.plain },
    { title: "Start", value: (step) => format.secondsOf(step.start_time), format: format.moment },
    { title: "End", value: (step) => format.secondsOf(step.end_time), format: format.moment },
    { title: "CPU time", value: (step) => step.cpu_seconds, format: format.duration },
    { title: "Peak memory", value: (step) => step.memory_peak_bytes, format: format.bytes },
  ]);

  readonly roots = [this.parts, this.attempts, this.nodes, this.gpus, this.programs, this.processes, this.steps].map(
    (table) => table.root,
  );

  constructor(private readonly onChoice: (run: Report) => void) {}

  /** Without processes, their table is hidden. */
  show(report: Report, processes: Process[] | null): void {
    const partOf = (id: string): string => (report.parts.length > 0 ? id : "");
    const rowsOf = <Row>(rows: (part: Report) => Row[]): OfPart<Row>[] =>
      partsOf(report).flatMap((part) => rows(part).map((row) => ({ ...row, part: partOf(part.job.id) })));
    const nodes = rowsOf((part) => part.nodes);
    this.parts.show(report.parts);
    this.attempts.show(
      report.earlier_attempts,
      report.earlier_attempts.length > 0
        ? "All else on this page is about the last attempt. Choose one to see it."
        : "",
    );
    this.nodes.show(nodes);
    this.gpus.show(
      nodes.flatMap(({ gpus, name, part, cores_now }) =>
        gpus.map((gpu) => ({ ...gpu, part, node: name, isLive: cores_now !== null })),
      ),
    );
    this.programs.show(report.programs);
    this.steps.show(report.job.kind === "array" ? [] : rowsOf((part) => part.steps));
    if (!processes) return this.processes.show([]);

    const oldest = processes.reduce(
      (time, process) => Math.min(time, format.secondsOf(process.time) ?? time),
      Infinity,
    );
    const remark =
      processes.length > 0
        ? `The busiest and largest on each node, as of ${format.moment(oldest)} or later.`
        : "No process of the job has been seen.";
    const busiestFirst = processes
      .map((process) => ({ ...process, part: partOf(process.job_id) }))
      .sort((one, other) => (other.cores ?? 0) - (one.cores ?? 0));
    this.processes.show(busiestFirst, report.used.measured_since ? remark : "");
  }

  private opener(title: string, value: (run: Report) => string): Column<Report> {
    return {
      title,
      value,
      draw: (run) => button(value(run), `${title} ${value(run)}: show it alone`, () => this.onChoice(run)),
    };
  }
}
