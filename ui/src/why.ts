import type { Rank, Report, Status, TimeSplit } from "./api";
import { button, element, fill, type Child } from "./dom";
import { duration, moment, orDash, percent, secondsOf } from "./format";
import type { Source } from "./source";
import { Table } from "./table";

const DOINGS: [keyof TimeSplit, string, number][] = [
  ["compute_percent", "Computing", 2],
  ["mpi_percent", "In MPI", 1],
  ["thread_wait_percent", "Waiting for threads", 3],
  ["io_percent", "I/O", 0],
  ["cpu_wait_percent", "Waiting for a CPU", 5],
  ["idle_percent", "Idle", 7],
];

function splitBar(time: TimeSplit): HTMLElement {
  const shown = DOINGS.filter(([key]) => (time[key] ?? 0) > 0);
  const label = shown.map(([key, name]) => `${name} ${orDash(time[key], percent)}`).join(", ");
  const pieces = shown.map(([key, , colour]) => {
    const piece = element("span", { class: `line-${colour}` });
    piece.style.width = `${time[key] ?? 0}%`;
    return piece;
  });
  return element("div", { class: "split", role: "img", "aria-label": label, title: label }, ...pieces);
}

function answerOf(why: NonNullable<Report["why"]>): Child[] {
  const keys = DOINGS.filter(([key]) => why.time[key] !== null).map(([key, name, colour]) =>
    element(
      "li",
      {},
      element("span", { class: `key block line-${colour}` }),
      `${name} `,
      element("b", {}, orDash(why.time[key], percent)),
    ),
  );
  const causes = why.causes.map(({ title, message }) => element("li", {}, element("b", {}, `${title}. `), message));
  return [
    element(
      "p",
      { class: "quiet" },
      `A look of ${duration(why.seconds)}, until ${orDash(secondsOf(why.end_time), moment)}.`,
    ),
    splitBar(why.time),
    element("ul", { class: "legend" }, ...keys),
    causes.length > 0 ? element("ol", {}, ...causes) : element("p", {}, "No cause was found."),
    element("p", { class: "quiet" }, [...why.groups.map((group) => `${group}.`), ...why.notes].join(" ")),
  ];
}

/** Where the time goes, and the button that takes a look. */
export class WhyCard {
  private readonly start = button("Look now", "Look now, for 10 s", () => void this.look());
  private readonly progress = element("p", { role: "status", class: "quiet" });
  private readonly answer = element("div", { class: "answer" });
  private readonly ranks = new Table<Rank>(
    "Ranks and processes",
    [
      { title: "Rank", value: (rank) => rank.rank, format: String },
      { title: "Time", value: (rank) => rank.time.compute_percent, draw: (rank) => splitBar(rank.time) },
      { title: "In", value: (rank) => rank.call ?? "" },
      { title: "Node", value: (rank) => rank.node },
      { title: "Name", value: (rank) => rank.name },
    ],
    { isInsideACard: true },
  );
  readonly root = element(
    "section",
    { id: "why", class: "card", "aria-label": "Where the time goes", hidden: "" },
    element("div", { class: "toolbar" }, element("h2", {}, "Where the time goes"), this.start, this.progress),
    this.answer,
    this.ranks.root,
  );
  private state: Status["why"] = "off";
  private report: Report | null = null;
  private problem = "";

  constructor(private readonly source: Source) {}

  offer(state: Status["why"]): void {
    if (this.state === "looking" && state === "ready" && !this.hasAnswer())
      this.problem = "No node could be looked at; the notes may say why.";
    this.state = state;
    this.drawOffer();
  }

  show(report: Report): void {
    this.report = report;
    fill(this.answer, ...(report.why ? answerOf(report.why) : []));
    this.ranks.show(report.why?.ranks ?? []);
    this.drawOffer();
  }

  private hasAnswer(): boolean {
    return this.report !== null && [this.report, ...this.report.parts].some((run) => run.why !== null);
  }

  private drawOffer(): void {
    this.root.hidden = this.state === "off" && !this.report?.why;
    this.start.hidden = this.state === "off";
    // A disabled button would lose the focus.
    this.start.ariaDisabled = String(this.state === "looking");
    const idle = this.hasAnswer()
      ? "Choose a task above to see its answer."
      : "It takes 10 s, and does not stop the job.";
    fill(
      this.progress,
      this.state === "looking" ? "Looking at every node…" : this.problem || (this.report?.why ? "" : idle),
    );
  }

  private async look(): Promise<void> {
    if (this.state !== "ready") return;
    this.problem = "";
    try {
      await this.source.look();
      this.state = "looking";
    } catch (error) {
      this.problem = error instanceof Error && error.message ? error.message : "The look could not begin.";
    }
    this.drawOffer();
  }
}
