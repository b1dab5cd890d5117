// All text reaches the page through `textContent`.

export function find<E extends Element>(id: string, Kind: new () => E): E {
  const element = document.getElementById(id);
  if (element instanceof Kind) return element;
  throw new Error(`the page has no ${Kind.name} ${id}`);
}

export function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** Leaves equal text alone, and so a selection in it too. Gives whether it was different. */
export function setText(element: Element, text: string): boolean {
  if (element.textContent === text) return false;
  element.textContent = text;
  return true;
}
