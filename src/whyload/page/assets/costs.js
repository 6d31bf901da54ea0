function capOf(cap) {
  const where = cap.folder === "." ? "" : ` from ${cap.folder}/`;
  return element("span", { className: cap.used > cap.limit ? "over" : "" },
    element("meter", { max: cap.limit, value: cap.used, high: cap.limit * 0.9, optimum: 0, label: cap.name }),
    `${cap.name}${where}: ${number(cap.used)} of ${number(cap.limit)} ${cap.unit}`);
}

function costOf(harness, largest) {
  const parts = Object.entries(harness.sources);
  const segments = parts.map(([name, tokens], index) => tokens > 0 && element("span", {
    title: `${name}: ${number(tokens)} tokens`,
    style: { width: `${(100 * tokens) / largest}%`, background: seriesColour(index) },
  }));
  const spoken = parts.filter(([, tokens]) => tokens).map(([name, tokens]) => `${name} ${number(tokens)}`);
  const own = harness.own === null ? " yours; its own unknown" : ` of ${number(harness.always + harness.own)} are yours`;
  return element("div", { className: "cost" },
    element("strong", {}, labelOf(harness)),
    element("div", { className: "stack", role: "img", label: spoken.join(", ") || "nothing" }, ...segments),
    element("span", { className: "number" }, element("strong", {}, number(harness.always)), element("span", { className: "quiet" }, own)),
    element("div", { className: "caps quiet" },
      harness.start_failure && element("span", { className: "over" }, harness.start_failure),
      ...harness.caps.filter((cap) => cap.used).slice(0, 4).map(capOf)));
}

{
  const largest = Math.max(1, ...data.harnesses.map((harness) => sum(Object.values(harness.sources))));
  byId("costs").append(
    legend(Object.keys(data.harnesses[0].sources), (name) => data.harnesses.some((harness) => harness.sources[name])),
    ...data.harnesses.map((harness) => costOf(harness, largest)));
}
