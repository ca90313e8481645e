// The dialog in which a person rewords a text, or writes a new item.
import { $, facts } from "./dom.js";
import { state } from "./state.js";

const form = $("editor").querySelector("form"), problem = form.querySelector("[role=alert]");
let onSave;

export function edit(title, { text, stem, scale }, save) {
  onSave = save;
  $("editor-title").textContent = title;
  problem.textContent = "";
  for (const [name, value] of Object.entries({ text, stem, scale })) {
    const field = form.elements[name];
    field.value = value;
    field.asRead = { shown: field.value, value }; // a field changes line ends, which is no edit
    field.parentElement.hidden = name !== "text" && !state.read?.details?.[name];
  }
  $("editor").showModal();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const valueOf = ({ value, asRead }) => (value === asRead.shown ? asRead.value : value.trim());
  const cells = Object.fromEntries(["text", "stem", "scale"].map((name) => [name, valueOf(form.elements[name])]));
  if (!cells.text.trim()) problem.textContent = "Write a text, or discard this.";
  else if (cells.text.length > facts.limits.characters) problem.textContent = facts.flags.too_long;
  else {
    $("editor").close();
    onSave(cells);
  }
});
form.querySelector("[type=button]").addEventListener("click", () => $("editor").close());
