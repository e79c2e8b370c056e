// The steps and phases that every plot shows, and their key.

import { partsOf, type Report } from "./api";
import { element, type Child } from "./dom";
import { percent, plain, secondsOf } from "./format";
import type { StepMark } from "./time_plot";

/** Any more steps at once share the last. */
const MOST_LANES = 6;

export function stepMarks(report: Report): StepMark[] {
  const steps = report.job.kind === "array" ? [] : partsOf(report).flatMap((part) => part.steps);
  const marks = steps.flatMap(({ id, name, spans_job, start_time, end_time }) => {
    const start = secondsOf(start_time);
    return start === null || spans_job
      ? []
      : [{ label: `${id} ${name}`, start, end: secondsOf(end_time) ?? Infinity, lane: 0 }];
  });
  const laneEnds: number[] = [];
  for (const mark of marks.sort((one, other) => one.start - other.start)) {
    const free = laneEnds.findIndex((end) => end <= mark.start);
    mark.lane = free >= 0 ? free : Math.min(laneEnds.length, MOST_LANES - 1);
    laneEnds[mark.lane] = Math.max(laneEnds[mark.lane] ?? 0, mark.end);
  }
  return marks;
}

export function phaseMarks({ phases }: Report): StepMark[] {
  return phases.map(({ start_time, end_time, cores_mean, gpu_utilization_mean_percent: gpus }, index) => ({
    start: secondsOf(start_time) ?? 0,
    end: secondsOf(end_time) ?? 0,
    label: `phase ${index + 1} of ${phases.length}, ${gpus === null ? "" : `with GPUs at ${percent(gpus)}, `}on ${plain(cores_mean)} cores`,
    lane: 0,
  }));
}

export function keyOfMarks(steps: StepMark[], phases: StepMark[]): Child[] {
  const item = (kind: string, text: string): Child =>
    element("li", {}, element("span", { class: `key block ${kind}` }), text);
  return [
    item("band", "lowest to highest sample"),
    steps.length > 0 && item("strip", "steps"),
    ...phases.map(({ label }, index) => item(`phase-${index % 2}`, label)),
  ];
}
