// The dearest folders and their rules, since on the map a small one may be a sliver.

const RANKED_AT_ONCE = 6;
const MOST_RULES_NAMED = 3;
const MOST_ALIKE_NAMED = 40;

// Folders whose dearest file brings the same texts share an entry.
function rankedFolders() {
  const [entries, keys] = [new Map(), new Map()];
  for (const part of leavesOf(root)) {
    const { loads } = groupOf(kindOfFile.get(part.costliest));
    if (!loads.length) continue;
    if (!keys.has(loads)) keys.set(loads, loads.join("\n"));
    const key = keys.get(loads);
    if (!entries.has(key)) entries.set(key, { loads, tokens: tokensIn(loads), parts: [] });
    entries.get(key).parts.push(part);
  }
  return [...entries.values()].sort((a, b) => b.tokens - a.tokens);
}

function folderLink(part) {
  return pathButton(part.path || "./", () => {
    go({ folder: part.path, file: part.costliest });
    byId("file-label").scrollIntoView({ block: "nearest" });
  });
}

function rankedRow({ loads, tokens, parts }, largest) {
  const [first, ...alike] = parts.toSorted((a, b) => a.path.length - b.path.length);
  const where = alike.every((part) => part.path.startsWith(first.path)) ? " in it" : "";
  const rules = largestFirst(loads).map(([, label, cost]) => `${label} (${number(cost)})`);
  const others = alike.slice(0, MOST_ALIKE_NAMED).map((part) => element("div", {}, folderLink(part)));
  return element("tr", {},
    element("td", { className: "share", style: `--share: ${percent(tokens, largest)}` },
      folderLink(first),
      alike.length === 1 && others[0],
      alike.length > 1 && element("details", { className: "quiet" }, element("summary", {}, `and ${plural(alike.length, "more folder")}${where}`), ...others,
        alike.length > others.length && `These are the first ${others.length}.`)),
    quiet("td", ...breakable(series(rules, MOST_RULES_NAMED))),
    element("td", { className: "number" }, `+${number(tokens)}`));
}

function drawRanking(shown = RANKED_AT_ONCE) {
  const entries = rankedFolders();
  const rows = entries.slice(0, shown).map((entry) => rankedRow(entry, entries[0].tokens));
  const showMore = () => {
    drawRanking(shown * 4);
    byId("ranking").querySelector("tbody").rows[shown].querySelector("button").focus();
  };
  byId("ranking").hidden = !rows.length;
  fill("ranking",
    element("h3", {}, `The dearest folders for ${currentAgent().harness}`),
    table([["folder"], ["what its dearest file adds"], ["tokens", "number"]], rows),
    entries.length > shown && element("p", {}, button(`Show more of the ${number(entries.length)}`, showMore)));
}

drawOn(["agent"], drawRanking);
