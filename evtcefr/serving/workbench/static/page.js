// The page's steps: choose texts, label them, check them, and take the results away.
import { Activity } from "./activity.js";
import { $, all, counted, facts } from "./dom.js";
import { forgetExports, offerReports, showStudent } from "./exports.js";
import { joined, onFiles } from "./files.js";
import { itemsIn } from "./pasted.js";
import { canBeExplained, drawRows, onRowActions, showAllRows } from "./results.js";
import { ask, askAbout, labelInParts } from "./server.js";
import { forgetResults, formWithFiles, keptRows, model, save, state, takeRows } from "./state.js";
import { drawUpload, onReadingChange } from "./upload.js";

const ESSAY_WORDS = 60, EXPLAINED_AT_ONCE = 20;
const DOWNLOAD = /-labelled[ (\d)]*\.(?:xlsx|csv)(?:\.manifest[ (\d)]*\.json)?$/;
const CHOICES_OF_COLUMNS = ["text_column", "stem_column", "no_stem"];
const labeling = new Activity($("labeling"), [$("label")]);
let view = "check", areRowsCurrent = state.rows.length > 0 && (!state.files.length || Boolean(state.read?.texts));

const pastedLines = () => state.pasted.split("\n").filter((line) => line.trim());
function pastedTexts() {
  if (state.byLine) return pastedLines();
  return model().unit === "item" ? itemsIn(state.pasted) : [state.pasted].filter((text) => text.trim());
}

function drawHint() {
  const texts = (state.files.length ? (state.read?.texts ?? []) : pastedTexts()).slice(0, 200);
  const isProse = (text) => text.split(/\s+/).length > ESSAY_WORDS || text.split(/[.!?]\s+[A-Z]/).length > 2;
  const areEssays = state.read?.may_be_essays || (texts.length > 0 && texts.filter(isProse).length >= texts.length / 2);
  const radio = all("[name=model]").find(({ value }) => facts.models[value].reports.includes("rate"));
  $("hint").hidden = !(model().unit === "item" && areEssays);
  Object.assign($("switch"), { hidden: !radio, onclick: () => radio.click() });
  const joined = model().unit === "item" ? pastedLines().length - pastedTexts().length : 0;
  const rest = joined ? ` ${counted(joined, "line")} continued the one above.` : "";
  $("pasted-count").textContent = state.pasted.trim() && `${counted(pastedTexts().length, model().unit)}.${rest}`;
}

function drawOutcome() {
  const { labelledBy } = state;
  if (!labelledBy) view = "check";
  $("outcome").hidden = !areRowsCurrent;
  $("outcome-title").textContent = labelledBy ? counted(keptRows().length, "result") : `${counted(keptRows().length, model().unit)} to label`;
  $("views").hidden = !labelledBy;
  for (const button of all("[data-view]")) {
    button.ariaCurrent = button.dataset.view === view ? "true" : null;
    button.hidden = button.dataset.view === "reports" && !model().reports.length;
    $(button.dataset.view).hidden = button.dataset.view !== view;
  }
  const { gives_chances: givesChances, name, fingerprint, notice } = labelledBy ?? {};
  const scores = model().ordinal ? "" : givesChances ? "A score is about the chance that the label is right." : facts.notAChance;
  $("model").textContent = labelledBy ? `${scores} Model ${name}, fingerprint ${fingerprint}. ${notice ?? ""}` : "";
  drawRows();
}

function draw() {
  drawUpload((name) => setFiles(state.files.filter(([each]) => each !== name)));
  drawHint();
  offerReports();
  drawOutcome();
  save();
}

async function readFiles(work) {
  const read = await ask(`v1/${state.model}/read`, formWithFiles(), work).catch((error) => {
    $("more-reading").open ||= !work.signal.aborted && error.message.includes("“");
    throw error;
  });
  state.read = read;
  if (!read.problem) {
    const details = Object.entries(read.details);
    takeRows(read.texts.map((text, index) => ({ text, file: read.files[index], ...Object.fromEntries(details.map(([name, cells]) => [name, cells[index] ?? ""])) })));
    areRowsCurrent = true;
    showAllRows();
  }
  $("more-reading").open ||= Boolean(read.problem && !read.may_be_essays);
  draw();
  if (read.problem) throw new Error(read.problem);
}

// The rows are kept out of sight, so that those which are read again keep their results and corrections.
function textsChanged(said = "") {
  labeling.stop();
  forgetExports();
  Object.assign(state, { read: null, labelledBy: null });
  areRowsCurrent = false;
  draw();
  if (!state.files.length) return;
  labeling.run("Reading…", async (work) => {
    await readFiles(work);
    return `${said} Check the ${counted(keptRows().length, model().unit)} below, and press Label.`.trim();
  });
}

