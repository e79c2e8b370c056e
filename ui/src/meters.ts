import { nodesOf, type Figure, type Level, type Report, type Total } from "./api";
import { element, type Child } from "./dom";
import * as format from "./format";

interface Meter {
  label: string;
  used: Figure;
  show: format.Format;
  of: string;
  percent: Figure;
  tone: Level;
  total?: Total | undefined;
  whyAbsent: string | undefined;
  remark?: string;
}

function bar({ label, percent, tone }: Meter): Child {
  if (percent === null) return null;
  const filled = element("span", { class: `tone-${tone}` });
  filled.style.width = `${Math.min(100, percent)}%`;
  const value = Math.min(100, percent).toFixed(0);
  return element("div", { class: "bar", role: "meter", "aria-label": label, "aria-valuenow": value }, filled);
}

function card(meter: Meter): Child {
  const { label, used, show, of, percent, total, whyAbsent, remark } = meter;
  const coverage = total?.coverage_percent ?? 100;
  const seen = coverage < 100 ? `seen for ${coverage < 1 ? "under 1" : Math.floor(coverage)} % of the run` : "";
  const details =
    used === null ? [whyAbsent] : [percent !== null && of ? `${format.percent(percent)} of ${of}` : "", remark, seen];
  return element(
    "div",
    { class: "card meter" },
    element("h2", {}, label),
    element("strong", {}, format.orDash(used, show)),
    bar(meter),
    element("p", { class: "quiet" }, details.filter(Boolean).join(" · ")),
  );
}

function memoryRemark({ used }: Report): string {
  if (used.memory_source === "accounting") return "from accounting";
  if (used.memory_peak_lower_bytes === null || !used.memory_peak_is_estimate) return "";
  const lower = format.bytes(used.memory_peak_lower_bytes);
  const upper = used.memory_peak_upper_bytes;
  return upper === null ? `at least ${lower}` : `between ${lower} and ${format.bytes(upper)}`;
}

/** One node's limit kills the job, however empty the others are. */
function fullestNode(report: Report): Meter[] {
  const nodes = nodesOf(report).flatMap(({ name, memory_peak_bytes: peak, memory_limit_bytes: limit }) =>
    peak !== null && limit ? [{ name, peak, limit }] : [],
  );
  const fullest = nodes.sort((one, other) => other.peak / other.limit - one.peak / one.limit)[0];
  if (!fullest || nodesOf(report).length < 2 || report.job.kind === "array") return [];
  const { name, peak, limit } = fullest;
  return [
    {
      label: "Fullest node",
      used: peak,
      show: format.bytes,
      of: `${format.bytes(limit)} on ${name}`,
      percent: (100 * peak) / limit,
      tone: report.tones.memory,
      whyAbsent: undefined,
    },
  ];
}

export function meters(report: Report): Child[] {
  const { job, used, requested, efficiency, tones, totals, absent } = report;
  const all: Meter[] = [
    {
      label: "Time",
      used: used.walltime_seconds,
      show: format.duration,
      of: format.orDash(requested.walltime_seconds, format.duration),
      percent: efficiency.walltime_percent,
      tone: tones.walltime,
      whyAbsent: absent["used.walltime_seconds"],
    },
    {
      label: "Average cores",
      used: used.cores_mean,
      show: format.plain,
      of: job.kind === "array" ? "those held" : format.orDash(requested.cores, format.plain),
      percent: efficiency.cpu_percent,
      tone: tones.cpu,
      total: totals.cpu_seconds,
      whyAbsent: absent["used.cores_mean"],
      remark: used.cores_now === null ? "" : `${format.plain(used.cores_now)} now`,
    },
    {
      label: "Peak memory",
      used: used.memory_peak_bytes,
      show: format.bytes,
      of: job.kind === "array" ? "a task's" : format.orDash(requested.memory_bytes, format.bytes),
      percent: efficiency.memory_percent,
      tone: tones.memory,
      total: totals.memory_peak_bytes,
      whyAbsent: absent["used.memory_peak_bytes"],
      remark: memoryRemark(report),
    },
    ...fullestNode(report),
  ];
  if (requested.gpus || used.gpu_memory_peak_bytes !== null) {
    all.push(
      {
        label: "Average GPU use",
        used: used.gpu_utilization_mean_percent,
        show: format.percent,
        of: "",
        percent: used.gpu_utilization_mean_percent,
        tone: tones.gpu,
        total: totals.gpu_utilization_mean_percent,
        whyAbsent: absent["used.gpu_utilization_mean_percent"],
        remark: used.gpu_energy_wh === null ? "" : format.wattHours(used.gpu_energy_wh),
      },
      {
        label: "Peak GPU memory",
        used: used.gpu_memory_peak_bytes,
        show: format.bytes,
        of: "what the cards have",
        percent: used.gpu_memory_peak_percent,
        tone: tones.gpu_memory,
        total: totals.gpu_memory_peak_bytes,
        whyAbsent: absent["used.gpu_memory_peak_bytes"],
      },
    );
  }
  return all.map(card);
}
