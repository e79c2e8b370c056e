// Lets tests/support/browser.py drive Chromium. Each line of input is a chain of calls on the page, such as
// [["locator", ["h1"]], ["innerText", []]], and is answered by a line. A null instead of arguments reads a property.
import process from "node:process";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--no-proxy-server"],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...JSON.parse(process.argv[3]) });
page.setDefaultTimeout(90_000);

const seen = { requests: [], errors: [] };
page.on("request", (request) => seen.requests.push(request.url()));
page.on("pageerror", (error) => seen.errors.push(error.message));
page.on("dialog", (dialog) => seen.errors.push(dialog.message()));
page.on("console", (message) => message.text().includes("Content Security") && seen.errors.push(message.text()));
page.seen = seen;

for await (const line of createInterface({ input: process.stdin })) {
  let answer;
  try {
    let value = page;
    for (const [name, given] of JSON.parse(line)) value = await (given ? value[name](...given) : value[name]);
    answer = JSON.stringify({ value: value?.status?.() ?? value });
  } catch (error) {
    answer = JSON.stringify({ error: error.message });
  }
  process.stdout.write(answer + "\n");
}
await browser.close();
