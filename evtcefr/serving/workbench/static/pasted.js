// Pasted lines as items. An item that is copied from a PDF or an e-mail may wrap over several.

const MARKER = /^(?:\(?\d{1,3}[.):]|\(?[a-z][.)]|[A-Za-z]{1,6}\d{1,3}[.:)]|[•▪◦*–-])\s/;
const ENDED = /(?:[.?!…:]["”’)]*|\(R\)\.?|\*)$/;
const LEADS_ON = /(?:,|\b(?:a|an|the|my|our|your|their|and|or|but|because|than|that|if|when|of|to|in|for|with|about))$/;
const WRAPPED_FROM = 40;

function continues(item, last, line, { isMarked, mostEnd, width }) {
  if (MARKER.test(line)) return false;
  const beginsSmall = /^\p{Ll}/u.test(line), isFull = last.length >= Math.max(WRAPPED_FROM, 0.7 * width);
  if (isMarked && MARKER.test(item)) return !ENDED.test(last) || isFull;
  if (ENDED.test(last)) return false;
  // Items that were typed without capitals also begin with a small letter.
  if (beginsSmall) return !/^\p{Ll}/u.test(item) || LEADS_ON.test(last);
  return mostEnd && (isFull || LEADS_ON.test(last));
}

export function itemsIn(typed) {
  const lines = typed.split("\n").map((line) => line.trim()), filled = lines.filter(Boolean);
  const layout = {
    isMarked: filled.filter((line) => MARKER.test(line)).length > 1,
    mostEnd: filled.filter((line) => ENDED.test(line)).length >= filled.filter((line) => !/^\p{Ll}/u.test(line)).length / 2,
    width: filled.reduce((most, line) => Math.max(most, line.length), 0),
  };
  const items = [];
  lines.forEach((line, index) => {
    const last = lines[index - 1];
    if (!line) return;
    if (!last || !continues(items.at(-1), last, line, layout)) items.push(line);
    else items.push(`${items.pop()}${/\p{L}-$/u.test(last) ? "" : " "}${line}`);
  });
  return items;
}
