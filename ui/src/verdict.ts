import type { Report } from "./api";
import { element, type Child } from "./dom";

function suggestion({ suggested }: Report): Child[] {
  if (!suggested?.worth_showing) return [];
  const hasLines = suggested.directives.length > 0;
  return [
    element("h3", {}, "Suggested request"),
    hasLines && suggested.command !== "" && element("p", {}, `Give ${suggested.command} these options:`),
    hasLines && element("pre", { tabindex: "0" }, suggested.directives.join("\n")),
    element("p", { class: "quiet" }, suggested.remarks.join(" ")),
  ];
}

export function verdict(report: Report): Child {
  const { level, message: headline, detail } = report.verdict;
  const items = report.findings.map(({ severity, message }) => element("li", { class: severity }, message));
  return element(
    "div",
    { class: `card verdict tone-${level}` },
    element("h2", {}, headline),
    items.length > 0 ? element("ul", {}, ...items) : detail !== "" && element("p", {}, detail),
    ...suggestion(report),
  );
}
