// The page's elements. Text only ever goes in as text.

export function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

export function setText(id: string, text: string): void {
  const target = element(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}

export function make(tag: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** A click leaves the focus with the game, so that Enter does not press the button again. */
export function onPress(button: HTMLElement, press: () => void): void {
  button.addEventListener("click", ({ detail }) => {
    if (detail > 0) button.blur();
    press();
  });
}
