import type { Figure, Trace } from "./api";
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

export function rowsOf(traces: Trace[], metric: string): Row[] {
  const names = new Intl.Collator("en", { numeric: true });
  const own = traces.filter((trace) => trace.metric === metric);
  const hasParts = own.some((trace) => trace.job_id !== own[0]?.job_id);
  const gpusSeen = new Map<string, number>();
  const labelled = own.map((trace) => {
    const place = hasParts ? `${trace.job_id} ${trace.node}` : trace.node;
    const number = gpusSeen.get(place) ?? 0;
    gpusSeen.set(place, number + 1);
    return { ...trace, label: trace.gpu === null ? place : `${place} GPU ${number}` };
  });
  return labelled.sort((one, other) => names.compare(one.label, other.label));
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
  return dashed ? [middle] : [middle, { label: label("highest"), colour: 3, dashed, values: band.high }];
}

export function linesOf(traces: Trace[], topic: Topic): Line[] {
  const { metric, second } = topic;
  return [
    ...linesOfRows(rowsOf(traces, metric), topic, second?.mainName ?? "", false),
    ...(second ? linesOfRows(rowsOf(traces, second.metric), topic, second.name, true) : []),
  ];
}
