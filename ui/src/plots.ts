import { nodesOf, type Chart, type Figure, type Range, type Report } from "./api";
import { button, element, fill } from "./dom";
import { duration, moment, secondsOf } from "./format";
import { HeatMap } from "./heat_map";
import { LinePlot } from "./line_plot";
import { labelled, linesOf, MOST_LINES, Palette, rowsOf } from "./lines";
import { keyOfMarks, phaseMarks, stepMarks } from "./marks";
import { choose, chosen } from "./place";
import { Unavailable, type ChartWish, type Source } from "./source";
import { known } from "./statistics";
import type { Stage, StepMark, TimePlot } from "./time_plot";
import { TOPICS, type Topic } from "./topics";

/** It keeps the chart of a large job near a megabyte. */
const MOST_NUMBERS = 180_000;

/** A saved page is not zoomed further than this many of its points. */
const FEWEST_POINTS = 8;

const HINT = matchMedia("(hover: none)").matches
  ? "Tap a plot to read it, and + to zoom in there."
  : "Drag across a plot to zoom. In a plot, ← → move the cursor, + − zoom, and 0 shows all.";

interface Panel {
  topic: Topic;
  root: HTMLElement;
  lines: LinePlot;
  heat: HeatMap;
}

function whyNoPlots({ job }: Report): string {
  if (job.start_time === null) return job.end_time ? "There is nothing to plot." : "Plots begin when the job starts.";
  if (job.state === "RUNNING") return "No sample has arrived yet. If none comes, the notes say why.";
  return "This job was not recorded, so there are no plots. Next time, start it with: jobperf submit";
}

/** The site's history can be plotted though nobody sampled the job. */
function firstPlottedTime(report: Report): string | null {
  return report.used.measured_since ?? report.recording?.first_time ?? null;
}

function chosenRange(): Range | null {
  const [start = NaN, end = NaN] = chosen("zoom").split("-").map(Number);
  return end > start ? { start, end } : null;
}

/** The section of plots over time, with its zoom and its choice of node. */
export class Plots implements Stage {
  steps: StepMark[] = [];
  phases: StepMark[] = [];
  private readonly span = element("span", { id: "span", class: "quiet" });
  private readonly cursor = element("p", { id: "cursor", class: "quiet" });
  private readonly key = element("ul", { id: "key", class: "legend" });
  private readonly limit = element("p", { id: "detail", class: "quiet", role: "status" });
  private readonly empty = element("p", { class: "card quiet", hidden: "" });
  private readonly nodeChoice = element("select", { "aria-label": "Node" });
  private readonly tools = element(
    "div",
    { class: "tools" },
    this.nodeChoice,
    button("←", "Earlier", () => this.move(-0.5, 1)),
    button("→", "Later", () => this.move(0.5, 1)),
    button("+", "Zoom in", () => this.move(0, 0.5)),
    button("−", "Zoom out", () => this.move(0, 2)),
    button("Whole", "Show the whole job", () => this.zoom(null)),
  );
  private readonly panels = TOPICS.map((topic) => this.panelOf(topic));
  readonly root = element(
    "section",
    { id: "plots", "aria-label": "Over time", hidden: "" },
    element("div", { class: "toolbar" }, element("h2", {}, "Over time"), this.span, this.tools),
    this.cursor,
    this.key,
    this.limit,
    this.empty,
    element("div", { class: "panels" }, ...this.panels.map((panel) => panel.root)),
  );

  private report: Report | null = null;
  private chart: Chart | null = null;
  private whole: Range = { start: 0, end: 0 };
  private run: ChartWish["run"] = null;
  private range = chosenRange();
  private node = chosen("node");
  private readonly palette = new Palette();
  private tappedTime: Figure = null;
  private cursorTime: Figure = null;
  private requests = 0;
  private hasFailed = false;
  private nextUpdateTime = 0;

  constructor(private readonly source: Source) {
    this.nodeChoice.addEventListener("change", () => this.chooseNode(this.nodeChoice.value));
    this.root.addEventListener("keydown", (event) => this.pressed(event));
  }

