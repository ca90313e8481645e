// The table of results: drawing, sorting and filtering it.
import { $, counted, facts, make, shortened } from "./dom.js";

const PAGE = 100, DOUBTS = ["short", "not_english", "padding"];
let rows = [], task, explain, most, order;

const isDoubted = (result) => result.flags.some((flag) => DOUBTS.includes(flag));
// Between two levels, a close call says next to nothing about which labels are wrong.
const isClose = (result) => result.close_call && !task.ordinal;
const needsALook = (result) => !result.label || isClose(result) || isDoubted(result);
const nameOf = (label) => (task.ordinal ? label : (task.meanings[label]?.[0] ?? label));
const line = (className, ...content) => make("p", { className }, ...content);
const notesOn = (result) => [...result.flags.map((flag) => facts.flags[flag]), isClose(result) && "A close call."].filter(Boolean);
const KEYS = {
  place: (row) => row.index,
  label: ({ result }) => (result.label ? task.labels.indexOf(result.label) + (result.score ?? 0) / 10 : Infinity),
  score: ({ result }) => result.confidence ?? -1,
};

function why({ words, references, clauses }) {
  const heaviest = Math.max(...words.map((each) => each.weight), 0.001);
  const marked = words.flatMap(({ word, weight }) => [weight >= heaviest / 2 ? make("mark", {}, word) : word, " "]);
  const labelled = (each) => `“${each.text}” (${nameOf(each.label)})`;
  return make("div", { className: "why" },
    line("", make("span", { className: "quiet" }, "The words that mattered: "), ...marked),
    clauses.length && line("warning", `Double-barrelled: ${clauses.map(labelled).join(" and ")}.`),
    references.length && line("quiet", `Like the model-written item ${labelled(references[0])}.`),
  );
}

function verdict(result) {
  const warnings = result.flags.filter((flag) => !result.label || DOUBTS.includes(flag));
  const cell = make("td", {}, ...warnings.map((flag) => line("warning", facts.flags[flag])));
  if (!result.label) return cell;
  if (warnings.length) {
    cell.append(line("quiet", `For what it is worth: ${result.standing}.`));
    return cell;
  }
  const [name, meaning] = task.meanings[result.label] ?? [];
  const [rival] = Object.entries(result.probabilities).filter(([label]) => label !== result.label).sort((a, b) => b[1] - a[1]);
  const isNearNone = result.label in result.probabilities && result.confidence - rival[1] > 0.1;
  cell.append(...[
    line("", make("strong", {}, result.standing), task.ordinal && ` ${name}`),
    isClose(result) && line("warning", `A close call with ${isNearNone ? "no construct at all" : nameOf(rival[0])}.`),
    line("quiet", meaning),
    result.set && line("quiet", `Plausible: ${result.range ?? result.set.map(nameOf).join(" or ")}.`),
    ...result.flags.map((flag) => line("quiet", facts.flags[flag])),
  ].filter(Boolean));
  return cell;
}

function drawn(row) {
  const { result, text, place } = row;
  const first = make("td", {}, line("quiet", place), line("text", shortened(text, 300)));
  if (row.explanation) first.append(why(row.explanation));
  else if (canBeExplained(row)) {
    const button = make("button", { type: "button", className: "link" }, "Why this label?");
    button.addEventListener("click", async () => {
      await explain([row]);
      if (!row.explanation) return;
      const shown = Object.assign(why(row.explanation), { tabIndex: -1 });
      button.replaceWith(shown);
      shown.focus();
    });
    first.append(button);
  }
  const score = make("td", { className: "number" }, result.label && !isDoubted(result) && result.confidence.toFixed(2));
  return make("tr", {}, first, verdict(result), score);
}

function chosen() {
  const wanted = $("search").value.trim().toLowerCase(), filter = $("filter").value;
  const fits = ({ result }) => !filter || (filter === "look" ? needsALook(result) : result.label === filter);
  const key = KEYS[order.key];
  return rows
    .filter((row) => fits(row) && (!wanted || `${row.place} ${row.text}`.toLowerCase().includes(wanted)))
    .sort((a, b) => order.sign * (key(a) - key(b)) || a.index - b.index);
}

function draw() {
  const found = chosen();
  $("results").tBodies[0].replaceChildren(...found.slice(0, most).map(drawn));
  $("shown").textContent = `Showing ${Math.min(most, found.length)} of ${counted(found.length, "result")}.`;
  $("more").hidden = found.length <= most;
  for (const button of $("results").tHead.querySelectorAll("button")) {
    button.parentElement.ariaSort = button.dataset.sort !== order.key ? null : order.sign > 0 ? "ascending" : "descending";
  }
}

export const canBeExplained = ({ result, text }) =>
  task.unit === "item" && result.label && !isDoubted(result) && text.length <= facts.limits.explained;

export function setResults(newRows, newTask, explainRows) {
  [rows, task, explain, most, order] = [newRows, newTask, explainRows, PAGE, { key: "place", sign: 1 }];
  const option = (value, name, fits) => new Option(`${name} (${rows.filter(({ result }) => fits(result)).length})`, value);
  $("search").value = "";
  $("filter").replaceChildren(
    option("", "All", () => true),
    option("look", "Close calls and warnings", needsALook),
    ...task.labels.map((label) => option(label, nameOf(label), (result) => result.label === label)),
  );
  $("filters").hidden = rows.length < 2;
  return draw;
}

// For pasting into a spreadsheet, which must not take a text for a formula.
export function asTable() {
  const cell = (text) => text.replace(/\s+/g, " ").trim().replace(/^[=+\-@"]/, "'$&");
  const lines = chosen().map(({ place, text, result }) => [
    place, text, result.label ? nameOf(result.label) : "", result.confidence?.toFixed(3) ?? "", notesOn(result).join(" "),
  ]);
  return [["Where", "Text", "Result", "Model's score", "Notes"], ...lines].map((each) => each.map(cell).join("\t")).join("\n");
}

$("filters").addEventListener("input", () => {
  most = PAGE;
  draw();
});
$("more").addEventListener("click", () => {
  most += 5 * PAGE;
  draw();
});
$("results").tHead.addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.sort) return;
  order = { key: dataset.sort, sign: order.key === dataset.sort ? -order.sign : 1 };
  draw();
});
