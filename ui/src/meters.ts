import type { Figure, Report } from "./api";
import { element, type Child } from "./dom";
import * as format from "./format";

interface Meter {
  label: string;
  used: Figure;
  show: format.Format;
  of: string;
  percent: Figure;
  /** Whether a full bar is a danger, or the goal. */
  isLimit: boolean;
  whyAbsent: string | undefined;
  remark?: string;
}

function bar({ label, percent, isLimit }: Meter): Child {
  if (percent === null) return null;
  const isBad = isLimit ? percent > 90 : percent < 30;
  const filled = element("span", { class: isBad ? "caution" : "" });
  filled.style.width = `${Math.min(100, percent)}%`;
  const value = Math.min(100, percent).toFixed(0);
  return element("div", { class: "bar", role: "meter", "aria-label": label, "aria-valuenow": value }, filled);
}

function card(meter: Meter): Child {
  const { label, used, show, of, percent, whyAbsent, remark } = meter;
  const details =
    used === null ? [whyAbsent] : [percent !== null && of ? `${format.percent(percent)} of ${of}` : "", remark];
  return element(
    "div",
    { class: "card meter" },
    element("h3", {}, label),
    element("strong", {}, format.orDash(used, show)),
    bar(meter),
    element("p", { class: "quiet" }, details.filter(Boolean).join(" · ")),
  );
}

function memoryRemark({ used }: Report): string {
  const [lower, upper] = [used.memory_peak_lower_bytes, used.memory_peak_upper_bytes];
  if (used.memory_source === "accounting") return "from accounting";
  if (lower === null || upper === null || upper <= lower * 1.1 + 2 ** 25) return "";
  return `between ${format.bytes(lower)} and ${format.bytes(upper)}`;
}

export function meters(report: Report): Child[] {
  const { job, used, requested, efficiency, absent } = report;
  const all: Meter[] = [
    {
      label: "Time",
      used: used.walltime_seconds,
      show: format.duration,
      of: format.orDash(requested.walltime_seconds, format.duration),
      percent: efficiency.walltime_percent,
      isLimit: true,
      whyAbsent: absent["used.walltime_seconds"],
    },
    {
      label: "Average cores",
      used: used.cores_mean,
      show: format.plain,
      of: job.kind === "array" ? "those held" : format.orDash(requested.cores, format.plain),
      percent: efficiency.cpu_percent,
      isLimit: false,
      whyAbsent: absent["used.cores_mean"],
      remark: used.cores_now === null ? "" : `${format.plain(used.cores_now)} now`,
    },
    {
      label: "Peak memory",
      used: used.memory_peak_bytes,
      show: format.bytes,
      of: job.kind === "array" ? "a task's" : format.orDash(requested.memory_bytes, format.bytes),
      percent: efficiency.memory_percent,
      isLimit: true,
      whyAbsent: absent["used.memory_peak_bytes"],
      remark: memoryRemark(report),
    },
  ];
  if (requested.gpus || used.gpu_memory_peak_bytes !== null) {
    all.push(
      {
        label: "Average GPU use",
        used: used.gpu_utilization_mean_percent,
        show: format.percent,
        of: "",
        percent: used.gpu_utilization_mean_percent,
        isLimit: false,
        whyAbsent: absent["used.gpu_utilization_mean_percent"],
        remark: used.gpu_energy_wh === null ? "" : format.wattHours(used.gpu_energy_wh),
      },
      {
        label: "Peak GPU memory",
        used: used.gpu_memory_peak_bytes,
        show: format.bytes,
        of: "what the cards have",
        percent: used.gpu_memory_peak_percent,
        isLimit: true,
        whyAbsent: absent["used.gpu_memory_peak_bytes"],
      },
    );
  }
  return all.map(card);
}
