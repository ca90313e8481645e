// The table in which a person checks the texts and their results, and corrects them.
import { $, all, counted, facts, linkButton, make, shortened } from "./dom.js";
import { edit } from "./editor.js";
import { isAdded, isEdited, keptRows, labelOf, model, state } from "./state.js";
import { isDoubted, line, nameOf, needsALook, notesOn, verdict, why } from "./verdict.js";

const PAGE = 100, SHOWN_CHARACTERS = 300;
const KEYS = {
  place: () => 0,
  label: (row) => (labelOf(row) ? model().labels.indexOf(labelOf(row)) + (row.result?.score ?? 0) / 100 : 1e6),
  score: (row) => row.result?.confidence ?? -1,
};
const drawnRows = new WeakMap();
let most = PAGE, order = { key: "place", sign: 1 }, actions;

const isCorrected = (row) => Boolean(row.isRemoved || row.label || isEdited(row));
const wordingOf = ({ stem, text }) => (stem ? `${stem} ${text}` : text);
export const canBeExplained = (row) =>
  model().unit === "item" && row.result?.label && !isDoubted(row.result) && wordingOf(row).length <= facts.limits.explained;

function detailsOf(row) {
  const { place, instrument, scale, number, page, when, name } = row;
  const isNamedAfterFile = (text) => place?.replace(/\.\w+$/, "") === text;
  const where = isAdded(row) ? "added by you" : place !== name && place;
  return [number && `No. ${number}`, scale, !isNamedAfterFile(instrument) && instrument, when, where, page && `page ${page}`].filter(Boolean).join(" · ");
}

function change(row, cells, focused) {
  Object.assign(row, cells);
  actions.corrected();
  focus(row, focused);
}

function focus(row, selector) {
  drawnRows.get(row)?.querySelector(selector)?.focus({ preventScroll: true });
}

function reword(row) {
  edit(`Edit this ${model().unit}`, row, (cells) => {
    const isSame = cells.text === row.text && cells.stem === row.stem;
    change(row, isSame ? cells : { ...cells, result: undefined, explanation: undefined, doubt: "" }, ".actions button");
  });
}

function addBelow(row) {
  edit("Add an item", { ...row, text: "" }, (cells) => {
    const added = { index: row.index, instrument: row.instrument, label: "" };
    state.rows.splice(state.rows.indexOf(row) + 1, 0, added);
    most++;
    change(added, cells, ".actions button");
  });
}

function actionsOn(row) {
  if (row.isRemoved) return [linkButton("Put back", () => change(row, { isRemoved: false }, ".actions button"))];
  const hasOwnPage = state.labelledBy && model().reports.includes("students");
  return [
    linkButton("Edit", () => reword(row)),
    linkButton("Remove", () => change(row, { isRemoved: true }, ".actions button")),
    model().unit === "item" && linkButton("Add below", () => addBelow(row)),
    canBeExplained(row) && !row.explanation && linkButton("Why this label?", () => actions.explain(row).then(() => focus(row, ".actions button"))),
    hasOwnPage && linkButton("Student's page", () => actions.showStudent(row)),
  ];
}

function wording({ stem, text }) {
  const whole = line("text", stem && make("span", { className: "stem" }, `${stem} `), shortened(text, SHOWN_CHARACTERS));
  if (shortened(text, SHOWN_CHARACTERS) === text) return whole;
  const readAll = linkButton("Read all", () => {
    readAll.previousSibling.previousSibling.data = text;
    readAll.remove();
  });
  whole.append(" ", readAll);
  return whole;
}

function overruling(row) {
  const labels = model().labels.map((label) => new Option(nameOf(label), label, false, label === row.label));
  const select = make("select", { ariaLabel: "Your own label" }, new Option(row.label ? "Back to the model's" : "Change the label…", ""), ...labels);
  select.addEventListener("change", () => change(row, { label: select.value }, "select"));
  return select;
}

function drawn(row) {
  const { result, isRemoved } = row;
  const mark = isRemoved ? "Removed by you." : !isAdded(row) && isEdited(row) && "Edited by you.";
  const text = make("td", { className: "place" },
    line("", row.name && make("b", { className: "name" }, row.name), " ", make("span", { className: "quiet" }, detailsOf(row))),
    wording(row),
    row.doubt && line("warning", `Check this: ${row.doubt}`),
    mark && line("yours", mark),
    row.explanation && !isRemoved && why(row.explanation),
    line("actions", ...actionsOn(row)),
  );
  const label = make("td", { className: "label" }, ...(isRemoved ? [] : [...verdict(row), state.labelledBy && overruling(row)]));
  const hasScore = !isRemoved && !row.label && result?.label && !isDoubted(result);
  const element = make("tr", { className: isRemoved ? "removed" : "" }, text, label, make("td", { className: "score" }, hasScore && result.confidence.toFixed(2)));
  drawnRows.set(row, element);
  return element;
}

