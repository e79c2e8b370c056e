import type { Figure, JobNode } from "./api";
import * as format from "./format";

/** What one plot is about. */
export interface Topic {
  id: string;
  title: string;
  /** What the plot leaves out. */
  remark?: string;
  metric: string;
  /** A peak must not be averaged away; a rate is fairly its mean. */
  figure: "mean" | "high";
  format: format.Format;
  inBytes?: boolean;
  /** So that a trickle is not drawn as a flood. */
  leastTop: number;
  /** Drawn dashed, beside the main metric. */
  second?: { metric: string; name: string; mainName: string };
  limit?: { name: string; of: (node: JobNode) => Figure[] };
  hasHeatMap?: boolean;
}

export const TOPICS: Topic[] = [
  {
    id: "cpu",
    title: "CPU cores",
    metric: "cpu_seconds",
    figure: "mean",
    format: format.plain,
    leastTop: 1,
    limit: { name: "held", of: (node) => [node.cores] },
    hasHeatMap: true,
  },
  {
    id: "memory",
    title: "Memory",
    remark: "As sampled, without mapped files. The job's peak can be higher.",
    metric: "memory_bytes",
    figure: "high",
    format: format.bytes,
    inBytes: true,
    leastTop: 2 ** 24,
    second: { metric: "cache_bytes", name: "cache", mainName: "" },
    limit: { name: "limit", of: (node) => [node.memory_limit_bytes] },
    hasHeatMap: true,
  },
  {
    id: "gpu",
    title: "GPU use",
    metric: "gpu_utilization_percent",
    figure: "mean",
    format: format.percent,
    leastTop: 100,
    hasHeatMap: true,
  },
  {
    id: "gpu-memory",
    title: "GPU memory",
    metric: "gpu_memory_bytes",
    figure: "high",
    format: format.bytes,
    inBytes: true,
    leastTop: 2 ** 24,
    limit: { name: "card", of: (node) => node.gpus.map((gpu) => gpu.memory_total_bytes) },
    hasHeatMap: true,
  },
  {
    id: "io",
    title: "I/O",
    metric: "read_bytes",
    figure: "mean",
    format: format.bytesASecond,
    inBytes: true,
    leastTop: 2 ** 20,
    second: { metric: "written_bytes", name: "written", mainName: "read" },
  },
  {
    id: "gpu-power",
    title: "GPU power",
    metric: "gpu_power_watts",
    figure: "mean",
    format: format.watts,
    leastTop: 10,
  },
];
