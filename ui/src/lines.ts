import { nodesOf, type Figure, type Report, type Trace } from "./api";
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
  /** For an axis, where about ten letters fit. */
  shortLabel: string;
}

/** Beyond this, lines give way to their spread and a heat map. */
export const MOST_LINES = 8;

/** In the order of their labels. */
export function labelled(traces: Trace[], report: Report): Row[] {
  const names = new Intl.Collator("en", { numeric: true });
  const cards = new Map(
    nodesOf(report).flatMap(({ name, gpus }) => gpus.map(({ uuid, label }) => [`${name} ${uuid}`, label] as const)),
  );
  const rows = traces.map((trace) => {
    const { job_id, node, gpu } = trace;
    const card = gpu === null ? "" : (cards.get(`${node} ${gpu}`) ?? gpu.slice(0, 12));
    const task = report.job.kind === "array" ? `task ${/[_[](\d+)/.exec(job_id)?.[1] ?? job_id}` : "";
    const part = task || (report.parts.length > 0 ? job_id : "");
    const number = card.startsWith("GPU ") ? `/${card.slice(4)}` : "";
    return {
      ...trace,
      label: [part, node, card].filter(Boolean).join(" "),
      shortLabel: `${task || node}${number}`.slice(-12),
    };
  });
  return rows.sort((one, other) => names.compare(one.label, other.label));
}

/** Gives each label the colour that it had before, in every plot, unless one beside it has that now. */
export class Palette {
  private readonly colours = new Map<string, number>();

  coloursOf(labels: string[]): number[] {
    const taken = new Set<number>();
    const kept = labels.map((label) => {
      const colour = this.colours.get(label);
      if (colour === undefined || taken.has(colour)) return undefined;
      taken.add(colour);
      return colour;
    });
    return labels.map((label, index) => {
      let colour = kept[index];
      if (colour !== undefined) return colour;
      for (colour = 0; taken.has(colour);) colour++;
      taken.add(colour);
      this.colours.set(label, colour);
      return colour;
    });
  }
}

export function rowsOf(rows: Row[], metric: string): Row[] {
  return rows.filter((row) => row.metric === metric);
}

function linesOfRows(rows: Row[], topic: Topic, name: string, dashed: boolean, palette: Palette): Line[] {
  const label = (text: string): string => `${text} ${name}`.trim();
  if (rows.length <= MOST_LINES) {
    const colours = palette.coloursOf(rows.map((row) => row.label));
    return rows.map((row, index) => ({
      label: label(row.label),
      colour: colours[index] ?? 0,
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

export function linesOf(rows: Row[], topic: Topic, palette: Palette): Line[] {
  const { metric, second } = topic;
  return [
    ...linesOfRows(rowsOf(rows, metric), topic, second?.mainName ?? "", false, palette),
    ...(second ? linesOfRows(rowsOf(rows, second.metric), topic, second.name, true, palette) : []),
  ];
}
