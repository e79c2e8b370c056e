export type Child = Node | string | null | false;

/** Strings become text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...present(children));
  return made;
}

function present(children: Child[]): (Node | string)[] {
  return children.filter((child) => child !== null && child !== false);
}

function keyOf(node: Node): string | undefined {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

/** Changes only the letters that differ. */
function patchText(old: Text, text: string): void {
  if (old.data === text) return;
  let same = 0;
  while (same < text.length && old.data[same] === text[same]) same++;
  old.replaceData(same, old.length - same, text.slice(same));
}

function patchElement(old: HTMLElement, fresh: HTMLElement): void {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    // The page's policy allows a style only as a property.
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  patchChildren(old, [...fresh.childNodes]);
}

function patchChildren(parent: HTMLElement, children: ChildNode[]): void {
  const wanted = new Set(children.map(keyOf));
  const byKey = new Map<string, ChildNode>();
  for (const old of [...parent.childNodes]) {
    const key = keyOf(old);
    if (key !== undefined && !wanted.has(key)) old.remove();
    else if (key !== undefined) byKey.set(key, old);
  }
  let next = parent.firstChild;
  for (const fresh of children) {
    const key = keyOf(fresh);
    const old = key === undefined ? next : byKey.get(key);
    if (key !== undefined) byKey.delete(key);
    const isAlike = old?.nodeName === fresh.nodeName && keyOf(old) === key;
    if (isAlike && old instanceof Text) patchText(old, fresh.textContent ?? "");
    if (isAlike && old instanceof HTMLElement) patchElement(old, fresh as HTMLElement);
    if (isAlike && old === next) next = old.nextSibling;
    else parent.insertBefore(isAlike ? old : fresh, next);
  }
  while (next) {
    const surplus: ChildNode = next;
    next = surplus.nextSibling;
    surplus.remove();
  }
}

/** Changes what is there as little as it can, which keeps the focus, the selection and a screen reader's peace. */
export function fill(parent: HTMLElement, ...children: Child[]): void {
  const focused = document.activeElement;
  const fresh = present(children).filter((child) => child !== "");
  patchChildren(
    parent,
    fresh.map((child) => (typeof child === "string" ? new Text(child) : (child as ChildNode))),
  );
  // A row that moves loses it.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

export function button(text: string, label: string, onPress: () => void): HTMLButtonElement {
  const made = element("button", { type: "button", "aria-label": label, title: label }, text);
  made.onclick = onPress;
  return made;
}

export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
