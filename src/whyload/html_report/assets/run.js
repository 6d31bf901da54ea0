// A real run's sources as a stacked area over its turns.

const SOURCE_NAMES = {
  harness: "Built in",
  personal: "Personal files",
  root: "Root files",
  scoped: "Nested files and rules",
  listings: "Names and descriptions",
  skills: "Skills",
  hooks: "Hook output",
  read: "Tool output",
  conversation: "Conversation",
};
const totalOf = (turn) => sum(Object.values(turn));

// A turn is one unit wide. Its top is flat, as a request has one size.
function areasOf(turns, most) {
  const edge = (heights) => heights.flatMap((height, at) => [`${at},${most - height}`, `${at + 1},${most - height}`]);
  let floor = turns.map(() => 0);
  return Object.keys(turns[0]).map((source, index) => {
    const top = floor.map((below, at) => below + turns[at][source]);
    const points = [...edge(top), ...edge(floor).reverse()].join(" ");
    floor = top;
    return shape("polygon", { points, fill: seriesColour(index) });
  });
}

function notesOn({ compactions, not_recorded: unrecorded, passed_over: passedOver }) {
  const skipped = passedOver.join(", ");
  return [
    compactions.length > 0 && "A dashed line is a compaction.",
    "The built-in prompt, tool output and conversation are estimated at four characters a token.",
    unrecorded && `Not recorded, and so predicted from today's files: ${unrecorded}.`,
    skipped && `Passed over: ${skipped}.`,
  ].filter(Boolean).join(" ");
}

function drawRun(turns, about) {
  const totals = turns.map(totalOf);
  const most = totals.reduce((a, b) => Math.max(a, b), 1);
  const used = Object.keys(turns[0]).map((source, index) => ({ source, index })).filter(({ source }) => turns.some((turn) => turn[source]));
  const slider = Object.assign(byId("turn"), { max: turns.length, oninput: () => showTurn(slider.valueAsNumber) });

  function showTurn(turn) {
    const usage = about.usage[turn - 1];
    slider.value = turn;
    slider.ariaValueText = `Turn ${turn}: ${plural(totals[turn - 1], "token")}`;
    byId("cursor").style.cssText = `left: ${percent(turn - 1, turns.length)}; width: ${percent(1, turns.length)}`;
    byId("turn-sources").replaceChildren(
      element("p", {}, element("strong", {}, slider.ariaValueText)),
      ...used.toReversed().map(({ source, index }) => element("div", {},
        element("span", {}, swatch(index), SOURCE_NAMES[source]), element("span", { className: "number" }, number(turns[turn - 1][source])))),
      quiet("p", usage && `The provider counted ${number(usage)}.`));
  }

  const compactions = about.compactions.map((turn) => shape("line", { x1: turn - 1, x2: turn - 1, y1: 0, y2: most }));
  const spoken = `Tokens by source over ${plural(turns.length, "turn")}, ${number(most)} at most`;
  const frame = { viewBox: `0 0 ${turns.length} ${most}`, preserveAspectRatio: "none", role: "img", "aria-label": spoken };
  byId("chart").prepend(shape("svg", frame, ...areasOf(turns, most), ...compactions));
  byId("chart").onpointermove = ({ clientX }) => {
    const { left, width } = byId("chart").getBoundingClientRect();
    showTurn(Math.max(1, Math.min(turns.length, Math.ceil((turns.length * (clientX - left)) / width))));
  };
  byId("axis").append(...[most, most / 2, 0].map((tokens) => element("span", {}, number(tokens))));
  byId("run-notes").textContent = notesOn(about);
  showTurn(totals.lastIndexOf(most) + 1 || 1);
}

if (data.run) {
  const { harness, version } = data.about_run;
  byId("run").hidden = false;
  byId("run-title").textContent = `A run of ${[harness, version].filter(Boolean).join(" ")}, in ${plural(data.run.length, "turn")}`;
  if (data.run.length) drawRun(data.run, data.about_run);
  else byId("run-body").replaceChildren("The transcript holds no request.");
}
