import uPlot from "uplot";

import type { Chart, Figure } from "./api";
import { element, fill, themeColour } from "./dom";
import { orDash } from "./format";
import type { Line } from "./lines";
import { highest, known, mean } from "./statistics";
import { axis, TimePlot, type Stage } from "./time_plot";
import type { Topic } from "./topics";

const POWERS_OF_TWO = Array.from({ length: 54 }, (_, power) => 2 ** power);

function colourOf(line: Line): string {
  return themeColour(`line-${line.colour % 8}`);
}

export class LinePlot {
  readonly plot: TimePlot;
  readonly legend = element("ul", { class: "legend" });
  private lines: Line[] = [];
  private limits: number[] = [];
  private top = 1;
  private point: Figure = null;

  constructor(
    stage: Stage,
    private readonly topic: Topic,
  ) {
    this.plot = new TimePlot(stage, `${topic.title} over time`, (point) => {
      this.point = point;
      this.drawLegend();
    });
  }

  show(chart: Chart, lines: Line[], limits: number[]): void {
    this.lines = lines;
    this.limits = limits;
    const peak = highest(lines.map((line) => highest(line.band?.high ?? line.values))) ?? 0;
    // A limit far above would flatten the lines.
    this.top = Math.max(this.topic.leastTop, peak, ...limits.filter((limit) => limit <= peak * 8)) * 1.04;
    const columns = lines.flatMap(({ values, band }) => [values, band?.high ?? values, band?.low ?? values]);
    const shape = JSON.stringify([themeColour("card"), lines.map((line) => [line.colour, line.dashed])]);
    this.plot.show(chart, columns, shape, () => this.options());
    this.drawLegend();
  }

  private options(): Partial<uPlot.Options> & { height: number } {
    const edge: uPlot.Series = { width: 0, stroke: "transparent", points: { show: false } };
    const loneReadings = (plot: uPlot, series: number): number[] => {
      const values = plot.data[series] ?? [];
      return [...values.keys()].filter(
        (at) => values[at] !== null && known([values[at - 1], values[at + 1]]).length === 0,
      );
    };
    return {
      height: 210,
      scales: { y: { range: () => [0, this.top] } },
      axes: [
        axis({
          size: 78,
          space: 32,
          values: (_, ticks) => ticks.map(this.topic.format),
          ...(this.topic.inBytes && { incrs: POWERS_OF_TWO }),
        }),
      ],
      series: [
        {},
        ...this.lines.flatMap((line) => [
          {
            stroke: colourOf(line),
            width: line.dashed ? 1.25 : 1.75,
            dash: line.dashed ? [5, 4] : [],
            points: { show: true, filter: loneReadings, fill: colourOf(line) },
          },
          edge,
          edge,
        ]),
      ],
      bands: this.lines.map((line, index) => ({ series: [index * 3 + 2, index * 3 + 3], fill: `${colourOf(line)}26` })),
      hooks: { draw: [(plot) => this.drawLimits(plot)] },
    };
  }

  private drawLimits(plot: uPlot): void {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.strokeStyle = themeColour("limit");
    ctx.lineWidth = uPlot.pxRatio;
    ctx.setLineDash([2 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
    ctx.beginPath();
    for (const limit of this.limits.filter((value) => value <= this.top)) {
      ctx.moveTo(bbox.left, plot.valToPos(limit, "y", true));
      ctx.lineTo(bbox.left + bbox.width, plot.valToPos(limit, "y", true));
    }
    ctx.stroke();
    ctx.restore();
  }

  /** At the cursor, else over all that is in view. */
  private drawLegend(): void {
    const { format, limit, figure } = this.topic;
    const item = (kind: string, label: string, value: string): HTMLElement =>
      element("li", {}, element("span", { class: `key ${kind}` }), `${label} `, element("b", {}, value));
    const items = this.lines.map(({ label, colour, dashed, values }) => {
      const value = this.point === null ? (figure === "high" ? highest(values) : mean(values)) : values[this.point];
      return item(`line-${colour % 8}${dashed ? " dashed" : ""}`, label, orDash(value, format));
    });
    if (limit && this.limits.length > 0) {
      const remark = this.limits.every((value) => value > this.top) ? " (above the plot)" : "";
      items.push(item("limit", limit.name, this.limits.map(format).join(", ") + remark));
    }
    const heading = this.point !== null ? "At the cursor:" : figure === "high" ? "Peak in view:" : "Average in view:";
    fill(this.legend, element("li", {}, heading), ...items);
  }
}
