// A row's result in words.
import { facts, make } from "./dom.js";
import { labelOf, model } from "./state.js";

const DOUBTS = ["short", "not_english", "padding"];
export const line = (className, ...content) => make("p", { className }, ...content);
export const nameOf = (label) => (model().ordinal ? label : (model().meanings[label]?.[0] ?? label));
export const isDoubted = (result) => result.flags.some((flag) => DOUBTS.includes(flag));
// Between two levels, a close call says next to nothing about which labels are wrong.
const isClose = (result) => result.close_call && !model().ordinal;

export const needsALook = ({ doubt, label, result }) =>
  !label && Boolean(doubt || (result && (!result.label || isClose(result) || isDoubted(result))));

export function notesOn({ label, result }) {
  if (label) return ["Set by hand."];
  return result ? [...result.flags.map((flag) => facts.flags[flag]), isClose(result) && "A close call."].filter(Boolean) : [];
}

export function why({ words, references, clauses }) {
  const heaviest = Math.max(...words.map((each) => each.weight), 0.001);
  const marked = words.flatMap(({ word, weight }) => [weight >= heaviest / 2 ? make("mark", {}, word) : word, " "]);
  const labelled = (each) => `“${each.text}” (${nameOf(each.label)})`;
  return make("div", { className: "why" },
    line("", make("span", { className: "quiet" }, "The words that mattered: "), ...marked),
    clauses.length && line("warning", `Double-barrelled: ${clauses.map(labelled).join(" and ")}.`),
    references.length && line("quiet", `Like the ${model().example} ${labelled(references[0])}.`),
  );
}

// Its paragraphs. Some may be false, for `make` to leave out.
export function verdict(row) {
  const { result } = row, [name, meaning] = model().meanings[labelOf(row)] ?? [];
  const heading = (standing) => line("", make("strong", {}, standing), model().ordinal && name !== labelOf(row) && name && ` ${name}`);
  if (row.label) return [heading(nameOf(row.label)), line("yours", `Your label.${result?.label ? ` The model's is ${result.standing}.` : ""}`)];
  if (!result) return [line("quiet", "Not labelled yet.")];
  const warnings = result.flags.filter((flag) => !result.label || DOUBTS.includes(flag)).map((flag) => line("warning", facts.flags[flag]));
  if (warnings.length || !result.label) return [...warnings, result.label && line("quiet", `For what it is worth: ${result.standing}.`)];
  const [rival] = Object.entries(result.probabilities).filter(([label]) => label !== result.label).sort((a, b) => b[1] - a[1]);
  const isNearNone = !rival || (result.label in result.probabilities && result.confidence - rival[1] > 0.1);
  return [
    heading(result.standing),
    isClose(result) && line("warning", `A close call with ${isNearNone ? "none of the labels" : nameOf(rival[0])}.`),
    result.set && (model().ordinal || result.set.length > 1) && line("quiet", `Plausible: ${result.range ?? result.set.map(nameOf).join(" or ")}.`),
    meaning && !model().readsTexts && line("quiet meaning", meaning),
    ...result.flags.map((flag) => line("quiet", facts.flags[flag])),
  ];
}
