import type uPlot from "uplot";

import type { Chart, Figure } from "./api";
import { button, element, fill, themeColour } from "./dom";
import { orDash } from "./format";
import type { Row } from "./lines";
import { highest, mean, median, outliers } from "./statistics";
import { axis, TimePlot, type Stage } from "./time_plot";
import type { Topic } from "./topics";

function channelsOf(colour: string): number[] {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

/** A row for each of many nodes or GPUs, with those named that differ from the rest. */
export class HeatMap {
  readonly plot: TimePlot;
  readonly root: HTMLElement;
  private readonly scale = element("span");
  private readonly reading = element("span");
  private readonly named = element("p", { class: "outliers" });
  private rows: Row[] = [];
  private top = 1;

  constructor(
    stage: Stage,
    private readonly topic: Topic,
    private readonly choose: (node: string) => void,
  ) {
    this.plot = new TimePlot(stage, `${topic.title} of each, as a heat map`, (point, height) =>
      this.read(point, height),
    );
    const caption = element(
      "p",
      { class: "quiet caption" },
      element("span", {}, "0 ", element("span", { class: "ramp" }), this.scale),
      this.reading,
    );
    this.root = element("div", { class: "heat" }, this.plot.root, caption, this.named);
  }

  show(chart: Chart, rows: Row[]): void {
    const { figure, leastTop, format } = this.topic;
    this.rows = rows;
    this.top = Math.max(leastTop, highest(rows.map((row) => highest(row[figure]))) ?? 0);
    fill(this.scale, ` ${format(this.top)}`);
    this.plot.show(chart, [rows[0]?.[figure] ?? []], `${rows.length} ${themeColour("card")}`, () => this.options());
    this.nameOutliers();
  }

  private options(): Partial<uPlot.Options> & { height: number } {
    const count = this.rows.length;
    const height = Math.min(320, Math.max(110, count * 3));
    const every = Math.ceil((count * 26) / height);
    const splits = Array.from({ length: Math.ceil(count / every) }, (_, index) => index * every + 0.5);
    return {
      height: height + 44,
      scales: { y: { dir: -1, range: () => [0, count] } },
      axes: [
        axis({
          size: 78,
          grid: { show: false },
          splits,
          values: (_, ticks) => ticks.map((tick) => this.rows[Math.floor(tick)]?.shortLabel ?? ""),
        }),
      ],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [(plot) => this.paint(plot)] },
    };
  }

  private paint({ ctx, bbox, data }: uPlot): void {
    const image = new ImageData(data[0].length, this.rows.length);
    const [cold, hot] = [channelsOf(themeColour("cold")), channelsOf(themeColour("hot"))];
    this.rows.forEach((row, y) => {
      row[this.topic.figure].forEach((value, x) => {
        if (value === null) return;
        const mixed = cold.map((channel, at) => channel + ((hot[at] ?? 0) - channel) * (value / this.top));
        image.data.set([...mixed, 255], (y * image.width + x) * 4);
      });
    });
    const canvas = element("canvas", { width: String(image.width), height: String(image.height) });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    ctx.imageSmoothingEnabled = image.height > bbox.height;
    ctx.drawImage(canvas, bbox.left, bbox.top, bbox.width, bbox.height);
  }

  private read(point: Figure, height: Figure): void {
    const row = height === null ? undefined : this.rows[Math.floor(height)];
    fill(
      this.reading,
      row && point !== null ? `${row.label}: ${orDash(row[this.topic.figure][point], this.topic.format)}` : "",
    );
  }

  private nameOutliers(): void {
    const { figure, leastTop, format } = this.topic;
    const figures = this.rows.map((row) => (figure === "high" ? highest(row.high) : mean(row.mean)));
    const buttons = outliers(figures, leastTop / 10).map((place) => {
      const { label, node } = this.rows[place] as Row;
      return button(
        `${label}: ${orDash(figures[place], format)}`,
        `${label}: ${orDash(figures[place], format)}. Show only ${node}`,
        () => this.choose(node),
      );
    });
    const usual = `${figure === "high" ? "peak" : "average"} of ${orDash(median(figures), format)}`;
    fill(
      this.named,
      buttons.length > 0 ? `Far from the usual ${usual}: ` : `None is far from the usual ${usual}.`,
      ...buttons,
    );
  }
}
