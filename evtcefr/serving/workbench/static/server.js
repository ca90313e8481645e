// Requests, and what to tell a person when one fails.
import { $, facts } from "./dom.js";

const SLOW_MS = 15_000, GIVE_UP_MS = 330_000, ATTEMPTS = 4;
const MESSAGES = {
  401: "That key was not accepted. Copy it again, or ask whoever runs this server for it.",
  403: "This server answers only the computer that it runs on. Ask whoever runs it for access.",
  408: "The upload stalled. Check your connection, and try again.",
  413: "That is too much to send at once. Split it into smaller files.",
  429: "The server is busy with other people's texts. Wait a moment, and try again.",
  502: "The server is not answering just now. Try again in a minute.",
  503: "The model is starting or stopping. Try again in a minute.",
  504: "The server took too long to answer. Try again in a minute.",
};

// Mail and word processors wrap a key in quotes, and slip invisible characters into it.
function authorization() {
  if (!$("key")) return {};
  const key = $("key").value.replace(/\p{Cf}/gu, "").trim().replace(/^[“”„‘’«]+|[“”‘’»]+$/g, "").replace(/^(["'])(.+)\1$/, "$2");
  if (!key) throw new Error("Enter the key first. Whoever runs this server has it.");
  // A header holds bytes, and the server compares the key's bytes in UTF-8.
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` };
}

async function send(path, body, { signal, say }) {
  const isForm = body instanceof FormData;
  const headers = { ...authorization(), ...(isForm ? {} : { "Content-Type": "application/json" }) };
  const late = new AbortController();
  const timers = [
    setTimeout(() => say("The server is slow to answer, and may be loading a model. You can wait, or cancel."), SLOW_MS),
    setTimeout(() => late.abort(), GIVE_UP_MS),
  ];
  try {
    const request = { method: "POST", headers, body: isForm ? body : JSON.stringify(body) };
    const response = await fetch(path, { ...request, signal: AbortSignal.any([signal, late.signal]) });
    return { status: response.status, reply: await response.json().catch(() => null) };
  } catch {
    if (late.signal.aborted) throw new Error(MESSAGES[504]);
    throw new Error("The server cannot be reached. Try again.");
  } finally {
    timers.forEach(clearTimeout);
  }
}

// `work` is what an Activity gives.
export async function ask(path, body, work) {
  for (let attempt = 1; ; attempt++) {
    const { status, reply } = await send(path, body, work);
    work.signal.throwIfAborted();
    if (status === 200 && reply) return reply;
    if (![429, 503].includes(status) || attempt === ATTEMPTS) throw new Error(MESSAGES[status] ?? reply?.error ?? "The server failed. Try again.");
    work.say("The server is busy. Trying again…");
    await new Promise((resume) => setTimeout(resume, 500 * attempt));
  }
}

const isTooLong = ({ text }) => text.length > facts.limits.characters && [...text].length > facts.limits.characters;

export async function askAbout(model, rows, work, options = {}) {
  const texts = rows.map((row) => (isTooLong(row) ? "" : row.text.toWellFormed()));
  const stems = rows.some((row) => row.stem) ? { stems: rows.map((row) => row.stem.toWellFormed()) } : {};
  const reply = await ask(`v1/${model}`, { texts, ...stems, ...options }, work);
  return { ...reply, results: reply.results.map((result, index) => (isTooLong(rows[index]) ? { ...result, flags: ["too_long"] } : result)) };
}

// Label in parts, each of which should take about a second, so that progress shows and cancelling is quick.
export async function* labelInParts(model, rows, work) {
  for (let done = 0, budget = 1500; done < rows.length; ) {
    const part = [], began = performance.now();
    for (let size = 0; size < budget && part.length < 512 && done < rows.length; done++) {
      part.push(rows[done]);
      size += rows[done].text.length + rows[done].stem.length + 10;
    }
    yield [part, await askAbout(model, part, work)];
    budget = Math.min(500_000, Math.max(1500, budget * Math.min(2, 1000 / (performance.now() - began))));
    work.say(`Labelled ${done.toLocaleString("en")} of ${rows.length.toLocaleString("en")}…`, done / rows.length);
  }
}