  /** Returns whether the plots are up to date. The job pays for each chart, so dear ones are asked for seldom. */
  async update(report: Report, run: ChartWish["run"], isFinal: boolean): Promise<boolean> {
    this.report = report;
    this.run = run;
    this.steps = stepMarks(report);
    this.phases = phaseMarks(report);
    this.offerNodes([...new Set(nodesOf(report).map((node) => node.name))]);
    const isSettled = !this.hasFailed && this.chart !== null && this.range !== null && this.range.end < this.whole.end;
    // After a reload into a zoom, no chart has told how long the job is.
    if (this.range && !this.chart) {
      const end = secondsOf(report.job.end_time ?? report.time) ?? 0;
      this.whole = { start: secondsOf(firstPlottedTime(report)) ?? end, end };
    }
    this.whole.end = Math.max(this.whole.end, isFinal ? 0 : (secondsOf(report.time) ?? 0));
    if (isSettled && !isFinal) return true;
    if (!isFinal && performance.now() < this.nextUpdateTime) return false;
    const startTime = performance.now();
    await this.load();
    const step = this.chart ? ((this.chart.end - this.chart.start) / this.chart.points) * 1000 : 0;
    this.nextUpdateTime = startTime + Math.min(60_000, Math.max(step / 4, 10 * (performance.now() - startTime)));
    return true;
  }

  /** Forgets the zoom and the node, which were another run's. */
  showAnother(): void {
    this.range = this.chart = null;
    this.node = "";
    this.nextUpdateTime = 0;
    choose({ zoom: "", node: "" });
  }

  tap(time: number): void {
    this.tappedTime = time;
    this.point(time, null);
  }

  zoom(range: Range | null): void {
    const whole = this.whole;
    const step = this.source.finestStep(this.run);
    const wished = range ? range.end - range.start : Infinity;
    const length = Math.max(wished, 1, step * FEWEST_POINTS);
    const hasTheSamples = this.report?.recording
      ? ` 'jobperf -load -http ${this.report.job.id}' has every sample.`
      : "";
    fill(
      this.limit,
      wished < step * FEWEST_POINTS && `This page has no finer detail than ${duration(step)}.${hasTheSamples}`,
    );
    const start = Math.max(whole.start, Math.min(range ? range.start - (length - wished) / 2 : 0, whole.end - length));
    this.range = length < whole.end - whole.start ? { start, end: start + length } : null;
    choose({ zoom: this.range ? `${start.toFixed(3)}-${this.range.end.toFixed(3)}` : "" });
    if (!this.range) this.tappedTime = null;
    this.reload();
  }

  point(time: Figure, from: TimePlot | null): void {
    this.cursorTime = time;
    for (const plot of this.panels.flatMap(({ lines, heat }) => [lines.plot, heat.plot])) {
      if (plot !== from) plot.pointAt(time);
    }
    if (time === null) return fill(this.cursor, HINT);
    const isAt = ({ start, end }: Range): boolean => start <= time && time <= end;
    const steps = this.steps.filter(isAt).slice(0, 6);
    const elapsed = time - (secondsOf(this.report?.job.start_time ?? null) ?? time);
    fill(
      this.cursor,
      [
        moment(time),
        `${duration(Math.max(0, elapsed))} into the job`,
        ...this.phases.filter(isAt).map(({ label }) => label),
        ...steps.map(({ label }) => `step ${label}`),
      ].join(" · "),
    );
  }

  draw(): void {
    const { chart, report } = this;
    if (!chart || !report) return;
    const isEmpty = chart.traces.length === 0;
    this.root.hidden = false;
    this.empty.hidden = !isEmpty;
    this.tools.hidden = this.cursor.hidden = this.key.hidden = firstPlottedTime(report) === null;
    fill(this.key, ...keyOfMarks(this.steps, this.phases));
    fill(
      this.empty,
      firstPlottedTime(report) && (this.range || this.node) ? "There are no samples here." : whyNoPlots(report),
    );
    fill(
      this.span,
      firstPlottedTime(report) &&
        `${moment(chart.start)} to ${moment(chart.end)} (${duration(chart.end - chart.start)})`,
    );
    const allRows = labelled(chart.traces, report);
    const drawn = this.panels.map((panel) => ({ panel, lines: linesOf(allRows, panel.topic, this.palette) }));
    const focused = this.root.querySelector<HTMLElement>(".canvas:focus");
    // A plot stays through a gap, or the keys would have nothing to act on.
    for (const { panel, lines } of drawn) panel.root.hidden = lines.length === 0 && (panel.root.hidden || !this.range);
    for (const { panel, lines } of drawn.filter(({ panel }) => !panel.root.hidden)) {
      const rows = rowsOf(allRows, panel.topic.metric);
      panel.lines.show(chart, lines, this.limitsOf(panel.topic, report));
      panel.heat.root.hidden = !panel.topic.hasHeatMap || rows.length <= MOST_LINES;
      if (!panel.heat.root.hidden) panel.heat.show(chart, rows);
    }
    if (focused?.closest("[hidden]"))
      this.root.querySelector<HTMLElement>("figure:not([hidden]) .canvas")?.focus({ preventScroll: true });
    if (this.tappedTime !== null) this.point(this.tappedTime, null);
    else if (!this.root.querySelector(".canvas:hover")) this.point(focused && this.cursorTime, null);
  }

