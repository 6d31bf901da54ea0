const SMALLEST_TILE = 36; // square pixels
const TITLE_HEIGHT = 19;
const kindOfFile = new Map();
const root = { name: data.project, path: "", folders: new Map(), files: [], parent: null };
const view = { harness: 0, folder: root, low: 0, high: 0 };

for (const [path, files] of data.folders) {
  let node = root;
  for (const name of path ? path.split("/") : []) {
    if (!node.folders.has(name)) {
      node.folders.set(name, { name, path: `${node.path}${name}/`, folders: new Map(), files: [], parent: node });
    }
    node = node.folders.get(name);
  }
  node.files = files;
  for (const [name, kind] of files) kindOfFile.set(node.path + name, kind);
}

function groupOf(kind) {
  return data.harnesses[view.harness].groups[data.kinds[kind][view.harness]];
}

// Gives each folder its number of files, their total cost, and the file that costs most.
function weigh(node, costs) {
  const own = { name: "its files", path: node.path, count: node.files.length, total: 0, most: -1 };
  for (const [name, kind] of node.files) {
    own.total += costs[kind];
    if (costs[kind] > own.most) Object.assign(own, { most: costs[kind], worst: node.path + name });
  }
  const inner = [...node.folders.values()].map((folder) => weigh(folder, costs));
  node.parts = [...inner, own].filter((part) => part.count).sort((a, b) => b.count - a.count);
  const heaviest = node.parts.reduce((a, b) => (b.most > a.most ? b : a), own);
  return Object.assign(node, {
    count: sum(node.parts.map((part) => part.count)),
    total: sum(node.parts.map((part) => part.total)),
    most: heaviest.most,
    worst: heaviest.worst,
  });
}

// A squarified layout: each row grows for as long as that makes its tiles more nearly square.
function* tiles(parts, { x, y, width, height }) {
  const scale = (width * height) / sum(parts.map((part) => part.count));
  for (let start = 0, end = 0; start < parts.length; start = end) {
    const side = Math.min(width, height);
    let area = 0;
    for (let best = Infinity; end < parts.length; end++) {
      const grown = area + parts[end].count * scale;
      const ratio = Math.max((side ** 2 * parts[start].count * scale) / grown ** 2, grown ** 2 / (side ** 2 * parts[end].count * scale));
      if (ratio > best) break;
      [best, area] = [ratio, grown];
    }
    const depth = area / side;
    let along = 0;
    for (const part of parts.slice(start, end)) {
      const length = (part.count * scale) / depth;
      yield [part, width >= height ? { x, y: y + along, width: depth, height: length } : { x: x + along, y, width: length, height: depth }];
      along += length;
    }
    if (width >= height) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
}

function tile(part, box, isParent, isOuter) {
  const mean = part.total / part.count;
  const heat = view.high > view.low ? (mean - view.low) / (view.high - view.low) : 0;
  const about = `${part.path || "the root"}: ${plural(part.count, "file")}, ${number(mean)} tokens on average, ${number(part.most)} at most`;
  const hasRoom = box.width > 38 && box.height > 17;
  return element("button", {
    type: "button",
    className: isParent ? "parent" : "",
    title: about,
    label: about,
    tabIndex: isOuter ? 0 : -1, // an inner tile is reached through its parent
    style: {
      left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px`,
      padding: hasRoom ? "" : "0",
      background: `color-mix(in oklab, var(--hot) ${Math.round(100 * heat)}%, var(--cool))`,
    },
    onclick: () => {
      showArrivals(part.worst);
      if (part.folders?.size) enter(part);
    },
  }, hasRoom && element("span", {}, part.name), hasRoom && !isParent && box.height > 34 && element("span", {}, number(mean)));
}

function* drawn(node, box, depth) {
  for (const [part, place] of tiles(node.parts, box)) {
    if (place.width * place.height < SMALLEST_TILE) continue;
    const isParent = depth < 2 && part.folders?.size > 0 && place.width > 70 && place.height > 56;
    yield tile(part, place, isParent, depth === 0);
    if (isParent) {
      const inside = { x: place.x + 3, y: place.y + TITLE_HEIGHT, width: place.width - 6, height: place.height - TITLE_HEIGHT - 3 };
      yield* drawn(part, inside, depth + 1);
    }
  }
}

function drawTreemap() {
  const map = byId("treemap");
  const crumbs = [];
  for (let node = view.folder; node; node = node.parent) {
    const folder = node;
    crumbs.unshift(element("button", { type: "button", onclick: () => enter(folder) }, folder.name), "/");
  }
  byId("crumbs").replaceChildren(...crumbs);
  map.replaceChildren(...drawn(view.folder, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }, 0));
  byId("scale").replaceChildren(number(view.low), element("span", { className: "ramp" }),
    `${number(view.high)} of your tokens, for the average file. Area shows files.`);
}

function enter(folder) {
  view.folder = folder;
  drawTreemap();
  byId("treemap").querySelector("button")?.focus({ preventScroll: true });
}

function chooseHarness(index) {
  view.harness = index;
  const always = data.harnesses[index].always;
  const costs = data.kinds.map((_, kind) => always + sum(groupOf(kind).loads.map((load) => load[2])));
  weigh(root, costs);
  Object.assign(view, { low: always, high: Math.max(always, root.most) });
  [...byId("harnesses").children].forEach((button, at) => button.setAttribute("aria-pressed", at === index));
  drawTreemap();
  showArrivals(kindOfFile.has(byId("file").value) ? byId("file").value : root.worst);
}

byId("harnesses").append(...data.harnesses.map((harness, index) =>
  element("button", { type: "button", onclick: () => chooseHarness(index) }, labelOf(harness))));
addEventListener("resize", drawTreemap);
