// The file-by-agent matrix, its filters, and the dialog that explains a cell.

const ROWS_AT_ONCE = 30;
const CELL_KEYS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
// Each word that a cell can hold, with its class and its meaning.
const MARKS = {
  always: ["good", "on every request"],
  scoped: ["lazy", "once the agent works on a matching file"],
  "on-demand": ["lazy", "when the model picks it"],
  invoked: ["lazy", "when it is called by name"],
  settings: ["setup", "read as settings, so the file's own text costs nothing"],
  cut: ["doubt", "only in part"],
  elsewhere: ["doubt", "only if the agent starts in another folder"],
  unknown: ["doubt", "depends on code that was not run"],
  shadowed: ["bad", "another file takes its place"],
  refused: ["bad", "found, and not accepted"],
  off: ["unread", "switched off"],
  empty: ["unread", "nothing to send"],
  never: ["unread", "not loaded"],
};
const MARK_OF_CODE = { "launch-folder": "elsewhere", unpredictable: "unknown", shadowed: "shadowed", disabled: "off", empty: "empty" };
// "Never" is also the filter for these, since they do not load either.
const KINDS_OF_NEVER = ["shadowed", "refused", "off"];
const SETTINGS_KINDS = ["settings", "hook", "mcp"];
const EVERY_AGENT = "*";
const STATUS_WORDS = { silent: "not loaded", partial: "cut" };

function cellOf(packed, file) {
  if (!packed) return { status: "silent", mark: "never", reason: "this agent does not come across it", always: 0 };
  const [status, tier, phase, reason, fix, causes, code, always, notes] = packed;
  const loaded = tier && !always && SETTINGS_KINDS.includes(file.kind) ? "settings" : tier;
  const mark = status === "partial" ? "cut" : (loaded ?? MARK_OF_CODE[code] ?? (phase === "bind" ? "refused" : "never"));
  return { status, tier, phase, mark, always, reason: data.texts[reason], fix: data.texts[fix], causes: data.texts[causes], notes: data.texts[notes] };
}

// What every request pays for comes first; bundled files, settings and what is not the project's own, come last.
function sortedFiles() {
  const files = data.files.map((file) => {
    const cells = file.cells.map((packed) => cellOf(packed, file));
    const isAside = file.note && file.note !== "personal";
    const isEager = cells.some((cell) => cell.tier === "always" && cell.always);
    const rank = isAside ? 3 : isEager ? 0 : ["resource", ...SETTINGS_KINDS].includes(file.kind) ? 2 : 1;
    return { ...file, cells, rank, searched: [file.path, ...file.links].join("\n").toLowerCase() };
  });
  return files.sort((a, b) => a.rank - b.rank || b.tokens - a.tokens);
}

const matrix = { files: sortedFiles(), found: [] };
const usedMarks = Object.keys(MARKS).filter((mark) => matrix.files.some((file) => hasMark(file, mark)));

function explain(file, harness, cell) {
  const facts = {
    [labelOf(harness)]: cell.tier && cell.status !== "partial" ? MARKS[cell.mark][1] : STATUS_WORDS[cell.status] ?? cell.status,
    Why: cell.reason + (cell.phase ? ` [${cell.phase}]` : ""),
    Cost: cell.always && `${plural(cell.always, "token")} on every request`,
    Note: cell.notes,
    See: cell.causes !== file.path && cell.causes,
    Suggestion: cell.fix,
  };
  const entries = Object.entries(facts).filter(([, value]) => value);
  byId("why-title").textContent = file.path;
  byId("why-facts").replaceChildren(...entries.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, ...withCode(String(value)))]));
  byId("why").showModal();
}

