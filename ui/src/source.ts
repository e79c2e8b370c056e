import type { Chart, Figure, Jobs, Process, Range, Report, Saved, Status, Trace } from "./api";
import { chosen } from "./place";
import { highest, lowest, mean } from "./statistics";

export interface ChartWish {
  range: Range | null;
  points: number;
  node: string;
  withLows: boolean;
  /** A task, component or earlier attempt; null for the whole job. */
  run: { id: string; attempt: number } | null;
}

/** A server, or the data inside an exported page. */
export interface Source {
  readonly isExport: boolean;
  status(): Promise<Status>;
  report(): Promise<Report>;
  processes(): Promise<Process[]>;
  chart(wish: ChartWish): Promise<Chart>;
  /** The seconds of one point, where the samples themselves are out of reach; else 0. */
  finestStep(run: ChartWish["run"]): number;
  look(): Promise<void>;
}

export class Refused extends Error {}

/** The server is there, and says in a sentence why it has no answer. */
export class Unavailable extends Error {}

export class Server implements Source {
  readonly isExport = false;
  private last: SavedPage | null = null;
  private hasGone = false;

  /** The id is empty where the server has only one job. */
  constructor(private readonly job: string) {}

  status = (): Promise<Status> => this.read("status", {}, 4);
  report = (): Promise<Report> => this.read("report");
  processes = (): Promise<Process[]> => this.read("processes");
  jobs = (): Promise<Jobs> => this.read("jobs");

  /** It waits for the job's end, and is null if that has not come for a while. */
  async ending(): Promise<Saved | null> {
    const ending = await this.read<Saved | null>("ending", {}, 60);
    this.last = ending && new SavedPage(ending);
    return ending;
  }

  async look(): Promise<void> {
    await this.ask("why", {}, 30, "POST");
  }

  async chart(wish: ChartWish): Promise<Chart> {
    const { range, points, node, withLows, run } = wish;
    const query = {
      points: String(points),
      figures: withLows ? "low,mean,high" : "mean,high",
      ...(node && { node }),
      ...(range && { start: range.start.toFixed(3), end: range.end.toFixed(3) }),
      ...(run && { part: run.id, attempt: String(run.attempt) }),
    };
    if (!this.last) return this.read("chart", query);
    // Only a zoom needs more than the last answer had.
    if (!range || this.hasGone) return this.last.chart(wish);
    try {
      return await this.read("chart", query, 4);
    } catch {
      this.hasGone = true;
      return this.last.chart(wish);
    }
  }

  finestStep(run: ChartWish["run"]): number {
    return this.hasGone ? (this.last?.finestStep(run) ?? 0) : 0;
  }

  private async read<Answer>(route: string, query: Record<string, string> = {}, seconds = 30): Promise<Answer> {
    return (await (await this.ask(route, query, seconds, "GET")).json()) as Answer;
  }

  private async ask(route: string, query: Record<string, string>, seconds: number, method: string): Promise<Response> {
    const token = /^\w+/.exec(chosen("token"))?.[0];
    const parameters = new URLSearchParams({ ...query, ...(this.job && { job: this.job }) }).toString();
    const folder = `${location.origin}${location.pathname.replace(/\/?$/, "/")}`;
    const response = await fetch(`${folder}api/${route}${parameters && "?"}${parameters}`, {
      method,
      headers: token ? { "X-Jobperf-Token": token } : {},
      signal: AbortSignal.timeout(seconds * 1000),
    });
    if (response.ok) return response;
    const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
    if (response.status === 401 && isOurs) throw new Refused();
    if (response.status === 401) throw new Unavailable("The portal wants you to log in again; reload the page.");
    throw isOurs ? new Unavailable(await response.text()) : new Error(response.statusText);
  }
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

/** From its first figure to its last. */
function spanOf({ start, end, points, traces }: Chart): Range | null {
  const filled = Array.from({ length: points }, (_, point) => traces.some(({ mean }) => mean[point] !== null));
  const step = (end - start) / points;
  return filled.includes(true)
    ? { start: start + filled.indexOf(true) * step, end: start + (filled.lastIndexOf(true) + 1) * step }
    : null;
}

export class SavedPage implements Source {
  readonly isExport = true;

  constructor(private readonly saved: Saved) {}

  status = (): Promise<Status> => Promise.resolve(this.saved.status);
  report = (): Promise<Report> => Promise.resolve(this.saved.report);
  processes = (): Promise<Process[]> => Promise.resolve(this.saved.processes);
  look = (): Promise<void> => Promise.reject(new Error("A saved page cannot look at its job."));

  chart(wish: ChartWish): Promise<Chart> {
    const whole = this.chartOf(wish.run);
    return Promise.resolve(cut(whole, { ...wish, range: wish.range ?? (wish.run && spanOf(whole)) }));
  }

  finestStep(run: ChartWish["run"]): number {
    const { start, end, points } = this.chartOf(run);
    return (end - start) / points;
  }

  private chartOf(run: ChartWish["run"]): Chart {
    const { chart, attempts, report } = this.saved;
    if (!run) return chart;
    const earlier = attempts.find(({ job_id, attempt }) => job_id === run.id && attempt === run.attempt);
    const isLast = report.parts.some(({ job }) => job.id === run.id && job.attempt === run.attempt);
    return earlier?.chart ?? { ...chart, traces: chart.traces.filter(({ job_id }) => isLast && job_id === run.id) };
  }
}
