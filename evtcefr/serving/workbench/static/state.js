// All that the page knows. It lives in this browser tab's history, and never on the server.
import { facts } from "./dom.js";

const FIELDS = ["text", "stem", "scale"];
const fresh = () => ({
  model: document.querySelector("[name=model]").value,
  files: [], // each a name and its bytes
  pasted: "",
  byLine: false,
  reading: {}, // the options for reading the files
  read: null, // what the server found in them
  rows: [], // each with its cells as they stand, those that were read as `original`, and a `result`
  labelledBy: null, // the model's description, once it has labelled the rows
  fingerprint: null, // of the model that gave the rows' results
});

export const state = history.state?.model in facts.models ? history.state : fresh();
export const model = () => facts.models[state.model];
export const keptRows = () => state.rows.filter((row) => !row.isRemoved);
export const isAdded = (row) => !row.original;
export const isReworded = (row) => isAdded(row) || row.text !== row.original.text || row.stem !== row.original.stem;
export const isEdited = (row) => isReworded(row) || row.scale !== row.original.scale;
export const labelOf = (row) => row.label || row.result?.label;

export function save() {
  try {
    history.replaceState(state, "");
  } catch {
    history.replaceState(null, ""); // it is too large, and an older state would mislead
  }
}

// A text that is read again keeps its result and its corrections, as when a further file is dropped.
export function takeRows(found) {
  const keyOf = ({ file, text, stem }) => JSON.stringify([file?.split("/").at(-1), text, stem]);
  const earlier = new Map();
  for (const own of Map.groupBy(state.rows, (row) => row.index).values()) {
    const key = keyOf(own[0].original);
    earlier.set(key, [...(earlier.get(key) ?? []), own]);
  }
  state.rows = found.flatMap((cells, index) => {
    const original = { text: "", stem: "", scale: "", label: "", ...cells };
    const row = { ...original, index, original };
    const [before, ...added] = earlier.get(keyOf(original))?.shift() ?? [];
    if (!before) return [row];
    const changes = [...FIELDS, "label"].filter((name) => before[name] !== before.original[name]);
    const kept = [...changes, "isRemoved", "result", "explanation"].map((name) => [name, before[name]]);
    return [{ ...row, ...Object.fromEntries(kept) }, ...added.map((each) => ({ ...each, index }))];
  });
}

export function forgetResults() {
  state.labelledBy = null;
  for (const row of state.rows) row.result = row.explanation = undefined;
}

function correctionOf(row) {
  if (row.isRemoved) return isAdded(row) ? [] : [{ row: row.index, action: "remove" }];
  const changes = [...FIELDS, "label"].filter((name) => row[name] !== row.original?.[name]);
  const cells = Object.fromEntries(changes.map((name) => [name, row[name].toWellFormed()]));
  return changes.length ? [{ row: row.index, action: isAdded(row) ? "add" : "change", ...cells }] : [];
}

export function formWithFiles() {
  const form = new FormData();
  for (const [name, bytes] of state.files) form.append("files", new Blob([bytes]), name);
  for (const [name, value] of Object.entries(state.reading)) form.append(name, value);
  return form;
}

// The server keeps nothing, so each request brings the files, the results and the corrections.
export function formForExport(kind) {
  const asFile = (content) => new Blob([JSON.stringify(content)]);
  const read = state.rows.filter((row) => !isAdded(row));
  const form = state.files.length ? formWithFiles() : new FormData();
  if (!state.files.length) {
    const lines = read.map((row) => `${JSON.stringify({ text: row.original.text.toWellFormed() })}\n`);
    form.append("files", new Blob(lines), "pasted text");
    form.append("input_format", "jsonl");
  }
  const results = read.map((row) => (isReworded(row) ? null : (row.result ?? null)));
  form.append("results", asFile({ model: state.labelledBy, results }), "results.json");
  form.append("corrections", asFile(state.rows.flatMap(correctionOf)), "corrections.json");
  form.append("as", kind);
  form.append("all_files", true);
  return form;
}
