import type { Report } from "./api";
import { element, type Child } from "./dom";

function suggestion({ suggested, job }: Report): Child[] {
  if (!suggested?.worth_showing) return [];
  const hasLines = suggested.directives.length > 0;
  return [
    element("h3", {}, job.kind === "array" ? "Suggested request, for each task" : "Suggested request"),
    hasLines && suggested.command !== "" && element("p", {}, `Give ${suggested.command} these options:`),
    hasLines && element("pre", { tabindex: "0" }, suggested.directives.join("\n")),
    element("p", { class: "quiet" }, suggested.remarks.join(" ")),
  ];
}

function taskLists({ array }: Report): Child[] {
  const commands = (heading: string, lines: string[]): Child[] =>
    lines.length > 0 ? [element("h3", {}, heading), element("pre", { tabindex: "0" }, lines.join("\n"))] : [];
  return [
    ...commands(
      "A few tasks need far more, so two arrays would waste less",
      (array?.requests ?? []).flatMap((list) => list.commands),
    ),
    ...commands("To rerun the tasks that did not complete", array?.resubmit?.commands ?? []),
  ];
}

export function verdict(report: Report): Child {
  const { level, message: headline, detail } = report.verdict;
  const items = report.findings.map(({ severity, message }) => element("li", { class: severity }, message));
  return element(
    "div",
    { class: `card verdict tone-${level}` },
    element("h2", {}, headline),
    detail !== "" && (items.length === 0 || level === "failed") && element("p", {}, detail),
    items.length > 0 && element("ul", {}, ...items),
    ...suggestion(report),
    ...taskLists(report),
  );
}
