import type { Chart, Figure, Process, Range, Report, Status, Trace } from "./api";
import { highest, lowest, mean } from "./statistics";

export interface ChartWish {
  range: Range | null;
  points: number;
  node: string;
  withLows: boolean;
}

/** A server, or the data inside an exported page. */
export interface Source {
  readonly isExport: boolean;
  status(): Promise<Status>;
  report(): Promise<Report>;
  processes(): Promise<Process[]>;
  chart(wish: ChartWish): Promise<Chart>;
}

export class Refused extends Error {}

/** The server is there, and says in a sentence why it has no answer. */
export class Unavailable extends Error {}

class Server implements Source {
  readonly isExport = false;

  status = (): Promise<Status> => this.ask("status");
  report = (): Promise<Report> => this.ask("report");
  processes = (): Promise<Process[]> => this.ask("processes");

  chart({ range, points, node, withLows }: ChartWish): Promise<Chart> {
    const query = new URLSearchParams({ points: String(points), figures: withLows ? "low,mean,high" : "mean,high" });
    if (node) query.set("node", node);
    if (range) query.set("start", range.start.toFixed(3));
    if (range) query.set("end", range.end.toFixed(3));
    return this.ask(`chart?${query.toString()}`);
  }

  private async ask<Answer>(route: string): Promise<Answer> {
    // The secret stays in the fragment: behind a portal, storage is shared with everybody's apps.
    const token = /token=(\w+)/.exec(location.hash)?.[1];
    const response = await fetch(`${location.origin}${location.pathname.replace(/\/?$/, "/")}api/${route}`, {
      headers: token ? { "X-Jobperf-Token": token } : {},
      signal: AbortSignal.timeout(30_000),
    });
    if (response.ok) return (await response.json()) as Answer;
    const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
    if (response.status === 401) throw new Refused();
    throw isOurs ? new Unavailable(await response.text()) : new Error(response.statusText);
  }
}

interface Embedded {
  status: Status;
  report: Report;
  processes: Process[];
  chart: Chart;
}

/** The part of a chart that is wished for, thinned as the server would. */
function cut(whole: Chart, { range, points, node }: ChartWish): Chart {
  const step = (whole.end - whole.start) / whole.points;
  const first = range ? Math.max(0, Math.floor((range.start - whole.start) / step)) : 0;
  const last = range ? Math.min(whole.points, Math.ceil((range.end - whole.start) / step)) : whole.points;
  const count = Math.max(1, Math.min(points, last - first));
  const edge = (point: number): number => first + Math.round(((last - first) * point) / count);
  const thin = (values: Figure[], combine: (values: Figure[]) => Figure): Figure[] =>
    Array.from({ length: count }, (_, point) => combine(values.slice(edge(point), edge(point + 1))));
  const thinTrace = (trace: Trace): Trace => ({
    ...trace,
    low: thin(trace.low ?? trace.mean, lowest),
    mean: thin(trace.mean, mean),
    high: thin(trace.high, highest),
  });
  return {
    start: whole.start + first * step,
    end: whole.start + Math.max(last, first + 1) * step,
    points: count,
    traces: whole.traces.filter((trace) => !node || trace.node === node).map(thinTrace),
  };
}

export function findSource(): Source {
  const text = document.getElementById("data")?.textContent;
  if (!text) return new Server();
  const data = JSON.parse(text) as Embedded;
  return {
    isExport: true,
    status: () => Promise.resolve(data.status),
    report: () => Promise.resolve(data.report),
    processes: () => Promise.resolve(data.processes),
    chart: (wish) => Promise.resolve(cut(data.chart, wish)),
  };
}
