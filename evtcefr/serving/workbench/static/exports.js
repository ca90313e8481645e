// Reports and downloads. A report is shown within the page, so that no browser can block it.
import { Activity } from "./activity.js";
import { $, all, facts, make, offer } from "./dom.js";
import { asTable, whatIsCopied } from "./results.js";
import { ask } from "./server.js";
import { formForExport, keptRows, model, state } from "./state.js";

const REPORT = "report.html", STUDENTS = "students.html";
const ABOUT = { [REPORT]: "this report", [STUDENTS]: "all students' pages", "table.docx": "the table for Word" };
const reporting = new Activity($("reporting"), [$("make")]);
const downloading = new Activity($("downloading"), all("[data-as]"));
const form = $("report-form"), kind = () => form.elements.kind.value;
const touched = new Set();
let made = null; // the last report's command, and the addresses of its files
let downloaded = {};

// By their names, addresses for the files that the server made.
async function filesFor(request, work) {
  const files = await ask(`v1/${state.model}/export`, request, work);
  return Object.fromEntries(Object.entries(files).map(([name, content]) => {
    const letters = atob(content), bytes = new Uint8Array(letters.length).map((_, index) => letters.charCodeAt(index));
    return [name, URL.createObjectURL(new Blob([bytes], { type: name.endsWith(".html") ? "text/html" : "application/octet-stream" }))];
  }));
}

function hideReport() {
  $("report").hidden = true;
  $("frame").replaceChildren();
}

function forgetReport(cause) {
  reporting.stop(made || reporting.isRunning ? cause : "");
  Object.values(made?.files ?? {}).forEach((address) => URL.revokeObjectURL(address));
  made = null;
  hideReport();
}

// What was made from other texts, labels or corrections must not stay on offer.
export function forgetExports() {
  forgetReport("The texts or labels have changed. Make the report again.");
  downloading.stop(downloading.isRunning ? "The download was stopped, since the texts or labels have changed." : "");
  Object.values(downloaded).forEach((address) => URL.revokeObjectURL(address));
  downloaded = {};
  $("manifest").hidden = true;
}

function show(student) {
  const address = made.files[kind() === "students" ? STUDENTS : REPORT] + (student ? `#row-${student}` : "");
  const frame = make("iframe", { title: "Report", src: address });
  frame.addEventListener("load", () => {
    const { documentElement } = frame.contentDocument;
    // A scroll bar that came and went would change the height again and again.
    documentElement.style.scrollbarWidth = "none";
    const fit = () => (frame.style.height = `${documentElement.offsetHeight + 2}px`);
    new frame.contentWindow.ResizeObserver(() => requestAnimationFrame(fit)).observe(documentElement); // it ends with the frame
    frame.contentWindow.addEventListener("hashchange", () => ($("open-report").href = frame.contentWindow.location.href));
    $("report").scrollIntoView();
  });
  const about = (name) => (name === REPORT && kind() === "students" ? "the class report" : ABOUT[name]);
  const link = ([name, href]) => make("a", { href, download: name }, about(name) ? `${name} (${about(name)})` : name);
  $("open-report").href = address;
  $("report-files").replaceChildren(make("span", {}, "Save:"), ...Object.entries(made.files).map(link));
  $("frame").replaceChildren(frame);
  $("report").hidden = false;
}

function makeReport(student) {
  if (made) return show(student);
  reporting.run("Making the report…", async (work) => {
    const request = formForExport(kind());
    request.append("format", "xlsx");
    for (const field of all("#questions [name], #rare-questions [name]")) request.append(field.name, field.files?.[0] ?? field.value);
    const files = await filesFor(request, work).catch((error) => {
      const isNamed = (label) => error.message.includes(`“${label.firstChild.textContent.trim()}”`);
      $("rare").open ||= all("#rare-questions label").some(isNamed);
      throw error;
    });
    made = { command: facts.reports[kind()].command, files };
    show(student);
    return "The report is below.";
  });
}

// Only what this report uses, and these files can answer.
function askQuestions() {
  const { questions = [], rareQuestions = [] } = facts.reports[kind()] ?? {};
  const columns = state.read?.report_columns ?? [], own = columns.filter((name) => !["file", "problem"].includes(name));
  const applies = (label) => {
    if (label.dataset.option === "name_pattern") return columns.includes("file");
    return !label.querySelector("[data-columns]") || own.length > 0;
  };
  const fields = (names) => names.map((name) => form.querySelector(`[data-option=${name}]`)).filter(applies);
  $("unasked").append(...all("[data-option]", form));
  $("questions").append(...fields(questions));
  $("rare-questions").append(...fields(rareQuestions));
  $("rare").hidden = !$("rare-questions").children.length;
  $("make").hidden = !kind();
}

export function offerReports() {
  for (const radio of all("[name=kind]")) {
    radio.parentElement.hidden = !model().reports.includes(radio.value);
    radio.checked &&= !radio.parentElement.hidden;
  }
  form.elements.kind.value ||= model().reports[0];
  for (const select of all("[data-columns]", form)) {
    offer(select, state.read?.report_columns ?? []);
    if (!touched.has(select.name)) select.value = state.read?.obvious?.[select.name] ?? "";
  }
  if (!touched.has("reading_model")) form.elements.reading_model.value = model().readsTexts && state.model !== facts.readingModel ? state.model : "";
  askQuestions();
}

function choose() {
  if (made?.command !== facts.reports[kind()].command) forgetReport("");
  askQuestions();
}

export function showStudent(row) {
  form.elements.kind.value = "students";
  choose();
  makeReport(keptRows().indexOf(row) + 1);
}

function settingChanged({ target }) {
  if (target.name === "kind") return;
  touched.add(target.name);
  forgetReport("The settings have changed. Make the report again.");
}

form.addEventListener("input", settingChanged);
form.addEventListener("change", settingChanged);
form.addEventListener("change", ({ target }) => {
  if (target.name !== "kind") return;
  choose();
  if (made) show();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!reporting.isRunning) makeReport();
});
$("print").addEventListener("click", () => $("frame").firstChild.contentWindow.print());

for (const button of all("[data-as]")) {
  button.addEventListener("click", () => {
    if (downloading.isRunning) return;
    downloading.run("Making the table…", async (work) => {
      const files = await filesFor(formForExport(button.dataset.as), work);
      const [table, manifest] = Object.keys(files);
      Object.assign(downloaded, files);
      make("a", { href: files[table], download: table }).click();
      Object.assign($("manifest").querySelector("a"), { href: files[manifest], download: manifest });
      $("manifest").hidden = false;
      return `${table} is in your downloads.`;
    });
  });
}
$("copy").addEventListener("click", () => {
  // The clipboard's own interface exists only on localhost and over HTTPS.
  const put = (event) => {
    event.clipboardData.setData("text/plain", asTable());
    event.preventDefault();
  };
  document.addEventListener("copy", put);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", put);
  downloading.status.textContent = isCopied ? `Copied ${whatIsCopied()}, to paste into a spreadsheet.` : "Your browser did not allow copying.";
});