  private panelOf(topic: Topic): Panel {
    const lines = new LinePlot(this, topic);
    const heat = new HeatMap(this, topic, (node) => {
      this.nodeChoice.focus({ preventScroll: true });
      this.chooseNode(node);
    });
    const root = element(
      "figure",
      { id: topic.id, class: "card", hidden: "" },
      element("h3", {}, topic.title),
      lines.plot.root,
      lines.legend,
      heat.root,
    );
    if (topic.remark) root.append(element("p", { class: "quiet" }, topic.remark));
    return { topic, root, lines, heat };
  }

  private chooseNode(node: string): void {
    this.nodeChoice.value = this.node = node;
    choose({ node });
    this.reload();
  }

  private offerNodes(names: string[]): void {
    if (!names.includes(this.node)) this.node = "";
    this.nodeChoice.hidden = names.length < 2;
    fill(this.nodeChoice, new Option(`All ${names.length} nodes`, ""), ...names.map((name) => new Option(name, name)));
    if (this.nodeChoice.value !== this.node) this.nodeChoice.value = this.node;
  }

  private shownNodes(report: Report): Report["nodes"] {
    return nodesOf(report).filter((node) => !this.node || node.name === this.node);
  }

  private limitsOf({ limit }: Topic, report: Report): number[] {
    const limits = known(this.shownNodes(report).flatMap((node) => limit?.of(node) ?? []));
    return [...new Set(limits)].sort((a, b) => b - a).slice(0, 3);
  }

  private wish(report: Report): ChartWish {
    const traces = this.shownNodes(report).reduce((sum, node) => sum + 5 + 3 * node.gpus.length, 0);
    const points = Math.round(Math.max(60, Math.min(500, innerWidth / 2, MOST_NUMBERS / (2 * traces))));
    return { range: this.range, points, node: this.node, run: this.run, withLows: traces * 3 * points <= MOST_NUMBERS };
  }

  private async load(): Promise<void> {
    if (!this.report) return;
    const request = ++this.requests;
    const wish = this.wish(this.report);
    try {
      const chart = await this.source.chart(wish);
      if (request !== this.requests) return;
      this.chart = chart;
      this.hasFailed = false;
      if (!wish.range) this.whole = { start: chart.start, end: chart.end };
      this.draw();
    } catch (error) {
      if (request !== this.requests) return;
      this.hasFailed = true;
      this.root.hidden = this.empty.hidden = false;
      fill(
        this.empty,
        error instanceof Unavailable ? error.message : "The server does not answer, so the plots stay as they were.",
      );
      if (!(error instanceof Unavailable)) throw error;
    }
  }

  private reload(): void {
    this.load().catch(() => undefined); // it has said so on the page
  }

  /** By that share of what is shown, and to that many times its length; around the cursor if there is one. */
  private move(shift: number, stretch: number): void {
    const { start, end } = this.range ?? this.whole;
    const pointed = this.tappedTime ?? this.cursorTime ?? NaN;
    const pivot = pointed >= start && pointed <= end ? pointed : (start + end) / 2;
    const from = pivot - (pivot - start) * stretch + (end - start) * shift;
    this.zoom({ start: from, end: from + (end - start) * stretch });
  }

  private moveCursor(direction: number): void {
    if (!this.chart) return;
    this.tappedTime = null;
    const { start, end } = this.range ?? this.chart;
    const time = (this.cursorTime ?? (direction > 0 ? start : end)) + ((end - start) / 50) * direction;
    if (this.range && (time < start || time > end)) this.move(direction / 2, 1);
    this.point(Math.max(start, Math.min(end, time)), null);
  }

  private pressed(event: KeyboardEvent): void {
    const actions: Record<string, () => void> = {
      ArrowLeft: () => this.moveCursor(-1),
      ArrowRight: () => this.moveCursor(1),
      "+": () => this.move(0, 0.5),
      "=": () => this.move(0, 0.5),
      "-": () => this.move(0, 2),
      "0": () => this.zoom(null),
      Escape: () => this.point(null, null),
    };
    const action = actions[event.key];
    if (!action || event.target === this.nodeChoice || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
