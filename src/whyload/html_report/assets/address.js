// The view lives in the address, so a reload, a link, Back and Forward all restore it.

// An empty value stands for the default. `file` is null until one is chosen, as its box may be blank.
const DEFAULT_VIEW = { agent: "", folder: "", file: null, search: "", mark: "", for: "" };
const view = { ...DEFAULT_VIEW };
const drawings = [];
let lastTyped = null;

// `draw` runs at the start, and whenever one of these keys of the view changes.
function drawOn(keys, draw) {
  drawings.push({ keys, draw, drawn: null });
}

function redraw() {
  for (const drawing of drawings) {
    const state = JSON.stringify(drawing.keys.map((key) => view[key]));
    if (state !== drawing.drawn) drawing.draw();
    drawing.drawn = state;
  }
}

function addressOfView() {
  const chosen = Object.entries(view).filter(([key, value]) => value !== DEFAULT_VIEW[key]);
  return `#${String(new URLSearchParams(chosen)).replaceAll("%2F", "/")}`;
}

// A run of keystrokes in one box, which `typed` names, is one step for Back.
function go(changes, typed = null) {
  const before = addressOfView();
  Object.assign(view, changes);
  if (addressOfView() === before) return;
  try {
    history[typed && typed === lastTyped ? "replaceState" : "pushState"](null, "", addressOfView());
  } catch {
    // A sandboxed frame may refuse, and the page still works there.
  }
  lastTyped = typed;
  byId("stale").hidden = true;
  redraw();
}

// An address may be edited, or come from an older report. What this one lacks falls back, and is named.
function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const [key, usual] of Object.entries(DEFAULT_VIEW)) view[key] = asked.get(key) ?? usual;
  const agents = data.harnesses.map((each) => each.harness);
  const missing = [];
  for (const [key, noun, known] of [["agent", "agent", agents], ["for", "agent", [...agents, EVERY_AGENT]], ["mark", "filter", Object.keys(MARKS)]]) {
    if (!view[key] || known.includes(view[key])) continue;
    missing.push(`no ${noun} “${view[key]}”`);
    view[key] = "";
  }
  const path = tidied(view.folder).replace(/([^/])$/, "$1/");
  if (!folderAt.has(path)) missing.push(`no folder “${view.folder}”`);
  view.folder = nearestFolder(path).path;
  byId("stale").textContent = `This report has ${[...new Set(missing)].join(" and ")}, so it shows the nearest view that it has.`;
  byId("stale").hidden = !missing.length;
  lastTyped = null;
  redraw();
}

// The page opens on the dearest agent for which folders differ, if there is one.
const usualAgent = byCost.find(({ groups }) => groups.some((group) => group.loads.length)) ?? byCost[0];
const currentAgent = () => data.harnesses.find((each) => each.harness === view.agent) ?? usualAgent;
const currentFolder = () => folderAt.get(view.folder);
const currentFile = () => view.file ?? currentFolder().costliest;
const groupOf = (kind) => currentAgent().groups[data.kinds[kind][data.harnesses.indexOf(currentAgent())]];

drawOn(["agent"], () => {
  const { always, groups, harness } = currentAgent();
  const column = data.harnesses.indexOf(currentAgent());
  const costOfGroup = groups.map((group) => always + tokensIn(group.loads));
  weigh(root, data.kinds.map((groupsOfKind) => costOfGroup[groupsOfKind[column]]));
  for (const each of byId("harnesses").children) each.ariaPressed = each.value === harness;
});

// Each agent has a costliest file of its own, so the one on show is written down before the agent changes.
byId("harnesses").append(...byCost.map((each) =>
  Object.assign(button(labelOf(each), () => go({ agent: each.harness, file: currentFile() })), { value: each.harness })));
