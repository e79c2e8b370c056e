import { nodesOf, type Report } from "./api";
import { element, type Child } from "./dom";
import { sentence } from "./format";

type Tone = "good" | "caution" | "bad" | "neutral";

const BAD_ENDINGS: Record<string, string> = {
  FAILED: "The job failed",
  TIMEOUT: "The job ran out of time",
  OUT_OF_MEMORY: "The job ran out of memory",
  NODE_FAIL: "A node failed under the job",
  BOOT_FAIL: "A node failed to start",
  DEADLINE: "The job missed its deadline",
};

export function stateTone(state: string): Tone {
  if (state in BAD_ENDINGS) return "bad";
  return state === "RUNNING" || state === "COMPLETED" ? "good" : "neutral";
}

/** A tone, a headline, and what to say if no finding does. */
function judge(report: Report): [Tone, string, string] {
  const { job, used, findings, absent } = report;
  const isRunning = job.state === "RUNNING";
  const ending = BAD_ENDINGS[job.state];
  if (job.start_time === null) {
    const reason = job.reason ? `The scheduler's reason: ${job.reason}.` : "";
    return ["neutral", job.end_time ? "The job never ran" : "Waiting to start", reason];
  }
  if (ending && job.kind === "single")
    return ["bad", ending, job.exit_code ? `Its exit code was ${job.exit_code}.` : ""];
  const failed = report.parts.filter((part) => part.job.state in BAD_ENDINGS).length;
  if (failed > 0) return ["bad", `${failed} of its ${job.count} parts failed`, "The table of parts says which."];
  if (findings.some((finding) => finding.severity === "warning")) return ["bad", "Needs attention", ""];
  if (used.cores_mean === null && used.memory_peak_bytes === null) {
    return ["neutral", "Nothing is measured", sentence(absent["used.cores_mean"] ?? "see the notes")];
  }
  if (used.incomplete) {
    const silent = nodesOf(report).filter((node) => node.status !== "ok").length;
    return [
      "caution",
      silent ? `No figures from ${silent} of its nodes` : "Figures are missing",
      "See the notes below.",
    ];
  }
  if (isRunning && job.kind !== "array" && (report.efficiency.walltime_percent ?? 0) > 90) {
    return ["caution", "Close to its time limit", "It will be stopped there."];
  }
  if (report.requested.gpus && used.gpu_utilization_mean_percent === null) {
    return [
      "neutral",
      "Its GPU use is not known",
      sentence(absent["used.gpu_utilization_mean_percent"] ?? "see the notes"),
    ];
  }
  if (findings.length > 0) return ["caution", "There is room to improve", ""];
  if (job.engine === "local")
    return ["good", "No trouble seen", "A command outside a scheduler has no request to improve."];
  if (!report.judged) {
    return [
      "neutral",
      isRunning ? "No trouble so far" : "Too short to judge",
      "The request is judged only after some minutes of work.",
    ];
  }
  const hasGoneWell = isRunning || job.state === "COMPLETED";
  return ["good", hasGoneWell ? "Healthy" : "Healthy for as long as it was seen", "jobperf sees nothing to change."];
}

function suggestion({ suggested, findings }: Report): Child[] {
  if (!suggested?.directives.length || findings.length === 0) return [];
  return [
    element("h3", {}, "Suggested request"),
    element("pre", { tabindex: "0" }, suggested.directives.join("\n")),
    element("p", { class: "quiet" }, suggested.remarks.join(" ")),
  ];
}

export function verdict(report: Report): Child {
  const [tone, headline, otherwise] = judge(report);
  const items = report.findings.map(({ severity, message }) => element("li", { class: severity }, message));
  return element(
    "div",
    { class: `card verdict ${tone}` },
    element("h2", {}, headline),
    items.length > 0 ? element("ul", {}, ...items) : otherwise !== "" && element("p", {}, otherwise),
    ...suggestion(report),
  );
}
