import type { Figure } from "./api";
import { button, element, fill } from "./dom";
import { orDash, type Format } from "./format";

export interface Column<Row> {
  title: string;
  value: (row: Row) => Figure | string;
  /** Text has none. */
  format?: Format;
}

const FIRST_ROWS = 12;

/** A section with a table that sorts by any column. Columns without a figure are left out. */
export class Table<Row> {
  readonly root: HTMLElement;
  private readonly head = element("tr");
  private readonly body = element("tbody");
  private readonly remark = element("p", { class: "quiet" });
  private readonly more = button("", "Show more or fewer rows", () => {
    this.showsAll = !this.showsAll;
    this.draw();
  });
  private readonly headers: HTMLElement[];
  private rows: Row[] = [];
  private order: { column: Column<Row>; sign: number } | null = null;
  private showsAll = false;

  constructor(
    title: string,
    private readonly columns: Column<Row>[],
  ) {
    this.headers = columns.map((column) =>
      element(
        "th",
        { scope: "col", class: column.format ? "number" : "" },
        button(column.title, `Sort by ${column.title}`, () => this.sortBy(column)),
      ),
    );
    this.head.append(...this.headers);
    const table = element("table", {}, element("thead", {}, this.head), this.body);
    const scroller = element("div", { class: "scroller" }, table);
    this.root = element(
      "section",
      { class: "card", "aria-label": title, hidden: "" },
      element("h2", {}, title),
      scroller,
      this.remark,
      this.more,
    );
  }

  /** With neither rows nor a remark, the section is hidden. */
  show(rows: Row[], remark = ""): void {
    this.rows = rows;
    this.root.hidden = rows.length === 0 && !remark;
    fill(this.remark, remark);
    this.draw();
  }

  private sortBy(column: Column<Row>): void {
    const usual = column.format ? -1 : 1;
    this.order = { column, sign: this.order?.column === column ? -this.order.sign : usual };
    this.draw();
  }

  private sorted(): Row[] {
    if (!this.order) return this.rows;
    const { column, sign } = this.order;
    const names = new Intl.Collator("en", { numeric: true });
    return [...this.rows].sort((one, other) => {
      const [a, b] = [column.value(one) ?? -1, column.value(other) ?? -1];
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : names.compare(String(a), String(b)));
    });
  }

  private draw(): void {
    const used = this.columns.filter((column) => this.rows.some((row) => (column.value(row) ?? "") !== ""));
    this.columns.forEach((column, index) => {
      const header = this.headers[index];
      if (!header) return;
      header.hidden = !used.includes(column);
      header.ariaSort = this.order?.column !== column ? null : this.order.sign > 0 ? "ascending" : "descending";
    });
    const cell = ({ value, format }: Column<Row>, row: Row): HTMLElement => {
      const shown = value(row);
      const text = typeof shown === "string" ? shown : orDash(shown, format ?? String);
      return element("td", { class: format ? "number" : "" }, text);
    };
    const rows = this.sorted().slice(0, this.showsAll ? undefined : FIRST_ROWS);
    fill(this.body, ...rows.map((row) => element("tr", {}, ...used.map((column) => cell(column, row)))));
    this.more.hidden = this.rows.length <= FIRST_ROWS;
    this.more.textContent = this.more.ariaLabel = this.showsAll ? "Show fewer" : `Show all ${this.rows.length}`;
  }
}
