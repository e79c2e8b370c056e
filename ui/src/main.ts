import "uplot/dist/uPlot.min.css";
import "./style.css";

import type { Report, Status } from "./api";
import { element } from "./dom";
import { duration, moment, orDash, secondsOf } from "./format";
import { Page } from "./page";
import { findSource, Refused } from "./source";

const POLL_MILLISECONDS = 1000;

const source = findSource();
const page = new Page(source);
let report: Report | null = null;
let shownVersion = 0;
let plottedVersion = 0;
let heardTime = Date.now() / 1000;

function command(text: string): HTMLElement {
  return element("code", {}, text);
}

function describe({ final, interval_seconds }: Status, { job, time }: Report): void {
  if (!final)
    return page.say(
      "live",
      job.state === "RUNNING" ? `Live, with a sample every ${duration(interval_seconds)}.` : "Live.",
    );
  const saved = source.isExport ? ` This page was saved on ${orDash(secondsOf(time), moment)}.` : "";
  if (job.end_time)
    return page.say("over", `The job has ended, on ${orDash(secondsOf(job.end_time), moment)}.${saved}`);
  page.say(
    "over",
    job.state === "UNKNOWN"
      ? "The recording has ended; how the job ended is not known."
      : source.isExport
        ? "The job had not ended yet."
        : "The job had not ended when the watch did.",
    saved,
  );
}

function complain(error: unknown): void {
  const id = report?.job.id ?? "JOB";
  if (error instanceof Refused) {
    page.say(
      "trouble",
      "This page is for the job's owner, and the link lacks the right secret. On the cluster, ",
      command(`jobperf url ${id}`),
      " prints the whole link.",
    );
  } else if (report) {
    // A server in a batch script is killed with its job, without time for a last word.
    page.say(
      "trouble",
      `No answer since ${moment(heardTime)}: the job has ended, or the connection is lost. Trying again. If the job was recorded, `,
      command(`jobperf -load -http ${id}`),
      " shows all of it.",
    );
  } else {
    page.say("trouble", "The server does not answer. Trying again.");
  }
}

/** Returns whether there is more to come. */
async function refresh(): Promise<boolean> {
  const status = await source.status();
  if (!report || status.version !== shownVersion) {
    const [fresh, processes] = await Promise.all([source.report(), source.processes()]);
    report = fresh;
    page.show(report, processes);
    shownVersion = status.version;
  }
  describe(status, report);
  heardTime = Date.now() / 1000;
  if (status.version !== plottedVersion && (await page.plots.update(report, status.final)))
    plottedVersion = status.version;
  return !status.final;
}

async function follow(): Promise<void> {
  for (let failures = 0; ;) {
    try {
      // A hidden tab costs the job nothing.
      if ((!document.hidden || !report) && !(await refresh())) return;
      failures = 0;
    } catch (error) {
      if (++failures > 1 || !report) complain(error);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS * Math.min(1 + failures / 2, 5)));
  }
}

void follow();
