// The page's steps: choose texts, label them, and take the results away. All state lives here, not on the server.
import { $, counted, facts, make } from "./dom.js";
import { checkLimits, onFiles } from "./files.js";
import { asTable, canBeExplained, setResults } from "./results.js";
import { ask, labelAll, post } from "./server.js";

const ESSAY_WORDS = 60, EXPLAINED_AT_ONCE = 20;
const all = (selector) => [...document.querySelectorAll(selector)];
const taskName = () => document.querySelector("[name=task]:checked").value;
const task = () => facts.tasks[taskName()];
let files = [], read = null, done = null, running = null;

// Run one step, and end any that is still running.
async function step(status, work) {
  running?.abort();
  const own = (running = new AbortController());
  $("error").textContent = "";
  $("status").textContent = status;
  $("progress").removeAttribute("value");
  $("cancel").hidden = $("progress").hidden = false;
  try {
    const said = await work(own.signal);
    if (!own.signal.aborted) $("status").textContent = said ?? "";
  } catch (error) {
    if (own.signal.aborted) return;
    $("status").textContent = "";
    $("error").textContent = error.message;
    $("error").scrollIntoView({ block: "nearest" });
  } finally {
    if (running === own) $("cancel").hidden = $("progress").hidden = true;
  }
}

function forgetResults() {
  running?.abort();
  done = null;
  $("outcome").hidden = $("report").hidden = true;
  $("results").tBodies[0].replaceChildren();
  $("status").textContent = $("error").textContent = "";
  hint();
}

function pasted() {
  const typed = $("texts").value;
  return ($("by-line").checked ? typed.split("\n") : [typed]).filter((text) => text.trim());
}

function hint() {
  const texts = (files.length ? read?.texts ?? [] : pasted()).slice(0, 200);
  const isProse = (text) => text.split(/\s+/).length > ESSAY_WORDS || text.split(/[.!?]\s+[A-Z]/).length > 2;
  const other = Object.keys(facts.tasks).find((name) => facts.tasks[name].unit === "text");
  $("hint").hidden = !(task().unit === "item" && texts.length && texts.filter(isProse).length >= texts.length / 2);
  $("hint").firstChild.textContent = "This looks like an essay, and this model is for questionnaire items.";
  Object.assign($("hint").lastChild, { hidden: !other, value: other });
}

function form(sent, ...parts) {
  const data = new FormData();
  for (const [name, file] of sent) data.append("files", file, name);
  for (const field of parts.flatMap((id) => all(`#${id} [name]`))) {
    if (!field.closest("label").hidden) data.append(field.name, field.type === "checkbox" ? field.checked : field.value);
  }
  return data;
}

function offerColumns(columns) {
  for (const select of all("[data-columns]")) {
    const { value } = select;
    select.replaceChildren(select.options[0], ...columns.map((name) => new Option(name, name)));
    select.value = columns.includes(value) ? value : "";
  }
}

async function readFiles(signal) {
  read = null;
  $("preview").replaceChildren();
  $("notes").textContent = "";
  checkLimits(files);
  const found = await ask(`v1/${taskName()}/read`, form(files, "reading"), signal).catch((error) => {
    if (!signal.aborted) $("more-reading").open = true;
    throw error;
  });
  offerColumns(found.columns);
  const cells = (tag, row) => row.map((text, index) => make(tag, { className: found.columns[index] === found.text_column ? "chosen" : "" }, text));
  const header = make("tr", {}, ...cells("th", found.columns.slice(0, found.preview[0]?.length)));
  $("preview").replaceChildren(make("thead", {}, header), make("tbody", {}, ...found.preview.map((row) => make("tr", {}, ...cells("td", row)))));
  $("notes").textContent = found.notes.join(" ");
  if (found.problem) throw new Error(found.problem);
  read = found;
  document.querySelector("[name=text_column]").value = found.text_column;
  hint();
  return `${counted(found.texts.length, task().unit)} in the column “${found.text_column}”. Press Label when the preview looks right.`;
}

function changed() {
  forgetResults();
  $("upload").hidden = !files.length;
  $("paste").hidden = files.length > 0;
  for (const each of all("[data-task]")) each.hidden = ![taskName(), ""].includes(each.dataset.task);
  if (files.length) step("Reading…", readFiles);
}

function take(chosen) {
  [files, read] = [chosen, null];
  for (const field of all("#reading [name]")) Object.assign(field, { value: "", checked: false });
  offerColumns([]);
  $("upload-title").textContent = files.length === 1 ? files[0][0] : counted(files.length, "file");
  changed();
}