function setFiles(files, said) {
  state.files = files;
  if (!files.length) Object.assign(state, { reading: {}, rows: [] });
  textsChanged(said);
}

async function addFiles(chosen) {
  // A download holds the same texts as the files that it was made from.
  const isDownload = chosen.every(([name]) => DOWNLOAD.test(name)) && chosen.some(([name]) => !name.endsWith(".json"));
  const replaces = isDownload && state.files.length > 0;
  const files = await joined(replaces ? [] : state.files, chosen);
  const columns = Object.entries(state.reading).filter(([name]) => CHOICES_OF_COLUMNS.includes(name));
  if (isDownload) Object.assign(state, { reading: Object.fromEntries(columns), rows: [] });
  setFiles(files, replaces ? "The download has taken the place of the earlier files." : "");
}

async function explain(rows, work) {
  const { results } = await askAbout(state.model, rows, work, { explain: true });
  rows.forEach((row, index) => (row.explanation = results[index].explanation));
  drawOutcome();
  save();
}

// The first row is always sent, which shows whether the server still has the model of the earlier results.
async function labelNewRows(work) {
  const rows = keptRows().filter((row, index) => !row.result || (index === 0 && !state.labelledBy));
  let by = state.labelledBy;
  for await (const [part, reply] of labelInParts(state.model, rows, work)) {
    if (state.rows.some((row) => row.result) && state.fingerprint !== reply.model.fingerprint) {
      forgetResults();
      draw();
      throw new Error("The server's model has changed. Press Label again.");
    }
    part.forEach((row, index) => (row.result = reply.results[index]));
    by = reply.model;
    state.fingerprint = by.fingerprint;
  }
  state.labelledBy = by;
  draw();
}

async function label(work) {
  if (!state.files.length) {
    if (pastedTexts().length > facts.limits.rows) throw new Error(`This page takes at most ${counted(facts.limits.rows, "text")} at a time.`);
    takeRows(pastedTexts().map((text, index, { length }) => ({ text, place: length > 1 ? `row ${index + 1}` : "" })));
    areRowsCurrent = state.rows.length > 0;
  } else if (!areRowsCurrent) await readFiles(work);
  if (!keptRows().length) throw new Error("Choose a file, or paste a text, first.");
  showAllRows();
  view = "check";
  await labelNewRows(work);
  $("outcome-title").focus({ preventScroll: true });
  $("outcome").scrollIntoView();
  const few = keptRows().length <= EXPLAINED_AT_ONCE ? keptRows().filter((row) => canBeExplained(row) && !row.explanation) : [];
  if (few.length) await explain(few, work);
  return `${counted(keptRows().length, "result")}.`;
}

onFiles((chosen) => addFiles(chosen).catch((error) => labeling.fail(error)));
onReadingChange(() => textsChanged());
onRowActions({
  corrected() {
    forgetExports();
    drawOutcome();
    save();
    // Labeling that is under way starts again with the rows that it has left, as they now stand.
    const lacksResults = keptRows().some((row) => !row.result);
    if (lacksResults && (state.labelledBy || labeling.isRunning)) labeling.run("Labeling…", labelNewRows);
    else if (labeling.isRunning) labeling.stop();
  },
  explain: (row) => explain([row], { signal: new AbortController().signal, say() {} }).catch((error) => labeling.fail(error)),
  showStudent(row) {
    view = "reports";
    drawOutcome();
    showStudent(row);
    $("make").scrollIntoView({ block: "center" });
  },
});
$("models").addEventListener("change", ({ target }) => {
  const before = model();
  state.model = target.value;
  forgetResults();
  // A person's label answers one model's question, and says nothing of another's.
  if (before.title !== model().title) for (const row of state.rows) row.label = row.original?.label ?? "";
  if (before.unit !== model().unit) state.reading = { ...state.reading, stem_column: "", no_stem: false };
  textsChanged();
});
$("paste").addEventListener("input", () => {
  Object.assign(state, { pasted: $("texts").value, byLine: $("by-line").checked });
  if (areRowsCurrent || labeling.isRunning) textsChanged();
  else drawHint();
});
$("remove-all").addEventListener("click", () => {
  setFiles([]);
  $("choose-files").focus();
});
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!labeling.isRunning) labeling.run("Labeling…", label);
});
$("views").addEventListener("click", ({ target: { dataset } }) => {
  view = dataset.view ?? view;
  drawOutcome();
});

for (const radio of all("[name=model]")) radio.checked = radio.value === state.model;
$("texts").value = state.pasted;
$("by-line").checked = state.byLine;
draw();
