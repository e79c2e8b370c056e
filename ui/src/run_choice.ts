import type { Report } from "./api";
import { element, fill } from "./dom";
import { choose, chosen } from "./place";

function keyOf({ job }: Report): string {
  return `${job.id}/${job.attempt}`;
}

/** With a label for each. */
function runsOf(whole: Report): [Report, string][] {
  const attempts = (run: Report): [Report, string][] =>
    run.earlier_attempts.map((one) => [one, `${one.job.id}, attempt ${one.job.attempt}: ${one.job.state}`]);
  return [
    ...attempts(whole),
    ...whole.parts.flatMap((part): [Report, string][] => [
      [part, `${part.job.id}: ${part.job.state}`],
      ...attempts(part),
    ]),
  ];
}

/** Which task, component or attempt the page is about. */
export class RunChoice {
  private readonly select = element("select", { id: "run" });
  readonly root = element("p", { hidden: "" }, element("label", { for: "run" }, "Show "), this.select);

  constructor(private readonly onChange: () => void) {
    this.select.addEventListener("change", () => this.chooseKey(this.select.value));
  }

  choose(run: Report): void {
    this.chooseKey(keyOf(run));
    this.select.focus();
  }

  within(whole: Report): Report {
    const key = chosen("run");
    return (key && runsOf(whole).find(([run]) => keyOf(run) === key)?.[0]) || whole;
  }

  offer(whole: Report): void {
    const runs = runsOf(whole);
    const kinds: Record<string, string> = { array: "All tasks", heterogeneous: "All components" };
    const option = (value: string, text: string): HTMLElement => element("option", { value }, text);
    this.root.hidden = runs.length === 0;
    fill(
      this.select,
      option("", kinds[whole.job.kind] ?? "The last attempt"),
      ...runs.map(([run, label]) => option(keyOf(run), label)),
    );
    const run = this.within(whole);
    const value = run === whole ? "" : keyOf(run);
    if (this.select.value !== value) this.select.value = value;
  }

  private chooseKey(run: string): void {
    choose({ run });
    this.onChange();
  }
}