async function explain(rows, signal) {
  const { results } = await ask(`v1/${taskName()}`, { texts: rows.map((row) => row.text.toWellFormed()), explain: true }, signal);
  results.forEach((result, index) => (rows[index].explanation = result.explanation));
}

async function label(signal) {
  if (files.length && !read) await readFiles(signal);
  const texts = read?.texts ?? pasted();
  if (!texts.length) throw new Error("Choose a file, or paste a text, first.");
  if (texts.length > facts.limits.rows) throw new Error(`This page takes at most ${counted(facts.limits.rows, "text")} at a time.`);
  const reply = await labelAll(taskName(), texts, signal, (count) => {
    $("progress").value = count / texts.length;
    $("status").textContent = `Labelled ${count.toLocaleString("en")} of ${texts.length.toLocaleString("en")}…`;
  });
  const placeOf = (index) => (read ? read.files?.[index] ?? `Row ${read.rows[index]}` : `No. ${index + 1}`);
  const rows = reply.results.map((result, index) => ({ index, result, text: texts[index], place: placeOf(index) }));
  const draw = setResults(rows, task(), (these) => step("Explaining…", (signal) => explain(these, signal)));
  const few = rows.length <= EXPLAINED_AT_ONCE ? rows.filter(canBeExplained) : [];
  if (few.length) await explain(few, signal);
  draw();
  const asFile = new Blob([texts.map((text) => `${JSON.stringify({ text: text.toWellFormed() })}\n`).join("")]);
  done = { reply, files: read ? files : [["texts.jsonl", asFile]] };
  const { calibration, name, fingerprint, notice } = reply.model;
  $("caution").textContent = calibration ? `The scores were calibrated on ${calibration.texts} labelled texts.` : facts.notAChance;
  $("model").textContent = `Model ${name}, fingerprint ${fingerprint}. ${notice ?? ""}`;
  $("outcome").hidden = false;
  $("outcome-title").focus();
  return `${counted(rows.length, "result")}. ${notice ?? ""}`;
}

async function exported(kind, signal) {
  $("report").hidden = true;
  const data = form(done.files, ...(read ? ["reading"] : []), "reporting");
  data.append("as", kind);
  data.append("results", new Blob([JSON.stringify(done.reply)]), "results.json");
  const content = await post(`v1/${taskName()}/export`, data, signal).catch((error) => {
    if (!signal.aborted && !["csv", "xlsx"].includes(kind)) $("reporting").open = true;
    throw error;
  });
  URL.revokeObjectURL($("save-report").href);
  const href = URL.createObjectURL(content), stem = done.files.length === 1 ? done.files[0][0].replace(/\.\w+$/, "") : "texts";
  const isReport = content.type.startsWith("text/html");
  $("open-report").href = $("save-report").href = href;
  $("save-report").download = isReport ? `${stem}-${kind}.html` : `${stem}-labelled.${kind}`;
  $(isReport ? "open-report" : "save-report").click();
  $("report").hidden = !isReport; // in case the browser blocks the new tab
  return isReport ? "The report is ready." : "The table is in your downloads.";
}

function suitTask() {
  $("by-line").checked = task().unit === "item";
  take(files);
}

onFiles(take);
$("tasks").addEventListener("change", suitTask);
$("hint").lastChild.addEventListener("click", ({ target }) => {
  all("[name=task]").find((radio) => radio.value === target.value).click();
  $("label").focus();
});
$("reading").addEventListener("change", ({ target }) => {
  if (!("columns" in target.dataset)) offerColumns([]);
  changed();
});
$("paste").addEventListener("input", forgetResults);
$("remove").addEventListener("click", () => {
  take([]);
  $("choose-files").focus();
});
$("cancel").addEventListener("click", () => {
  running.abort();
  $("status").textContent = "Cancelled.";
  $("label").focus();
});
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  forgetResults();
  step("Working…", label);
});
$("exports").addEventListener("click", ({ target: { dataset } }) => dataset.as && step("Preparing…", (signal) => exported(dataset.as, signal)));
$("copy").addEventListener("click", () => {
  // The clipboard's own interface exists only on localhost and over HTTPS.
  const put = (event) => {
    event.clipboardData.setData("text/plain", asTable());
    event.preventDefault();
  };
  document.addEventListener("copy", put);
  $("status").textContent = document.execCommand("copy") ? "Copied. Paste it into a spreadsheet." : "Your browser did not allow copying.";
  document.removeEventListener("copy", put);
});
suitTask();
