import type { Process, Report, Status } from "./api";
import { Connection, type Follower, type Loss } from "./connection";
import { element, type Child } from "./dom";
import { duration, moment, orDash, secondsOf, setZones, zoneSentence } from "./format";
import { Page } from "./page";
import { Server, type Source } from "./source";

function command(text: string): HTMLElement {
  return element("code", {}, text);
}

function typed(id: string): string {
  return id.includes("[") ? `'${id}'` : id;
}

function howItStands({ final, interval_seconds }: Status, { job, time }: Report, isExport: boolean): string {
  if (!final) return job.state === "RUNNING" ? `Live, with a sample every ${duration(interval_seconds)}.` : "Live.";
  const saved = isExport ? ` This page was saved on ${orDash(secondsOf(time), moment)}.` : "";
  if (job.end_time) return `The job has ended, on ${orDash(secondsOf(job.end_time), moment)}.${saved}`;
  if (job.state === "UNKNOWN") return `The recording has ended; how the job ended is not known.${saved}`;
  return `The job had not ended yet.${saved}`;
}

function howToSeeTheEnd({ job }: Report, isRecorded: boolean): Child[] {
  if (isRecorded) return [command(`jobperf -load -http ${typed(job.id)}`), " shows what happened."];
  if (job.engine === "local") return ["The report is in the terminal where the command ran."];
  return [command(`jobperf ${typed(job.id)}`), " shows what happened."];
}

/** Keeps a job's page current, to the job's end. */
export class JobFollower implements Follower {
  private readonly page: Page;
  private readonly connection: Connection;
  private report: Report | null = null;
  private isRecorded = false;
  private isAwaitingEnd = false;
  private hasEnded = false;

  /** `listedId` is empty unless the page was opened from the list. */
  constructor(
    private readonly source: Source,
    private readonly listedId: string,
  ) {
    this.page = new Page(source, listedId !== "");
    this.connection = new Connection(this);
  }

  status(): Promise<Status> {
    return this.source.status();
  }

  async load(status: Status): Promise<void> {
    const [report, processes] = await Promise.all([this.source.report(), this.source.processes()]);
    if (!this.hasEnded) this.show(report, processes, status);
  }

  current(status: Status): void {
    if (!this.report) return;
    this.isRecorded = status.recorded;
    const { job, time } = this.report;
    if (status.final && !this.source.isExport && !job.end_time && job.state !== "UNKNOWN") {
      const lastTime = secondsOf(time) ?? 0;
      this.page.keepUp(status);
      this.page.withdraw(lastTime);
      const ending = `The watch ended on ${moment(lastTime)}, before it could hear whether the job has ended. `;
      return this.page.frame.say(
        "trouble",
        ending,
        ...howToSeeTheEnd(this.report, this.isRecorded),
        " ",
        zoneSentence(),
      );
    }
    const words = howItStands(status, this.report, this.source.isExport);
    this.page.frame.say(
      status.final ? "over" : "live",
      words,
      " ",
      element("span", { class: "quiet" }, zoneSentence()),
    );
    this.page.keepUp(status);
    if (status.ends_with_job && !status.final && this.source instanceof Server) void this.awaitEnd(this.source);
  }

  lost(loss: Loss, heardTime: number | null): void {
    const { frame } = this.page;
    if (!this.report || heardTime === null) {
      if (loss.kind === "stuck") return frame.say("trouble", loss.sentence);
      if (loss.kind === "silent") return frame.say("trouble", "The server does not answer. Trying again.");
      return frame.say(
        "trouble",
        "This page is for the job's owner. The link lacks its secret, or is that of an earlier page on this port. On the cluster, ",
        command(this.listedId ? "jobperf url list" : "jobperf url JOB"),
        " prints today's link.",
      );
    }
    this.page.withdraw(heardTime);
    const why = {
      silent: `No answer since ${moment(heardTime)}: the job has ended, or the connection is lost. Trying again. `,
      refused: `No answer since ${moment(heardTime)}: this job's server has gone, and another has its port. `,
      stuck: `No news since ${moment(heardTime)}. ${loss.kind === "stuck" ? loss.sentence : ""} `,
    }[loss.kind];
    frame.say("trouble", why, ...howToSeeTheEnd(this.report, this.isRecorded), " ", zoneSentence());
  }

  private show(report: Report, processes: Process[], status: Status): void {
    this.report = report;
    this.page.show(report, processes, status);
  }

  /** The server ends with its job, too soon for a hidden tab or a slow line to ask. So a question stays open. */
  private async awaitEnd(server: Server): Promise<void> {
    if (this.isAwaitingEnd) return;
    this.isAwaitingEnd = true;
    try {
      for (;;) {
        const ending = await server.ending();
        if (!ending) continue;
        this.hasEnded = true;
        this.connection.end();
        setZones(ending.status.zones);
        this.show(ending.report, ending.processes, ending.status);
        return this.current(ending.status);
      }
    } catch {
      this.isAwaitingEnd = false; // the next answer asks again
      if (document.hidden) setTimeout(() => void this.awaitEnd(server), 10_000);
    }
  }
}