function filters() {
  const labels = model().labels.map((label) => [`=${label}`, [nameOf(label), (row) => !row.isRemoved && labelOf(row) === label]]);
  return new Map([
    ["", ["All", () => true]],
    ["look", ["Doubts and warnings", (row) => !row.isRemoved && needsALook(row)]],
    ["yours", ["Changed by you", isCorrected]],
    ...(state.labelledBy ? labels : []),
  ]);
}

function chosen() {
  const wanted = $("search").value.trim().toLowerCase(), [, fits] = filters().get($("filter").value), key = KEYS[order.key];
  const mentions = (row) => `${row.name ?? ""} ${detailsOf(row)} ${wordingOf(row)}`.toLowerCase().includes(wanted);
  const found = state.rows.filter((row) => fits(row) && (!wanted || mentions(row))).sort((a, b) => key(a) - key(b));
  return order.sign > 0 ? found : found.reverse();
}

export function drawRows() {
  const offered = filters(), filter = offered.has($("filter").value) ? $("filter").value : "";
  const options = [...offered].map(([value, [name, fits]]) => new Option(`${name} (${state.rows.filter(fits).length})`, value));
  $("filter").replaceChildren(...options);
  $("filter").value = filter;
  $("filters").hidden = state.rows.length < 2;

  const found = chosen();
  // Beside a level, a score of 0.85 would read like a mark.
  $("results").className = !state.labelledBy ? "unlabelled" : model().ordinal ? "levels" : "";
  $("results").tHead.hidden = state.rows.length < 2 || !state.labelledBy;
  $("results").tBodies[0].replaceChildren(...found.slice(0, most).map(drawn));
  $("shown").textContent = found.length > most || found.length < state.rows.length ? `Showing ${Math.min(most, found.length)} of ${state.rows.length.toLocaleString("en")}.` : "";
  $("more").hidden = found.length <= most;
  $("copy").textContent = `Copy ${whatIsCopied()}`;
  for (const button of all("button", $("results").tHead)) {
    button.parentElement.ariaSort = button.dataset.sort !== order.key ? null : order.sign > 0 ? "ascending" : "descending";
  }
}

export function showAllRows() {
  most = PAGE;
  $("search").value = $("filter").value = "";
}

const copiedRows = () => chosen().filter((row) => !row.isRemoved);

export function whatIsCopied() {
  const some = copiedRows().length, total = keptRows().length;
  return some < total ? `only the ${some.toLocaleString("en")} of ${counted(total, "row")} that your search or filter shows` : counted(total, "row");
}

// For pasting into a spreadsheet, which must not take a text for a formula.
export function asTable() {
  const cell = (text) => text.replace(/\s+/g, " ").trim().replace(/^[=+\-@"]/, "'$&");
  const columns = [
    state.rows.some((row) => row.name) && ["Name", (row) => row.name ?? ""],
    ["Where", detailsOf],
    ["Text", wordingOf],
    ["Result", (row) => (labelOf(row) ? nameOf(labelOf(row)) : "")],
    !model().ordinal && ["Model's score", (row) => (row.label ? "" : (row.result?.confidence?.toFixed(3) ?? ""))],
    ["Notes", (row) => notesOn(row).join(" ")],
  ].filter(Boolean);
  const lines = [columns.map(([title]) => title), ...copiedRows().map((row) => columns.map(([, of]) => of(row)))];
  return lines.map((each) => each.map(cell).join("\t")).join("\n");
}

// `corrected()`, `explain(row)` and `showStudent(row)` are the page's to do.
export function onRowActions(given) {
  actions = given;
}

for (const [id, event] of [["search", "input"], ["filter", "change"]]) {
  $(id).addEventListener(event, () => {
    most = PAGE;
    drawRows();
  });
}
$("more").addEventListener("click", () => {
  most += 5 * PAGE;
  drawRows();
});
$("results").tHead.addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.sort) return;
  order = { key: dataset.sort, sign: order.key === dataset.sort ? -order.sign : 1 };
  drawRows();
});