function rowOf(file) {
  const cells = file.cells.map((cell, index) => element("td", {}, element("span", { className: "whose quiet", ariaHidden: true }, labelOf(data.harnesses[index])), element("button", {
    type: "button",
    className: `mark ${MARKS[cell.mark][0]}`,
    label: `${file.path} in ${data.harnesses[index].harness}: ${cell.mark}`,
    tabIndex: -1,
    onclick: () => explain(file, data.harnesses[index], cell),
  }, cell.mark)));
  const notes = [file.note, file.links.length > 0 && `also as ${file.links.join(", ")}`].filter(Boolean).join("; ");
  return element("tr", {},
    element("th", { className: "path", scope: "row" }, ...breakable(file.path), notes && quiet("span", ` (${notes})`)),
    element("td", { className: "number" }, SETTINGS_KINDS.includes(file.kind) ? "–" : number(file.tokens)), ...cells);
}

function addRows() {
  const body = byId("matrix").querySelector("tbody");
  body.append(...matrix.found.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(rowOf));
}

function hasMark(file, mark) {
  const fits = (cell) => cell.mark === mark || (mark === "never" && KINDS_OF_NEVER.includes(cell.mark));
  if (view.for === EVERY_AGENT) return file.cells.every(fits);
  return file.cells.some((cell, index) => fits(cell) && (!view.for || data.harnesses[index].harness === view.for));
}

function drawMatrix() {
  if (byId("search").value !== view.search) byId("search").value = view.search;
  byId("for").value = view.for;
  const words = view.search.toLowerCase().replaceAll("\\", "/").split(/\s+/).map((word) => word.replace(/^\.\//, ""));
  const searched = matrix.files.filter((file) => words.every((word) => file.searched.includes(word)));
  matrix.found = view.mark ? searched.filter((file) => hasMark(file, view.mark)) : searched;
  for (const filter of byId("marks").children) {
    filter.textContent = `${filter.value} ${number(searched.filter((file) => hasMark(file, filter.value)).length)}`;
    filter.ariaPressed = filter.value === view.mark;
    filter.hidden = !usedMarks.includes(filter.value) && filter.value !== view.mark;
  }
  const heads = [["file"], ["tokens", "number"], ...data.harnesses.map((harness) => [labelOf(harness), "harness"])];
  byId("matrix").replaceChildren(table(heads, []));
  byId("matrix").scrollTop = 0;
  addRows();
  byId("matrix").querySelector("button")?.setAttribute("tabindex", 0);
  byId("shown").textContent = `This shows ${number(matrix.found.length)} of ${plural(matrix.files.length, "file")}. Pick a cell to see why.`;
}

// A button that shows only the files with this mark.
function filterOf([mark, [className, meaning]]) {
  const onclick = () => go({ mark: view.mark === mark ? "" : mark });
  return element("button", { type: "button", className: `mark ${className}`, value: mark, title: meaning, onclick });
}

byId("matrix").onkeydown = (event) => {
  const cell = event.target.closest("td");
  if (!cell || event.altKey || !(event.key in CELL_KEYS)) return;
  const [down, right] = CELL_KEYS[event.key];
  const { rows } = cell.closest("table");
  if (cell.parentNode.rowIndex + down === rows.length) addRows();
  moveFocus(event.target, rows[cell.parentNode.rowIndex + down]?.cells[cell.cellIndex + right]?.querySelector("button"));
  event.preventDefault();
};
byId("matrix").onscroll = ({ target }) => {
  if (target.scrollTop + 1.5 * target.clientHeight > target.scrollHeight) addRows();
};
byId("search").oninput = ({ target }) => go({ search: target.value }, "search");
byId("for").onchange = ({ target }) => go({ for: target.value });
byId("for").append(new Option("any agent", ""), new Option("every agent", EVERY_AGENT), ...data.harnesses.map((each) => new Option(labelOf(each), each.harness)));
byId("matrix").style.setProperty("--harnesses", data.harnesses.length);
byId("marks").append(...Object.entries(MARKS).map(filterOf));
byId("legend").textContent = usedMarks.map((mark) => `${mark} = ${MARKS[mark][1]}`).join("; ");
drawOn(["search", "mark", "for"], drawMatrix);
