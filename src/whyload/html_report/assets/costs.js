// For each agent, a bar of what your files cost on every request, and the size limits that are near.

const MOST_CAPS = 3;
const MOST_FOLDED_CAPS = 20;
const NEARLY_FULL = 0.9;
const EXPLAINED = { Listings: "Names and descriptions of skills, subagents and rules" };

function capOf(cap) {
  const where = cap.folder === data.launched_in ? "" : `, if it starts in ${cap.folder}/`;
  const className = cap.used > cap.limit ? "over" : cap.used > cap.limit * NEARLY_FULL ? "tight" : "";
  const filled = percent(Math.min(cap.used, cap.limit), cap.limit);
  return element("span", { className },
    element("span", { className: "gauge", style: `--share: ${filled}` }),
    `${cap.name}: ${number(cap.used)} of ${number(cap.limit)} ${cap.unit}${where}`);
}

function uncountedOf({ uncounted }) {
  if (uncounted.length < 2) return uncounted.length > 0 && element("span", { className: "tight" }, ...withCode(`The total is incomplete: ${uncounted[0]}.`));
  return element("details", {}, element("summary", { className: "tight" }, `The total is incomplete, for ${uncounted.length} reasons`),
    ...uncounted.map((line) => element("span", {}, ...withCode(line))));
}

function capsOf(agent) {
  // An agent's own skills use part of a listing's limit, even if the project has none.
  const caps = agent.caps.filter((cap) => cap.used * 2 > cap.limit && (!cap.name.includes("listing") || agent.on_demand || agent.invoked));
  const more = caps.slice(MOST_CAPS);
  const summary = element("summary", { className: more.some((cap) => cap.used > cap.limit) ? "over" : "" }, plural(more.length, "more size limit"));
  const rest = element("details", {}, summary, ...more.slice(0, MOST_FOLDED_CAPS).map(capOf),
    more.length > MOST_FOLDED_CAPS && element("span", {}, ...withCode("`whyload show --all` lists every one.")));
  return element("div", { className: "caps quiet" },
    agent.start_failure && element("span", { className: "over" }, agent.start_failure),
    uncountedOf(agent),
    ...caps.slice(0, MOST_CAPS).map(capOf),
    more.length > 0 && rest);
}

// The first source is what is built in. It would dwarf the others, so it has a column and no bar.
const sourcesOf = (agent) => Object.entries(agent.sources).map(([name, tokens], index) => ({ name: EXPLAINED[name] ?? name, tokens, index })).slice(1);

function costOf(agent) {
  const sources = sourcesOf(agent).filter((source) => source.tokens);
  const segments = sources.map(({ name, tokens, index }) => element("span", {
    title: `${name}: ${plural(tokens, "token")}`,
    style: `width: ${percent(tokens, byCost[0].always)}; background: ${seriesColour(index)}`,
  }, element("span", {}, number(tokens))));
  const spoken = sources.map(({ name, tokens }) => `${name} ${number(tokens)}`).join(", ");
  return element("div", { className: "cost" },
    element("strong", { className: "agent" }, labelOf(agent)),
    element("span", { className: "number quiet" }, agent.own === null ? "unknown" : number(agent.own)),
    element("strong", { className: "number" }, number(agent.always) + (agent.uncounted.length ? "+" : "")),
    element("div", { className: "stack", role: "img", label: spoken || "nothing" }, ...segments),
    capsOf(agent));
}

{
  const used = sourcesOf(byCost[0]).filter((_, at) => byCost.some((agent) => sourcesOf(agent)[at].tokens));
  byId("sources").append(...used.map(({ name, index }) => element("span", {}, swatch(index), name)),
    element("span", {}, "Built in is the agent's own prompt and tools."));
  byId("costs").append(...byCost.map(costOf));
}
