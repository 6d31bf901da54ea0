const ROWS_AT_ONCE = 150;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// The word in a cell, and its class.
function markOf([status, tier, phase]) {
  if (status === "partial") return ["cut", "cut"];
  if (tier) return [tier, tier];
  return phase === "bind" ? ["refused", "refused"] : phase === "activate" ? ["elsewhere", "cut"] : ["never", "unread"];
}

function explain(file, harness, [status, tier, phase, ...texts]) {
  const [reason, fix, causes] = texts.map((index) => data.texts[index]);
  const facts = { [labelOf(harness)]: [status, tier].filter(Boolean).join(", "), Phase: phase, Why: reason, See: causes, Fix: fix };
  const entries = Object.entries(facts).filter(([, value]) => value);
  byId("why").replaceChildren(
    element("h3", { id: "why-title" }, file.path),
    element("dl", {}, ...entries.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    element("button", { type: "button", onclick: () => byId("why").close() }, "Close"));
  byId("why").showModal();
}

function rowOf(file) {
  const cells = data.harnesses.map((harness, index) => {
    const cell = file.cells[index] ?? ["silent", null, "materialize"];
    const [word, className] = markOf(cell);
    const label = `${file.path} in ${harness.harness}: ${word}`;
    return element("td", {}, element("button", { type: "button", className, label, tabIndex: -1, onclick: () => explain(file, harness, cell) }, word));
  });
  return element("tr", {},
    element("th", { className: "path", scope: "row" }, file.path, file.note && element("span", { className: "quiet" }, ` (${file.note})`)),
    element("td", { className: "number" }, number(file.tokens)), ...cells);
}

function drawMatrix(most = ROWS_AT_ONCE) {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const found = data.files.filter((file) => words.every((word) => file.path.toLowerCase().includes(word)));
  const heads = [["file"], ["tokens", "number"], ...data.harnesses.map((harness) => [labelOf(harness)])];
  byId("matrix").replaceChildren(table(heads, found.slice(0, most).map(rowOf)));
  byId("matrix").querySelector("button")?.setAttribute("tabindex", 0);
  const more = found.length > most && element("button", { type: "button", onclick: () => drawMatrix(most * 4) }, "Show more");
  byId("shown").replaceChildren(`${number(Math.min(most, found.length))} of ${plural(found.length, "file")}. A cell says why; arrow keys move. `, more || "");
}

// The table is one stop for the Tab key, and the arrows move inside it.
byId("matrix").onkeydown = (event) => {
  const cell = event.target.closest("td");
  if (!cell || !(event.key in ARROWS)) return;
  const [down, right] = ARROWS[event.key];
  const next = cell.closest("table").rows[cell.parentNode.rowIndex + down]?.cells[cell.cellIndex + right]?.querySelector("button");
  event.preventDefault();
  if (next) {
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }
};
byId("search").oninput = () => drawMatrix();

{
  const rank = (file) => (file.note && file.note !== "personal" ? 2 : file.cells.some((cell) => cell?.[1] === "always") && file.tokens ? 0 : 1);
  data.files.sort((a, b) => rank(a) - rank(b) || b.tokens - a.tokens);
  drawMatrix();
}
