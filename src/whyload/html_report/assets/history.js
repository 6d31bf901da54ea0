// Each agent's cost on every request over the latest commits, and the commits that added most.

const COMMITS_SHOWN = 5;
const dayOf = (date) => date.split("T")[0];

// Where each point lies from 0 to 1. A commit's date may lie before its parent's, or all may be the same.
function placesOf(points, lastDate) {
  const times = points.map((point) => Date.parse(point.date)).sort((a, b) => a - b);
  const span = Math.max(times.at(-1), Date.parse(lastDate)) - times[0];
  const room = 0.97; // the last cost needs some width, even if the last commit set it
  return times.map((time, at) => room * (span > 0 ? (time - times[0]) / span : at / times.length));
}

function historyRow(agent, points, places, most) {
  const costs = points.map((point) => point.always[agent.harness]);
  const steps = costs.map((cost, at) => `H${places[at]}V${most - cost}`).join("");
  const figures = [costs[0], Math.max(...costs), costs.at(-1)];
  const frame = { viewBox: `0 0 1 ${most}`, preserveAspectRatio: "none", role: "img", "aria-label": `From ${number(figures[0])} to ${plural(figures[2], "token")}` };
  return element("tr", {},
    element("th", { scope: "row" }, labelOf(agent)),
    element("td", { className: "trend" }, shape("svg", frame, shape("path", { d: `M0 ${most}${steps}H1V${most}z` }))),
    ...figures.map((tokens) => element("td", { className: "number" }, number(tokens))));
}

const growthOf = (point) => Math.max(...Object.values(point.added));

function commitOf(point) {
  const payers = Object.keys(point.added).filter((agent) => point.added[agent] === growthOf(point));
  return element("article", {},
    element("strong", {}, `+${number(growthOf(point))} `),
    element("span", { className: "subject" }, point.subject),
    quiet("div", `${point.commit.slice(0, 8)}, on ${dayOf(point.date)}: ${series(point.files, 3)}, for ${series(payers, 4)}`));
}

function drawHistory({ start, points: changes, commits, last_date: lastDate, is_cut_short: isShallow }) {
  const points = [start, ...changes].filter(Boolean);
  const span = `the ${start ? "last " : ""}${plural(commits, "commit")}`;
  byId("history-lead").textContent = `${changes.length ? number(changes.length) : "None"} of ${span} changed what an agent loads on every request.`
    + (isShallow ? " This clone is shallow, so the history starts late." : "");
  if (!changes.length) return;
  const most = Math.max(1, ...points.flatMap((point) => Object.values(point.always)));
  const places = placesOf(points, lastDate);
  const rows = byCost.filter((agent) => agent.harness in points[0].always).map((agent) => historyRow(agent, points, places, most));
  const largest = changes.filter((point) => growthOf(point) > 0).sort((a, b) => growthOf(b) - growthOf(a)).slice(0, COMMITS_SHOWN);
  fill("history-body",
    table([["agent"], [`${dayOf(points[0].date)} to ${dayOf(lastDate)}`, "span"], ["first", "number"], ["peak", "number"], ["last", "number"]], rows),
    largest.length > 0 && element("h3", {}, "The commits that added most"),
    ...largest.map(commitOf));
}

if (data.history) {
  byId("history").hidden = false;
  drawHistory(data.history);
}
