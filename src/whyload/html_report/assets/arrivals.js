// The box that picks a file, and what arrives when the agent works on it, the largest first.

const STEPS = ["launch", "read", "edit"];
const MOST_SUGGESTIONS = 8;
const OPEN_ARRIVALS = 8;
const NOTHING = { loads: [] };

const fileLink = (file) => pathButton(file, () => go({ file }));

function arrivalRow(row, group, largest) {
  const [step, label, tokens] = row;
  const { launch, launch_notes: launchNotes } = currentAgent();
  const notes = step ? group.notes : launchNotes;
  const note = [
    Object.hasOwn(notes, label) && notes[label],
    step > 0 && contextFiles.has(label) && launch.some(([, other]) => other === label) && "sent again, as it also came at launch",
  ].filter(Boolean).join("; ");
  return element("tr", { className: step ? "later" : "" },
    element("td", { className: "share", style: `--share: ${percent(tokens, largest)}` },
      element("span", { className: "path" }, ...breakable(label)),
      note && element("div", { className: /(^|; )sent /.test(note) ? "quiet doubt" : "quiet" }, ...breakable(note))),
    quiet("td", STEPS[step]),
    element("td", { className: "number" }, number(tokens)));
}

// `group` is null where the page does not know what the file adds. `hedge` goes before the total.
function arrivalsOf(group, hedge = "") {
  const { launch, always, uncounted } = currentAgent();
  const rows = largestFirst([...launch, ...(group?.loads ?? [])]);
  const tableOf = (some) => table([["what"], ["when"], ["tokens", "number"]], some.map((row) => arrivalRow(row, group, rows[0][2])));
  const rest = rows.length > OPEN_ARRIVALS + 1 ? rows.slice(OPEN_ARRIVALS) : [];
  const added = group ? `, ${group.loads.length ? number(tokensIn(group.loads)) : "nothing"} for this file` : "";
  return [
    element("p", { className: "total" },
      element("strong", {}, (hedge || (uncounted.length ? "At least " : "")) + plural(tokensIn(rows), "token")),
      quiet("span", `: ${number(always)} at launch${added}`)),
    rows.length > 0 && tableOf(rows.slice(0, rows.length - rest.length)),
    rest.length > 0 && element("details", {}, quiet("summary", `${number(rest.length)} smaller ones, with ${plural(tokensIn(rest), "token")} in all`), tableOf(rest)),
  ];
}

function answerForFile(file) {
  const group = groupOf(kindOfFile.get(file));
  return [
    group.refusal && element("p", { className: "doubt" }, `The agent cannot work on it: ${group.refusal}.`),
    ...arrivalsOf(group),
    group.loads.length > 0 && group.sample !== file && quiet("p", `Traced on ${group.sample}, which the same rules cover.`),
  ];
}

function suggestionsFor(path) {
  const [wanted, found] = [path.toLowerCase(), []];
  for (const file of kindOfFile.keys()) {
    if (file.toLowerCase().includes(wanted)) found.push(file);
    if (found.length === MOST_SUGGESTIONS) break;
  }
  return found;
}

function answerFor(typed) {
  const path = tidied(typed);
  if (kindOfFile.has(path)) return answerForFile(path);
  if (!path) return [quiet("p", "Type a file's path to see what it adds."), ...arrivalsOf(null)];
  if (`${path}/`.startsWith("../")) return [element("p", { className: "guess doubt" }, "That path is outside the project, so the report has no figure for it.")];
  const found = suggestionsFor(path);
  const choices = found.length > 0 && element("div", { id: "suggestions" }, quiet("p", "Pick one of the project's files:"), ...found.map((file) => element("div", {}, fileLink(file))));
  // A part of a known path is still being typed, unless it has a folder and a type of its own.
  const isWhole = /[\\/]/.test(typed) && extensionOf(nameOf(path)) && !found.some((file) => `/${file}`.toLowerCase().endsWith(`/${path}`.toLowerCase()));
  if (path.endsWith("/") && !choices) return [quiet("p", "The project has no such folder. Add a file's name.")];
  return [choices, ...(choices && !isWhole ? [] : guessFor(path))];
}

// The box grows with its text, so a long path keeps its name in sight.
function fitFileBox() {
  const box = byId("file");
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 2}px`;
}

drawOn(["agent", "folder", "file"], () => {
  const hadFocus = byId("arrivals").contains(document.activeElement);
  if (byId("file").value !== currentFile()) byId("file").value = currentFile();
  byId("file-label").textContent = `What ${currentAgent().harness} loads when it reads and edits`;
  fill("arrivals", ...answerFor(currentFile()));
  fitFileBox();
  if (hadFocus) byId("arrivals").focus();
});

byId("file").oninput = ({ target }) => go({ file: target.value.replace(/[\r\n]/g, "") }, "file");
byId("file").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  document.querySelector("#suggestions button")?.click();
};
addEventListener("resize", fitFileBox);
