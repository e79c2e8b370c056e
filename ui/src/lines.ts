import { partsOf, type Figure, type Report, type Trace } from "./api";
import { across, highest, lowest, median } from "./statistics";
import type { Topic } from "./topics";

export interface Line {
  label: string;
  colour: number;
  dashed: boolean;
  values: Figure[];
  /** The spread that the line stands for. */
  band?: { low: Figure[]; high: Figure[] };
}

export interface Row extends Trace {
  label: string;
}

/** Beyond this, lines give way to their spread and a heat map. */
export const MOST_LINES = 8;

/** In the order of their labels. GPUs are numbered as in the report. */
export function labelled(traces: Trace[], report: Report): Row[] {
  const names = new Intl.Collator("en", { numeric: true });
  const numbers = new Map(
    partsOf(report).flatMap(({ job, nodes }) =>
      nodes.flatMap(({ name, gpus }) => gpus.map(({ uuid }, number) => [`${job.id} ${name} ${uuid}`, number] as const)),
    ),
  );
  const rows = traces.map((trace) => {
    const { job_id, node, gpu } = trace;
    const place = report.parts.length > 0 ? `${job_id} ${node}` : node;
    return { ...trace, label: gpu === null ? place : `${place} GPU ${numbers.get(`${job_id} ${node} ${gpu}`) ?? gpu}` };
  });
  return rows.sort((one, other) => names.compare(one.label, other.label));
}

export function rowsOf(rows: Row[], metric: string): Row[] {
  return rows.filter((row) => row.metric === metric);
}

function linesOfRows(rows: Row[], topic: Topic, name: string, dashed: boolean): Line[] {
  const label = (text: string): string => `${text} ${name}`.trim();
  if (rows.length <= MOST_LINES) {
    return rows.map((row, colour) => ({
      label: label(row.label),
      colour,
      dashed,
      values: row[topic.figure],
      band: { low: row.low ?? row.mean, high: row.high },
    }));
  }
  const band = {
    low: across(
      rows.map((row) => row.low ?? row.mean),
      lowest,
    ),
    high: across(
      rows.map((row) => row.high),
      highest,
    ),
  };
  const colour = dashed ? 1 : 0;
  const middle = {
    label: label("median"),
    colour,
    dashed,
    band,
    values: across(
      rows.map((row) => row[topic.figure]),
      median,
    ),
  };
  return [{ label: label("highest"), colour: dashed ? 5 : 3, dashed, values: band.high }, middle];
}

export function linesOf(rows: Row[], topic: Topic): Line[] {
  const { metric, second } = topic;
  return [
    ...linesOfRows(rowsOf(rows, metric), topic, second?.mainName ?? "", false),
    ...(second ? linesOfRows(rowsOf(rows, second.metric), topic, second.name, true) : []),
  ];
}
