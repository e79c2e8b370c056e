import uPlot from "uplot";

import type { Chart, Figure, Range } from "./api";
import { element, themeColour } from "./dom";
import { clock, clusterDate, day } from "./format";

export interface StepMark extends Range {
  label: string;
  /** Steps that run together lie in different ones. */
  lane: number;
}

/** What all plots share. */
export interface Stage {
  steps: StepMark[];
  phases: StepMark[];
  zoom(range: Range | null): void;
  point(time: Figure, from: TimePlot | null): void;
  tap(time: number): void;
}

export const FONT = "12px system-ui, sans-serif";
const STEP_STRIP = 16;

function timeLabels(ticks: number[], increment: number): string[] {
  return ticks.map((tick) => {
    if (increment >= 86400 || clock(tick) === "00:00:00") return day(tick);
    return clock(tick, increment < 60) + (increment < 1 ? (tick % 1).toFixed(1).slice(1) : "");
  });
}

export function axis(more: uPlot.Axis): uPlot.Axis {
  return {
    font: FONT,
    stroke: () => themeColour("quiet"),
    grid: { stroke: () => themeColour("grid"), width: 1 },
    ticks: { show: false },
    ...more,
  };
}

/** A canvas with a time axis, the job's steps, and the shared cursor and zoom. */
export class TimePlot {
  readonly root: HTMLElement;
  private plot: uPlot | null = null;
  private shape = "";
  private range: Range = { start: 0, end: 1 };
  private isFollowing = false;

  constructor(
    private readonly stage: Stage,
    label: string,
    private readonly onPoint: (point: Figure, height: Figure) => void,
  ) {
    this.root = element("div", { class: "canvas", tabindex: "0", role: "img", "aria-label": label });
    this.root.addEventListener("dblclick", () => stage.zoom(null));
    this.root.addEventListener("pointerup", ({ pointerType, clientX }) => {
      const plot = this.plot;
      if (plot && pointerType !== "mouse")
        stage.tap(plot.posToVal(clientX - plot.over.getBoundingClientRect().left, "x"));
    });
    new ResizeObserver(() => this.plot?.setSize({ width: this.root.clientWidth, height: this.plot.height })).observe(
      this.root,
    );
  }

  /** It is made anew only when `shape` changes, so that a drag outlasts an update. */
  show(
    chart: Chart,
    columns: Figure[][],
    shape: string,
    options: () => Partial<uPlot.Options> & { height: number },
  ): void {
    this.range = chart;
    shape += ` ${this.lanes()}`;
    const step = (chart.end - chart.start) / chart.points;
    const times = Array.from({ length: chart.points }, (_, point) => chart.start + (point + 0.5) * step);
    if (this.plot && shape === this.shape) {
      this.follow(() => this.plot?.batch(() => this.plot?.setData([times, ...columns])));
      return;
    }
    this.plot?.destroy();
    this.shape = shape;
    this.plot = new uPlot(this.completed(options()), [times, ...columns], this.root);
  }

  pointAt(time: Figure): void {
    const plot = this.plot;
    if (plot) this.follow(() => plot.setCursor({ left: time === null ? -10 : plot.valToPos(time, "x"), top: -10 }));
  }

  private lanes(): number {
    return this.stage.steps.reduce((most, { lane }) => Math.max(most, lane + 1), 1);
  }

  private follow(move: () => void): void {
    this.isFollowing = true;
    move();
    this.isFollowing = false;
  }

  private completed(own: Partial<uPlot.Options> & { height: number }): uPlot.Options {
    return {
      ...own,
      width: this.root.clientWidth,
      height: own.height + (this.lanes() - 1) * STEP_STRIP,
      padding: [this.lanes() * STEP_STRIP + 2, 24, 0, 0],
      tzDate: (time) => uPlot.tzDate(clusterDate(time), "Etc/UTC"),
      legend: { show: false },
      series: own.series ?? [{}],
      scales: { ...own.scales, x: { range: () => [this.range.start, this.range.end] } },
      axes: [
        axis({ size: 26, space: 80, values: (_, ticks, _axis, _space, increment) => timeLabels(ticks, increment) }),
        ...(own.axes ?? []),
      ],
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: true, y: false, setScale: false, dist: 4 },
        bind: { dblclick: () => null },
      },
      hooks: {
        drawClear: [(plot) => this.shadePhases(plot)],
        draw: [...(own.hooks?.draw ?? []), (plot) => this.drawSteps(plot)],
        setCursor: [(plot) => this.cursorMoved(plot)],
        setSelect: [(plot) => this.selected(plot)],
      },
    };
  }

  private cursorMoved(plot: uPlot): void {
    const { left = -1, top = -1, idx = null } = plot.cursor;
    this.onPoint(left < 0 ? null : idx, top < 0 ? null : plot.posToVal(top, "y"));
    if (!this.isFollowing && this.root.matches(":hover") === left >= 0)
      this.stage.point(left < 0 ? null : plot.posToVal(left, "x"), this);
  }

  private selected(plot: uPlot): void {
    const { left, width } = plot.select;
    if (width < 4) return;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    this.stage.zoom({ start: plot.posToVal(left, "x"), end: plot.posToVal(left + width, "x") });
  }

  private xOf(time: number, bbox: uPlot.BBox): number {
    const { start, end } = this.range;
    return bbox.left + bbox.width * Math.max(0, Math.min(1, (time - start) / (end - start)));
  }

  private shadePhases({ ctx, bbox }: uPlot): void {
    ctx.save();
    for (const [index, phase] of this.stage.phases.entries()) {
      const left = this.xOf(phase.start, bbox);
      ctx.fillStyle = themeColour(`phase-${index % 2}`);
      ctx.fillRect(left, bbox.top, this.xOf(phase.end, bbox) - left, bbox.height);
    }
    ctx.restore();
  }

  private drawSteps({ ctx, bbox }: uPlot): void {
    const { start, end } = this.range;
    const scale = uPlot.pxRatio;
    const x = (time: number): number => this.xOf(time, bbox);
    const visible = this.stage.steps.filter((step) => step.end >= start && step.start <= end);
    const height = (STEP_STRIP - 2) * scale;
    const [strip, text] = [themeColour("strip"), themeColour("quiet")];
    ctx.save();
    ctx.font = `${11 * scale}px system-ui, sans-serif`;
    ctx.textAlign = "left";
    ctx.textBaseline = "middle";
    for (const step of visible) {
      const [left, width] = [x(step.start), Math.max(scale, x(step.end) - x(step.start) - scale)];
      const top = bbox.top - (step.lane + 1) * STEP_STRIP * scale;
      ctx.fillStyle = strip;
      ctx.fillRect(left, top, width, height);
      if (visible.length <= 40 && step.start > start) ctx.fillRect(left, top, scale, bbox.top + bbox.height - top);
      ctx.fillStyle = text;
      if (ctx.measureText(step.label).width + 8 * scale < width)
        ctx.fillText(step.label, left + 4 * scale, top + height / 2);
    }
    ctx.restore();
  }
}
