// What a person typed reaches the page as text nodes alone, so markup in it stays text.

export const $ = (id) => document.getElementById(id);
export const facts = JSON.parse($("facts").textContent);
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function shortened(text, most) {
  const characters = [...text.slice(0, 2 * most + 2)];
  return characters.length > most ? `${characters.slice(0, most).join("")}…` : text;
}

export function linkButton(text, onClick) {
  const button = make("button", { type: "button", className: "link" }, text);
  button.addEventListener("click", onClick);
  return button;
}

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Keep a list's first option, and its choice if that is still among `names`.
export function offer(select, names) {
  const { value } = select;
  select.replaceChildren(select.options[0], ...names.map((name) => new Option(name, name)));
  select.value = names.includes(value) ? value : "";
}
