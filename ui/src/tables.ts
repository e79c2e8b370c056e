import { nodesOf, partsOf, type Gpu, type JobNode, type Process, type Report, type Step } from "./api";
import * as format from "./format";
import { Table } from "./table";

const PROCESS_STATES: Record<string, string> = { R: "running", S: "sleeping", D: "waiting for I/O", T: "stopped" };

export class Tables {
  private readonly parts = new Table<Report>("Parts", [
    { title: "Job", value: (part) => part.job.id },
    { title: "State", value: (part) => part.job.state },
    { title: "Time", value: (part) => part.used.walltime_seconds, format: format.duration },
    { title: "Average cores", value: (part) => part.used.cores_mean, format: format.plain },
    { title: "Peak memory", value: (part) => part.used.memory_peak_bytes, format: format.bytes },
  ]);

  private readonly nodes = new Table<JobNode>("Nodes", [
    { title: "Node", value: (node) => node.name },
    { title: "Status", value: (node) => (node.status === "ok" ? "" : node.status) },
    { title: "Cores held", value: (node) => node.cores, format: format.plain },
    { title: "Average cores", value: (node) => node.cores_mean, format: format.plain },
    { title: "Memory limit", value: (node) => node.memory_limit_bytes, format: format.bytes },
    { title: "Peak memory", value: (node) => node.memory_peak_bytes, format: format.bytes },
    { title: "Read", value: (node) => node.read_bytes, format: format.bytes },
    { title: "Written", value: (node) => node.written_bytes, format: format.bytes },
  ]);

  private readonly gpus = new Table<Gpu & { node: string }>("GPUs", [
    { title: "Node", value: (gpu) => gpu.node },
    { title: "GPU", value: (gpu) => gpu.uuid?.slice(0, 12) ?? "" },
    { title: "Model", value: (gpu) => gpu.model ?? "" },
    { title: "Average use", value: (gpu) => gpu.utilization_mean_percent, format: format.percent },
    { title: "Peak memory", value: (gpu) => gpu.memory_peak_bytes, format: format.bytes },
    { title: "Of", value: (gpu) => gpu.memory_total_bytes, format: format.bytes },
    { title: "Energy", value: (gpu) => gpu.energy_joules, format: (joules) => format.wattHours(joules / 3600) },
  ]);

  private readonly processes = new Table<Process>("Processes", [
    { title: "Node", value: (process) => process.node },
    { title: "Name", value: (process) => process.name },
    { title: "State", value: (process) => PROCESS_STATES[process.state] ?? process.state },
    { title: "PID", value: (process) => process.pid, format: String },
    { title: "Cores", value: (process) => process.cores, format: format.plain },
    { title: "CPU time", value: (process) => process.cpu_seconds, format: format.duration },
    { title: "Memory", value: (process) => process.memory_bytes, format: format.bytes },
    { title: "GPU memory", value: (process) => process.gpu_memory_bytes, format: format.bytes },
    { title: "Threads", value: (process) => process.threads, format: format.plain },
  ]);

  private readonly steps = new Table<Step>("Steps", [
    { title: "Step", value: (step) => step.id },
    { title: "Name", value: (step) => step.name },
    { title: "State", value: (step) => step.state },
    { title: "Tasks", value: (step) => step.tasks, format: format.plain },
    { title: "Start", value: (step) => format.secondsOf(step.start_time), format: format.moment },
    { title: "End", value: (step) => format.secondsOf(step.end_time), format: format.moment },
    { title: "CPU time", value: (step) => step.cpu_seconds, format: format.duration },
    { title: "Peak memory", value: (step) => step.memory_peak_bytes, format: format.bytes },
  ]);

  readonly roots = [this.parts, this.nodes, this.gpus, this.processes, this.steps].map((table) => table.root);

  show(report: Report, processes: Process[]): void {
    const nodes = nodesOf(report);
    this.parts.show(report.parts);
    this.nodes.show(nodes);
    this.gpus.show(nodes.flatMap((node) => node.gpus.map((gpu) => ({ ...gpu, node: node.name }))));
    this.steps.show(report.job.kind === "array" ? [] : partsOf(report).flatMap((part) => part.steps));

    const oldest = processes.reduce(
      (time, process) => Math.min(time, format.secondsOf(process.time) ?? time),
      Infinity,
    );
    const remark =
      processes.length > 0
        ? `The busiest and largest on each node, as of ${format.moment(oldest)} or later.`
        : "No process of the job has been seen.";
    const busiestFirst = [...processes].sort((one, other) => (other.cores ?? 0) - (one.cores ?? 0));
    this.processes.show(busiestFirst, report.used.measured_since ? remark : "");
  }
}
