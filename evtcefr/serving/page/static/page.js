"use strict";
// What a person typed reaches the page through textContent alone, so markup in it stays text.

const $ = (id) => document.getElementById(id);
const copyOf = (template) => $(template).content.cloneNode(true);
const chosenTask = () => document.querySelector("[name=task]:checked");
const SHOWN_CHARACTERS = 300;
const FLAGS = {
  empty: "there is nothing to read",
  truncated: "only its beginning was read",
  windowed: "it is long, and was read in parts",
  short: "it is too short to judge well",
  not_english: "it does not seem to be English",
};
let latestRequest = 0;

function suitTask() {
  $("by-line").checked = chosenTask().dataset.unit === "item";
}

function drawBar(label, probability, decided) {
  const row = copyOf("bar");
  row.querySelector("tr").classList.toggle("decided", decided);
  row.querySelector("th").textContent = label;
  row.querySelector("meter").value = probability;
  row.querySelector("meter").setAttribute("aria-label", label);
  row.querySelector(".number").textContent = probability.toFixed(2);
  return row;
}

function drawResult(text, { label, confidence, probabilities, flags, set, range }, model) {
  const item = copyOf("result");
  const characters = [...text];
  item.querySelector(".text").textContent =
    characters.slice(0, SHOWN_CHARACTERS).join("") + (characters.length > SHOWN_CHARACTERS ? "…" : "");
  item.querySelector("h2").textContent = label ? `${label} (${confidence.toFixed(2)})` : "Not classified";
  if (label && !(label in probabilities)) {
    item.querySelector(".quiet").textContent =
      `No ${model.calibration ? "unscaled " : ""}score reaches the threshold, ${model.threshold.toFixed(2)}.`;
  }
  if (set) {
    const coverage = Number((100 * model.calibration.coverage).toFixed(2));
    item.querySelector(".set").textContent = `At ${coverage}% coverage: ${range ?? set.join(" or ")}.`;
  }
  item.querySelector(".flags").textContent = flags
    .map((flag) => (flag in FLAGS ? `Flagged ${flag}: ${FLAGS[flag]}.` : `Flagged ${flag}.`))
    .join(" ");
  for (const [name, probability] of Object.entries(probabilities)) {
    item.querySelector("tbody").append(drawBar(name, probability, name === label));
  }
  return item;
}

async function ask(texts) {
  const headers = { "Content-Type": "application/json" };
  if ($("key")) headers.Authorization = `Bearer ${$("key").value}`;
  const response = await fetch(`v1/${chosenTask().value}`, {
    method: "POST",
    headers,
    body: JSON.stringify({ texts }),
  }).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error ?? `The server answered ${response.status}. Try again.`);
  return reply;
}

async function submit(event) {
  event.preventDefault();
  const request = ++latestRequest;
  const typed = $("texts").value;
  const texts = ($("by-line").checked ? typed.split("\n") : [typed]).filter((text) => text.trim());
  for (const id of ["results", "error", "model"]) $(id).replaceChildren();
  $("status").textContent = "Working…";
  try {
    if (!texts.length) throw new Error("Type or paste a text first.");
    const { model, results } = await ask(texts);
    if (request !== latestRequest) return;
    $("results").append(...results.map((result, index) => drawResult(texts[index], result, model)));
    const count = `${results.length} ${results.length === 1 ? "result" : "results"}.`;
    $("status").textContent = [count, model.notice].filter(Boolean).join(" ");
    $("model").textContent =
      `Model ${model.name}, fingerprint ${model.fingerprint}. ` +
      (model.calibration
        ? `Its probabilities were calibrated on ${model.calibration.texts} labelled texts.`
        : "It is not calibrated, so its probabilities are scores, not chances.");
  } catch (error) {
    if (request !== latestRequest) return;
    $("status").textContent = "";
    $("error").textContent = error.message;
  }
}

document.querySelector("fieldset").addEventListener("change", suitTask);
$("form").addEventListener("submit", submit);
suitTask();
