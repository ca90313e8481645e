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

async function send(path, body, signal) {
  const isForm = body instanceof FormData;
  const headers = { ...authorization(), ...(isForm ? {} : { "Content-Type": "application/json" }) };
  const late = new AbortController();
  const timers = [
    setTimeout(() => ($("status").textContent = "The server is slow to answer. You can wait, or cancel."), SLOW_MS),
    setTimeout(() => late.abort(), GIVE_UP_MS),
  ];
  try {
    const request = { method: "POST", headers, body: isForm ? body : JSON.stringify(body) };
    const response = await fetch(path, { ...request, signal: AbortSignal.any([signal, late.signal]) });
    return { status: response.status, content: await response.blob() };
  } catch {
    if (late.signal.aborted) throw new Error(MESSAGES[504]);
    throw new Error(`The server cannot be reached${isForm ? ", or a file has changed since you chose it" : ""}. Try again.`);
  } finally {
    timers.forEach(clearTimeout);
  }
}

export async function post(path, body, signal) {
  for (let attempt = 1; ; attempt++) {
    const { status, content } = await send(path, body, signal);
    if (status === 200) return content;
    if (![429, 503].includes(status) || attempt === ATTEMPTS) {
      const reply = await content.text().then(JSON.parse).catch(() => ({}));
      throw new Error(MESSAGES[status] ?? reply.error ?? "The server failed. Try again.");
    }
    $("status").textContent = "The server is busy. Trying again…";
    await new Promise((resume) => setTimeout(resume, 500 * attempt));
  }
}

export const ask = async (path, body, signal) => JSON.parse(await (await post(path, body, signal)).text());

// Label in parts, each of which should take about a second, so that progress shows and cancelling is quick.
export async function labelAll(task, texts, signal, onProgress) {
  const results = [];
  let model, budget = 1500;
  while (results.length < texts.length) {
    const part = [], began = performance.now();
    for (let size = 0; size < budget && part.length < 512 && results.length + part.length < texts.length; ) {
      part.push(texts[results.length + part.length]);
      size += part.at(-1).length + 10;
    }
    const isTooLong = (text) => text.length > facts.limits.characters && [...text].length > facts.limits.characters;
    const reply = await ask(`v1/${task}`, { texts: part.map((text) => (isTooLong(text) ? "" : text.toWellFormed())) }, signal);
    if (model && model.fingerprint !== reply.model.fingerprint) throw new Error("The server's model has just changed. Label again.");
    model = reply.model;
    results.push(...reply.results.map((result, index) => (isTooLong(part[index]) ? { ...result, flags: ["too_long"] } : result)));
    budget = Math.min(500_000, Math.max(1500, budget * Math.min(2, 1000 / (performance.now() - began))));
    onProgress(results.length);
  }
  return { model, results };
}
