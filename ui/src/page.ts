import { withdrawn, type Process, type Report, type Status } from "./api";
import { element, fill } from "./dom";
import { moment, orDash, secondsOf } from "./format";
import { Frame } from "./frame";
import { meters } from "./meters";
import { linkTo } from "./place";
import { Plots } from "./plots";
import { RunChoice } from "./run_choice";
import type { Source } from "./source";
import { Tables } from "./tables";
import { verdict } from "./verdict";
import { WhyCard } from "./why";

function factsOf({ job, used }: Report): string {
  const coverage = used.coverage_percent;
  const facts = [
    job.user,
    job.cluster,
    job.partition,
    job.attempt > 1 && `attempt ${job.attempt}`,
    job.engine !== "local" && job.node_list,
    job.start_time && `started ${orDash(secondsOf(job.start_time), moment)}`,
    coverage !== null && (coverage < 100 ? `${Math.floor(coverage)} % of the run was seen` : "all of the run was seen"),
  ];
  return facts.filter(Boolean).join(" · ");
}

/** A job, or one of its tasks or attempts. */
export class Page {
  readonly frame: Frame;
  private readonly plots: Plots;
  private readonly why: WhyCard;
  private readonly runs = new RunChoice(() => {
    this.plots.showAnother();
    this.draw();
    this.updatePlots();
  });
  private readonly verdict = element("section", { id: "verdict", "aria-label": "Health" });
  private readonly meters = element("section", { id: "meters", "aria-label": "Used against requested" });
  private readonly notes = element("section", { id: "notes", class: "card", hidden: "" });
  private readonly tables = new Tables((run) => this.runs.choose(run));
  private shown: { report: Report; processes: Process[]; status: Status } | null = null;
  private withdrawnTime: number | null = null;
  private arePlotsCurrent = false;
  private isPlotting = false;

  constructor(
    source: Source,
    private readonly isListed: boolean,
  ) {
    this.plots = new Plots(source);
    this.why = new WhyCard(source);
    const cards = [this.verdict, this.meters, this.plots.root, this.why.root, this.notes, ...this.tables.roots];
    this.frame = new Frame(() => this.plots.draw(), this.runs.root, ...cards);
  }

  show(report: Report, processes: Process[], status: Status): void {
    this.shown = { report, processes, status };
    this.withdrawnTime = null;
    this.arePlotsCurrent = false;
    this.draw();
  }

  /** For every answer of the server's, with or without a new report. */
  keepUp(status: Status): void {
    if (!this.shown) return;
    this.shown.status = status;
    this.why.offer(status.why);
    if (!this.arePlotsCurrent && (!this.isPlotting || status.final)) this.updatePlots();
  }

  /** Takes back all that was true only for the moment. */
  withdraw(heardTime: number): void {
    this.withdrawnTime = heardTime;
    this.why.offer("off");
    this.draw();
  }

  private updatePlots(): void {
    if (!this.shown) return;
    const { report, status } = this.shown;
    const run = this.runs.within(report);
    this.isPlotting = true;
    this.plots
      .update(run, run === report ? null : run.job, status.final)
      .then((isCurrent) => (this.arePlotsCurrent = isCurrent && report === this.shown?.report))
      .catch(() => undefined) // it has said so on the page
      .finally(() => (this.isPlotting = false));
  }

  private draw(): void {
    if (!this.shown) return;
    const whole = this.shown.report;
    const time = this.withdrawnTime;
    this.runs.offer(whole);
    const run = this.runs.within(whole);
    const report = time === null ? run : withdrawn(run, `These figures are as of ${moment(time)}.`);
    const { job, notes } = report;
    document.title = `${job.id} ${job.name} · jobperf`;
    fill(
      this.frame.title,
      this.isListed && element("nav", {}, element("a", { href: linkTo() }, "← All jobs")),
      element("h1", {}, job.name, " ", element("span", { class: "quiet" }, job.id)),
      element("span", { id: "state", class: `state tone-${report.tones.state}` }, job.state),
      element("p", { class: "quiet" }, factsOf(report)),
    );
    fill(this.verdict, verdict(report));
    fill(this.meters, ...meters(report));
    this.why.show(report);
    this.notes.hidden = notes.length === 0;
    fill(this.notes, element("h2", {}, "Notes"), element("ul", {}, ...notes.map((note) => element("li", {}, note))));
    const isLast = run === whole || whole.parts.includes(run);
    const processes = this.shown.processes.filter(({ job_id }) => run === whole || job_id === job.id);
    this.tables.show(report, time === null && isLast ? processes : null);
  }
}
