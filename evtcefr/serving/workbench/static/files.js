// The files that a person chooses or drops, each with its path below the folder that they chose.
import { $, facts } from "./dom.js";

async function below(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader(), found = [];
  for (let part; found.length <= facts.limits.files && (part = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const each of part) found.push(...(await below(each)));
  }
  return found;
}

// Both lists together, each file as its bytes. Those can be kept in the tab's history, and do not change on disk.
export async function joined(earlier, chosen) {
  const files = [...new Map([...earlier, ...chosen])], { megabytes, files: most } = facts.limits;
  if (files.length > most || files.reduce((sum, [, file]) => sum + (file.size ?? file.byteLength), 0) > megabytes * 2 ** 20) {
    throw new Error(`This page takes at most ${megabytes} MB, in ${most.toLocaleString("en")} files, so these were not added. Label them in parts.`);
  }
  const unreadable = (name) => () => Promise.reject(new Error(`Your browser cannot open ${name}, so nothing was added.`));
  return Promise.all(files.map(async ([name, file]) => [name, file instanceof Blob ? await file.arrayBuffer().catch(unreadable(name)) : file]));
}

export function onFiles(take) {
  const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);
  for (const kind of ["files", "folder"]) {
    $(`choose-${kind}`).addEventListener("click", () => $(kind).click());
    $(kind).addEventListener("change", () => {
      if ($(kind).files.length) take(named($(kind).files));
      $(kind).value = "";
    });
  }
  const over = (isOver) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", isOver);
  };
  document.addEventListener("dragover", over(true));
  document.addEventListener("dragleave", over(false));
  document.addEventListener("drop", async (event) => {
    over(false)(event);
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const files = entries.length ? (await Promise.all(entries.map(below))).flat() : named(event.dataTransfer.files);
    if (files.length) take(files);
  });
}
