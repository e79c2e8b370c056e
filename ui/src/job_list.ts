import type { JobRow, Jobs, Status, WorkloadRow } from "./api";
import { Connection, type Follower, type Loss } from "./connection";
import { button, element, fill, type Child } from "./dom";
import * as format from "./format";
import { Frame } from "./frame";
import { choose, chosen, linkTo } from "./place";
import type { Server } from "./source";
import { Table } from "./table";

const UNKNOWN = "NOT KNOWN";
const ROWS = { firstRows: 100, remembersOrder: true };

const STAGES: Record<string, (job: JobRow) => boolean> = {
  Pending: (job) => !job.ended && job.start_time === null,
  Running: (job) => !job.ended && job.start_time !== null,
  Ended: (job) => job.ended,
  Failed: (job) => job.level === "failed",
};

/** Tasks that have not started have no page of their own, so theirs is the array's. */
function linkOf({ job_id }: JobRow): Child {
  return element("a", { href: linkTo(job_id.replace(/_\[.*/, "")) }, job_id);
}

function activeThenNewest(jobs: JobRow[]): JobRow[] {
  const start = (job: JobRow): string => job.start_time ?? (job.ended ? "" : "9");
  return [...jobs]
    .reverse()
    .sort((a, b) => Number(a.ended) - Number(b.ended) || (start(a) === start(b) ? 0 : start(a) < start(b) ? 1 : -1));
}

/** The page of `jobperf list -http`. */
export class JobList implements Follower {
  private readonly search = element("input", {
    type: "search",
    id: "search",
    placeholder: "Name, id or state",
    "aria-label": "Filter",
  });
  private readonly stage = element(
    "select",
    { "aria-label": "State" },
    new Option("All states", ""),
    ...Object.keys(STAGES).map((name) => new Option(name)),
  );
  private readonly grouping = element("input", { type: "checkbox", id: "grouped" });
  private readonly count = element("p", { id: "count", class: "quiet", role: "status" });
  private readonly problems = element("p", { class: "card" });
  private readonly filters = element(
    "div",
    { class: "toolbar filters", hidden: "" },
    this.search,
    this.stage,
    element("label", {}, this.grouping, " Group by workload"),
    this.count,
  );
  private readonly jobs = new Table<JobRow>(
    "Jobs",
    [
      { title: "Job", value: (job) => job.job_id, draw: linkOf },
      { title: "Name", value: (job) => job.name },
      { title: "User", value: (job) => (this.hasSeveralUsers ? job.user : "") },
      {
        title: "State",
        value: (job) => job.state,
        draw: (job) => element("span", { class: `toned tone-${job.level}` }, job.state),
      },
      { title: "Started", value: (job) => format.secondsOf(job.start_time), format: format.moment },
      { title: "Time", value: (job) => job.walltime_seconds, format: format.duration },
      { title: "Cores", value: (job) => job.cores, format: format.plain },
      { title: "CPU use", value: (job) => job.cpu_percent, format: format.percent },
      { title: "Memory", value: (job) => job.memory_bytes, format: format.bytes },
      { title: "Memory use", value: (job) => job.memory_percent, format: format.percent },
      { title: "GPU use", value: (job) => job.gpu_percent, format: format.percent },
      { title: "Unused core-h", value: (job) => job.unused_core_hours, format: format.plain },
      {
        title: "Seen",
        value: (job) => (job.coverage_percent === 100 ? null : job.coverage_percent),
        format: format.percent,
      },
      { title: "Verdict", value: (job) => job.verdict, draw: (job) => element("div", { class: "prose" }, job.verdict) },
    ],
    { ...ROWS, key: (job) => `${job.job_id} ${job.start_time}` },
  );
  private readonly workloads = new Table<WorkloadRow>(
    "Workloads",
    [
      { title: "Workload", value: (row) => row.workload, draw: (row) => this.opener(row) },
      { title: "User", value: (row) => (this.hasSeveralUsers ? row.user : "") },
      { title: "Runs", value: (row) => row.runs, format: String },
      { title: "Failed", value: (row) => row.failed, format: String },
      { title: "Measured", value: (row) => row.measured, format: String },
      { title: "Memory asked", value: (row) => row.memory_requested_highest_bytes, format: format.bytes },
      { title: "Median peak", value: (row) => row.memory_peak_median_bytes, format: format.bytes },
      { title: "Highest peak", value: (row) => row.memory_peak_highest_bytes, format: format.bytes },
      { title: "Longest", value: (row) => row.walltime_highest_seconds, format: format.duration },
      { title: "Unused GiB-h", value: (row) => row.unused_gib_hours, format: format.plain },
      { title: "Unused core-h", value: (row) => row.unused_core_hours, format: format.plain },
    ],
    { ...ROWS, key: workloadKey },
  );
  private readonly frame = new Frame(
    () => this.draw(),
    this.problems,
    this.filters,
    this.jobs.root,
    this.workloads.root,
  );
  private data: Jobs | null = null;
  private hasSeveralUsers = false;
  private isWithdrawn = false;
  private listedTime = 0;

  constructor(private readonly server: Server) {
    this.search.value = chosen("search");
    this.stage.value = chosen("state");
    this.grouping.checked = chosen("grouped") !== "";
    this.filters.addEventListener("input", () => {
      choose({ search: this.search.value, state: this.stage.value, grouped: this.grouping.checked ? "1" : "" });
      if (this.grouping.checked) choose({ workload: "" });
      this.draw();
    });
    new Connection(this);
  }

  status(): Promise<Status> {
    return this.server.status();
  }

  async load({ age_seconds }: Status): Promise<void> {
    this.listedTime = Date.now() / 1000 - age_seconds;
    const data = await this.server.jobs();
    this.data = { ...data, jobs: activeThenNewest(data.jobs) };
    this.hasSeveralUsers = data.jobs.some((job) => job.user !== data.jobs[0]?.user);
    this.isWithdrawn = false;
    document.title = "Your jobs · jobperf";
    fill(this.frame.title, element("h1", {}, "Your jobs"));
    fill(this.problems, ...data.problems.map((problem) => `${problem} `));
    this.draw();
  }

  current({ interval_seconds, problem, zones }: Status): void {
    const words = `As of ${format.clock(this.listedTime)}, and renewed every ${format.duration(interval_seconds)}. ${problem}`;
    this.frame.say(
      problem ? "trouble" : "live",
      words,
      " ",
      zones.length > 0 && element("span", { class: "quiet" }, format.zoneSentence()),
    );
  }

  lost(loss: Loss, heardTime: number | null): void {
    this.isWithdrawn = true;
    this.draw();
    const since = heardTime === null ? "" : `No news since ${format.moment(heardTime)}. `;
    const code = (text: string): Child => element("code", {}, text);
    if (loss.kind === "stuck") return this.frame.say("trouble", since, loss.sentence);
    if (loss.kind === "silent")
      return this.frame.say(
        "trouble",
        since,
        "The server does not answer. Trying again. On the cluster, ",
        code("jobperf list"),
        " shows your jobs.",
      );
    this.frame.say(
      "trouble",
      since,
      "This page is for the jobs' owner. The link lacks its secret, or is that of an earlier page on this port. On the cluster, ",
      code("jobperf url list"),
      " prints today's link.",
    );
  }

  private opener(row: WorkloadRow): Child {
    const name = row.workload || "(none)";
    return button(name, `${name}: show its jobs`, () => {
      this.grouping.checked = false;
      choose({ grouped: "", workload: workloadKey(row) });
      this.draw();
      this.grouping.focus();
    });
  }

  private draw(): void {
    if (!this.data) return;
    const { jobs, workloads } = this.data;
    const words = this.search.value.toLowerCase().split(" ");
    const isAtStage = STAGES[this.stage.value] ?? (() => true);
    const workload = workloads.find((row) => workloadKey(row) === chosen("workload"));
    const matching = jobs
      .filter((job) => isAtStage(job) && (!workload || job.workload_id === workload.id))
      .map((job): JobRow =>
        this.isWithdrawn && !job.ended ? { ...job, state: UNKNOWN, level: "unknown", verdict: "" } : job,
      )
      .filter((job) => words.every((word) => `${job.job_id} ${job.name} ${job.state}`.toLowerCase().includes(word)));
    const ids = new Set(matching.map((job) => job.workload_id));
    const isGrouped = this.grouping.checked;
    const none =
      jobs.length > 0
        ? "No job matches."
        : "There is no job in this period. 'jobperf list -http --since 30d' looks further back.";
    const partly = matching.length < jobs.length ? "The figures are of all of each workload's jobs. " : "";
    this.filters.hidden = false;
    this.jobs.show(isGrouped ? [] : matching, !isGrouped && matching.length === 0 ? none : "");
    this.workloads.show(
      isGrouped ? workloads.filter((row) => ids.has(row.id)) : [],
      !isGrouped ? "" : matching.length === 0 ? none : `${partly}'jobperf advise --since 7d' gives a request for each.`,
    );
    const showAll = (): void => {
      choose({ workload: "" });
      this.draw();
      this.search.focus();
    };
    fill(
      this.count,
      `${matching.length < jobs.length ? `${matching.length} of ` : ""}${jobs.length} ${jobs.length === 1 ? "job" : "jobs"} `,
      workload !== undefined && button(`${workload.workload} ×`, `${workload.workload} ×: show all workloads`, showAll),
    );
  }
}

function workloadKey({ workload, kind, user }: WorkloadRow): string {
  return `${user}/${kind}/${workload}`;
}
