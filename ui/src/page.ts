import type { Process, Report } from "./api";
import { button, element, fill, type Child } from "./dom";
import { moment, orDash, secondsOf } from "./format";
import { meters } from "./meters";
import { Plots } from "./plots";
import type { Source } from "./source";
import { Tables } from "./tables";
import { verdict } from "./verdict";

export class Page {
  readonly plots: Plots;
  private readonly title = element("div", { class: "title" }, element("h1", {}, "jobperf"));
  private readonly connection = element("p", { id: "connection", role: "status" }, "Loading…");
  private readonly verdict = element("section", { id: "verdict", "aria-label": "Health" });
  private readonly meters = element("section", { id: "meters", "aria-label": "Used against requested" });
  private readonly notes = element("section", { id: "notes", class: "card", hidden: "" });
  private readonly tables = new Tables();

  constructor(source: Source) {
    this.plots = new Plots(source);
    const system = matchMedia("(prefers-color-scheme: dark)");
    const setDark = (isDark: boolean): void => {
      document.documentElement.classList.toggle("dark", isDark);
      this.plots.draw();
    };
    setDark(system.matches);
    system.addEventListener("change", () => setDark(system.matches));
    const themes = button("◐", "Switch between light and dark", () =>
      setDark(!document.documentElement.classList.contains("dark")),
    );
    document.body.append(
      element("header", {}, this.title, themes),
      element(
        "main",
        {},
        this.connection,
        this.verdict,
        this.meters,
        this.plots.root,
        this.notes,
        ...this.tables.roots,
      ),
    );
  }

  say(kind: "live" | "over" | "trouble", ...words: Child[]): void {
    this.connection.className = kind;
    fill(this.connection, ...words);
  }

  show(report: Report, processes: Process[]): void {
    const { job, notes } = report;
    const facts = [
      job.user,
      job.cluster,
      job.partition,
      job.attempt > 1 && `attempt ${job.attempt}`,
      job.engine !== "local" && job.node_list,
      job.start_time && `started ${orDash(secondsOf(job.start_time), moment)}`,
    ];
    document.title = `${job.id} ${job.name} · jobperf`;
    fill(
      this.title,
      element("h1", {}, job.name, " ", element("span", { class: "quiet" }, job.id)),
      element("span", { id: "state", class: `state tone-${report.tones.state}` }, job.state),
      element("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    );
    fill(this.verdict, verdict(report));
    fill(this.meters, ...meters(report));
    this.notes.hidden = notes.length === 0;
    fill(this.notes, element("h2", {}, "Notes"), element("ul", {}, ...notes.map((note) => element("li", {}, note))));
    this.tables.show(report, processes);
  }
}
