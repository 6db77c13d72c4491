/** Text only ever enters a card this way, so it is never read as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function place(
  node: HTMLElement,
  box: Partial<Record<"left" | "top" | "width" | "height", number>>,
): void {
  for (const [side, pixels] of Object.entries(box)) node.style.setProperty(side, `${pixels}px`);
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

export function noData(): HTMLElement {
  return element("div", "dl-no-data", "No data");
}

/** Whether a click or key adds to a selection rather than replacing it. */
export function isAdditive(event: MouseEvent | KeyboardEvent): boolean {
  return event.shiftKey || event.ctrlKey || event.metaKey;
}
