// The list of chosen files, and the options for reading them.
import { $, all, counted, linkButton, make, offer } from "./dom.js";
import { model, state } from "./state.js";

const fields = all("#reading [name]"), field = (name) => fields.find((each) => each.name === name);
const listed = (id, sentences = []) => $(id).replaceChildren(...sentences.map((sentence) => make("li", {}, sentence)));

function drawFiles(remove) {
  const counts = state.read?.counts;
  $("upload-title").textContent = counted(state.files.length, "file");
  $("remove-all").hidden = state.files.length < 2;
  $("file-list").replaceChildren(...state.files.map(([name], index) => {
    const count = counts && (name.endsWith(".manifest.json") ? "its record" : counts[index] ? counted(counts[index], model().unit) : `no ${model().unit}s`);
    const button = Object.assign(linkButton("Remove", () => remove(name)), { ariaLabel: `Remove ${name}` });
    return make("li", {}, make("span", {}, name), count && make("span", { className: /^no /.test(count) ? "warning" : "quiet" }, count), button);
  }));
}

// A line for each column, so that none is off a phone's screen.
function drawPreview({ columns = [], preview = [], text_column }) {
  const entries = columns.slice(0, preview[0]?.length ?? 0).map((name, index) =>
    make("div", { className: name === text_column ? "chosen" : "" },
      make("dt", {}, name), make("dd", {}, preview.slice(0, 3).map((row) => row[index]).filter(Boolean).join(" | "))));
  $("preview").replaceChildren(...entries);
}

export function drawUpload(remove) {
  const read = state.read ?? {}, { choices = [], sheets = [] } = read, hasItems = model().unit === "item";
  $("upload").hidden = !state.files.length;
  $("paste").hidden = state.files.length > 0;
  drawFiles(remove);
  drawPreview(read);
  listed("notes", read.notes);
  listed("guesses", read.guesses);
  for (const [name, names, isUseful] of [["text_column", choices, true], ["stem_column", choices, hasItems], ["sheet", sheets, sheets.length > 1]]) {
    const own = state.reading[name], select = field(name);
    offer(select, own && !names.includes(own) ? [own, ...names] : names);
    select.parentElement.hidden = !own && !(isUseful && names.some((each) => each !== read.text_column));
    if (name !== "sheet") select.options[0].text = choices.includes(read[name]) && !own ? `The obvious one: ${read[name]}` : "The obvious one";
  }
  field("no_stem").parentElement.hidden = !hasItems;
  for (const each of fields) each[each.type === "checkbox" ? "checked" : "value"] = state.reading[each.name] ?? "";
}

export function onReadingChange(read) {
  $("reading").addEventListener("change", ({ target }) => {
    const changesColumns = !("columns" in target.dataset) && target.name !== "no_stem";
    if (changesColumns) Object.assign(state.reading, { text_column: "", stem_column: "" });
    state.reading[target.name] = target.type === "checkbox" ? target.checked : target.value;
    read();
  });
}
