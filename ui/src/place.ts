// What the reader has chosen lives in the link's fragment, so it outlasts a reload. So does the secret: behind a
// portal, the browser's storage is shared with everybody's apps.

function choices(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

export function chosen(name: string): string {
  return choices().get(name) ?? "";
}

/** An empty value removes its name. */
export function choose(changes: Record<string, string>): void {
  const all = choices();
  for (const [name, value] of Object.entries(changes)) {
    if (value) all.set(name, value);
    else all.delete(name);
  }
  if (all.toString() !== choices().toString()) history.replaceState(null, "", `#${all.toString()}`);
}

/** To the list of jobs, or with an id to that job's page. */
export function linkTo(job = ""): string {
  const kept = Object.entries({ token: chosen("token"), theme: chosen("theme"), job }).filter(([, value]) => value);
  return `#${new URLSearchParams(kept).toString()}`;
}
