const OPEN_FINDINGS = 20;

function findingOf(finding) {
  return element("article", {},
    element("strong", { className: finding.severity }, `${finding.severity} `),
    element("code", {}, finding.path + (finding.line ? `:${finding.line}` : "")),
    element("span", { className: "quiet" }, ` ${finding.rule}`),
    element("p", {}, finding.message),
    finding.fix && element("p", { className: "quiet" }, `Fix: ${finding.fix}`));
}

function proposalOf(proposal) {
  return element("article", {},
    element("strong", {}, `Save ${number(proposal.saved)} tokens a request: `),
    element("code", {}, proposal.place), ` to a ${proposal.home}`,
    element("p", {}, proposal.evidence),
    element("p", { className: "quiet" }, `${proposal.caveat ?? ""} `, element("code", {}, `whyload move ${proposal.id}`)));
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function stackedArea(turns) {
  const [width, height, left, bottom] = [1000, 260, 60, 22];
  const names = Object.keys(turns[0]);
  const points = turns.length > 1 ? turns : [turns[0], turns[0]];
  const most = points.reduce((high, turn) => Math.max(high, sum(Object.values(turn))), 1);
  const at = (tokens, index) => `${left + ((width - left) * index) / (points.length - 1)},${(height - bottom) * (1 - tokens / most)}`;
  let floor = points.map(() => 0);
  const areas = names.map((name, index) => {
    const top = floor.map((below, turn) => below + points[turn][name]);
    const outline = [...top.map(at), ...floor.map(at).reverse()].join(" ");
    floor = top;
    return shape("polygon", { points: outline, fill: seriesColour(index) }, shape("title", {}, name));
  });
  const text = (x, y, anchor, words) => shape("text", { x, y, "text-anchor": anchor }, words);
  const about = `Tokens by source over ${plural(turns.length, "turn")}, ${number(most)} at most`;
  return [
    legend(names, (name) => turns.some((turn) => turn[name])),
    shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": about }, ...areas,
      text(left - 8, 12, "end", number(most)), text(left - 8, height - bottom, "end", "0"),
      text(left, height - 4, "start", "turn 1"), text(width, height - 4, "end", `turn ${turns.length}`)),
  ];
}

{
  const grave = data.findings.filter((finding) => finding.severity !== "note").slice(0, OPEN_FINDINGS);
  const rest = data.findings.slice(grave.length);
  byId("findings").append(
    ...(grave.length ? grave.map(findingOf) : ["No faults."]),
    rest.length ? element("details", {}, element("summary", {}, `${number(rest.length)} more`), ...rest.map(findingOf)) : "");
  byId("advice").append(...(data.advice.length ? data.advice.map(proposalOf) : ["No always-on section has a clearly cheaper home."]));
  const count = (severity) => plural(data.findings.filter((finding) => finding.severity === severity).length, severity);
  byId("summary").textContent = `${plural(data.files.length, "context file")}, ${count("error")}, ${count("warning")}.` +
    (data.complete ? "" : " The project is larger than whyload's limit, so not all of it was searched.");
  if (data.run?.length) {
    byId("run").hidden = false;
    byId("run").append(...stackedArea(data.run));
  }
}
