import type { Figure } from "./api";
import { button, element, fill, type Child } from "./dom";
import { orDash, type Format } from "./format";
import { choose, chosen } from "./place";

export interface Column<Row> {
  title: string;
  value: (row: Row) => Figure | string;
  /** Text has none. */
  format?: Format;
  /** In place of the value's text. */
  draw?: (row: Row) => Child;
}

interface Options<Row> {
  firstRows?: number;
  /** So that a row keeps the focus and the selection when it moves. */
  key?: (row: Row) => string;
  remembersOrder?: boolean;
  isInsideACard?: boolean;
}

/** More would make the page slow. */
const ROWS_AT_ONCE = 500;

/** A section with a table that sorts by any column. Columns without a figure are left out. */
export class Table<Row> {
  readonly root: HTMLElement;
  private readonly head = element("tr");
  private readonly body = element("tbody");
  private readonly remark = element("p", { class: "quiet" });
  private readonly more = button("", "Show more or fewer rows", () => {
    this.shownRows = this.shownRows < this.rows.length ? this.shownRows + ROWS_AT_ONCE : this.firstRows;
    this.draw();
  });
  private readonly scroller: HTMLElement;
  private readonly headers: HTMLElement[];
  private rows: Row[] = [];
  private order: { column: Column<Row>; sign: number } | null = null;
  private readonly firstRows: number;
  private shownRows: number;

  constructor(
    private readonly title: string,
    private readonly columns: Column<Row>[],
    private readonly options: Options<Row> = {},
  ) {
    this.shownRows = this.firstRows = options.firstRows ?? 12;
    const remembered = options.remembersOrder ? chosen(title) : "";
    const column = columns.find((one) => one.title === remembered.slice(1));
    if (column) this.order = { column, sign: remembered.startsWith("-") ? -1 : 1 };
    this.headers = columns.map((column) =>
      element(
        "th",
        { scope: "col", class: column.format ? "number" : "" },
        button(column.title, `Sort by ${column.title}`, () => this.sortBy(column)),
      ),
    );
    this.head.append(...this.headers);
    const table = element("table", {}, element("thead", {}, this.head), this.body);
    this.scroller = element(
      "div",
      { class: "scroller", tabindex: "0", role: "group", "aria-label": `${title}, as a table` },
      table,
    );
    this.root = element(
      "section",
      { class: options.isInsideACard ? "" : "card", "aria-label": title, hidden: "" },
      element(options.isInsideACard ? "h3" : "h2", {}, title),
      this.scroller,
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
    if (this.options.remembersOrder) choose({ [this.title]: `${this.order.sign < 0 ? "-" : "."}${column.title}` });
    this.draw();
  }

  private sorted(): Row[] {
    if (!this.order) return this.rows;
    const { column, sign } = this.order;
    const names = new Intl.Collator("en", { numeric: true });
    return this.rows
      .map((row) => ({ row, value: column.value(row) ?? -1 }))
      .sort(
        ({ value: a }, { value: b }) =>
          sign * (typeof a === "number" && typeof b === "number" ? a - b : names.compare(String(a), String(b))),
      )
      .map(({ row }) => row);
  }

  private draw(): void {
    const used = this.columns.filter((column) => this.rows.some((row) => (column.value(row) ?? "") !== ""));
    this.columns.forEach((column, index) => {
      const header = this.headers[index];
      if (!header) return;
      header.hidden = !used.includes(column);
      header.ariaSort = this.order?.column !== column ? null : this.order.sign > 0 ? "ascending" : "descending";
    });
    const cell = ({ value, format, draw }: Column<Row>, row: Row): HTMLElement => {
      const shown = value(row);
      const text = typeof shown === "string" ? shown : orDash(shown, format ?? String);
      return element("td", { class: format ? "number" : "" }, draw ? draw(row) : text);
    };
    const { key } = this.options;
    const rows = this.sorted().slice(0, this.shownRows);
    fill(
      this.body,
      ...rows.map((row) =>
        element("tr", key ? { "data-key": key(row) } : {}, ...used.map((column) => cell(column, row))),
      ),
    );
    const left = this.rows.length - rows.length;
    this.scroller.hidden = rows.length === 0;
    this.more.hidden = this.rows.length <= this.firstRows;
    this.more.textContent = this.more.ariaLabel =
      left === 0
        ? "Show fewer"
        : left > ROWS_AT_ONCE
          ? `Show ${ROWS_AT_ONCE} more of ${left}`
          : `Show all ${this.rows.length}`;
  }
}
