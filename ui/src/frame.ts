import { button, element, fill, type Child } from "./dom";
import { choose, chosen } from "./place";

/** What every view has: a title, the switch of themes, and the line on the connection. */
export class Frame {
  readonly title = element("div", { class: "title" }, element("h1", {}, "jobperf"));
  private readonly connection = element("p", { id: "connection", role: "status" }, "Loading…");

  constructor(onTheme: () => void, ...content: Child[]) {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const isDark = (): boolean => (chosen("theme") ? chosen("theme") === "dark" : system.matches);
    const applyTheme = (): void => {
      document.documentElement.classList.toggle("dark", isDark());
      onTheme();
    };
    document.documentElement.classList.toggle("dark", isDark());
    system.addEventListener("change", applyTheme);
    const themes = button("◐", "Switch between light and dark", () => {
      choose({ theme: isDark() ? "light" : "dark" });
      applyTheme();
    });
    document.body.append(element("header", {}, this.title, themes), element("main", {}, this.connection, ...content));
  }

  say(kind: "live" | "over" | "trouble", ...words: Child[]): void {
    this.connection.className = kind;
    fill(this.connection, ...words);
  }
}
