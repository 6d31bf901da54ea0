// The MCP servers and the plugins, with what each costs each agent.

const PART_NOUNS = { instruction: "instruction file", skill: "skill", agent: "subagent", prompt: "command", hook: "hook", mcp: "server" };

function serverCost(agent, name) {
  if (agent.unmeasured.includes(name)) return element("span", { className: "doubt" }, "not measured");
  if (Object.hasOwn(agent.server_tokens, name)) return number(agent.server_tokens[name]);
  return agent.mcp_servers.includes(name) ? "0" : quiet("span", "not loaded");
}

function drawServers() {
  const agents = byCost.filter((agent) => agent.mcp_servers.length || agent.unmeasured.length);
  const names = [...new Set(agents.flatMap((agent) => [...agent.mcp_servers, ...agent.unmeasured]))].sort();
  const dearest = (name) => Math.max(...agents.map((agent) => (Object.hasOwn(agent.server_tokens, name) ? agent.server_tokens[name] : 0)));
  const rows = names.sort((a, b) => dearest(b) - dearest(a)).map((name) => element("tr", {},
    element("th", { className: "path", scope: "row" }, name),
    ...agents.map((agent) => element("td", { className: "number" }, serverCost(agent, name)))));
  byId("servers").hidden = !rows.length;
  fill("servers-body", table([["server"], ...agents.map((agent) => [labelOf(agent), "number"])], rows));
  byId("unmeasured").hidden = !agents.some((agent) => agent.unmeasured.length);
}

function pluginRow([agent, { plugin, always, on_demand: onDemand, invoked, parts }]) {
  const counts = Object.entries(PART_NOUNS).filter(([kind]) => parts[kind]).map(([kind, noun]) => plural(parts[kind], noun));
  return element("tr", {},
    element("th", { scope: "row" }, element("span", { className: "path" }, plugin), quiet("div", series(counts) || "no part that loads")),
    element("td", {}, labelOf(agent)),
    ...[always, onDemand + invoked].map((tokens) => element("td", { className: "number" }, number(tokens))));
}

function drawPlugins() {
  const plugins = byCost.flatMap((agent) => agent.plugins.map((plugin) => [agent, plugin])).sort(([, a], [, b]) => b.always - a.always);
  byId("plugins").hidden = !plugins.length;
  fill("plugins-body", table([["plugin"], ["agent"], ["every request", "number"], ["if triggered", "number"]], plugins.map(pluginRow)));
}

drawServers();
drawPlugins();
