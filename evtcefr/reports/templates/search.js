// A long table gets a search box, and shows its first rows until all are asked for.
const FIRST = 25;
for (const frame of document.querySelectorAll(".searched")) {
  const rows = [...frame.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const box = make("input", { type: "search", placeholder: "Search this table", ariaLabel: "Search this table" });
  const count = make("span", { role: "status" });
  const more = make("button", { type: "button", textContent: "Show all", className: "controls" });
  const controls = make("p", { className: "controls" });
  let most = FIRST;
  const show = () => {
    const wanted = box.value.trim().toLowerCase();
    let found = 0;
    rows.forEach((row, index) => {
      const matches = texts[index].includes(wanted);
      row.hidden = !matches;
      row.classList.toggle("later", matches && ++found > most);
    });
    count.textContent = `${Math.min(found, most)} of ${found} rows`;
    more.hidden = found <= most;
  };
  box.addEventListener("input", show);
  more.addEventListener("click", () => {
    most = Infinity;
    show();
    frame.focus({ preventScroll: true });
  });
  frame.tabIndex = -1;
  controls.append(box, count);
  frame.before(controls);
  frame.after(more);
  show();
}
