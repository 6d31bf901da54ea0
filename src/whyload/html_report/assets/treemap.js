// The treemap: area is the number of files, and colour the cost of working on the average one.

const TITLE_HEIGHT = 19;
const DEEPEST = 2;
const SHADES = 20;
// In square pixels. A smaller tile is only painted: thousands of buttons would be slow to draw.
const SMALLEST_OUTER = 250;
const SMALLEST_INNER = 700;
const TILE_KEYS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

const meanOf = (part) => part.total / part.count;
const shadeOf = (part) => Math.ceil((SHADES * (meanOf(part) - currentAgent().always)) / (root.most - currentAgent().always || 1));
const colourOf = (shade) => `color-mix(in oklab, var(--hot) ${percent(shade, SHADES)}, var(--cool))`;
// A folder with no folders in it is shown among its neighbours.
const mappedFolder = () => (currentFolder().parts ? currentFolder() : currentFolder().parent);

function describe(part) {
  const place = part.path || "the project root";
  return `${part.isLoose ? `Directly in ${place}` : part.path || "The whole project"}: ${plural(part.count, "file")}, `
    + `${number(meanOf(part))} tokens on average, ${number(part.most)} at most`;
}

function* placed(folder, box, depth) {
  for (const [part, place] of tiles(folder.parts, box)) {
    const isOpen = depth < DEEPEST && part.parts && place.width > 70 && place.height > 56;
    yield { part, ...place, isOpen, isOuter: depth === 0 };
    if (isOpen) {
      const inside = { x: place.x + 3, y: place.y + TITLE_HEIGHT, width: place.width - 6, height: place.height - TITLE_HEIGHT - 3 };
      yield* placed(part, inside, depth + 1);
    }
  }
}

function tileOf({ part, x, y, width, height, isOpen, isOuter }) {
  const [cost, about] = [number(meanOf(part)), describe(part)];
  const tell = () => (byId("pointed").textContent = about);
  const hasName = width > 42 && height > 20;
  const hasCost = hasName && !isOpen && height > 36 && width > 12 + 8 * cost.length;
  return element("button", {
    type: "button",
    className: `${isOpen ? "open" : ""} ${isOuter ? "outer" : ""}`,
    label: about,
    ariaCurrent: part === currentFolder(),
    tabIndex: -1,
    style: `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px; background: ${colourOf(shadeOf(part))}`,
    onfocus: tell,
    onpointerenter: tell,
    onclick: () => enter(part, { file: part.costliest }),
  }, hasName && element("span", {}, part.name), hasCost && element("span", {}, cost));
}

// One path for each shade.
function paintingOf(specks) {
  const outlines = new Map();
  for (const { part, x, y, width, height } of specks) {
    const shade = shadeOf(part);
    const gap = Math.min(1, width / 4, height / 4);
    outlines.set(shade, `${outlines.get(shade) ?? ""}M${x + gap / 2} ${y + gap / 2}h${width - gap}v${height - gap}h${gap - width}z`);
  }
  return shape("svg", { "aria-hidden": true }, ...[...outlines].map(([shade, d]) => shape("path", { d, fill: colourOf(shade) })));
}

function drawTreemap() {
  const map = byId("treemap");
  const box = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  const all = box.width ? [...placed(mappedFolder(), box, 0)] : []; // a hidden frame has no width
  const isButton = (tile) => tile.width * tile.height >= (tile.isOuter ? SMALLEST_OUTER : SMALLEST_INNER);
  map.replaceChildren(...all.filter(isButton).map(tileOf), paintingOf(all.filter((tile) => !isButton(tile))));
  map.querySelector(".outer")?.setAttribute("tabindex", 0);
  const crumbs = [];
  for (let folder = currentFolder(); folder; folder = folder.parent) crumbs.unshift(button(folder.name, () => enter(folder)), "/");
  byId("crumbs").replaceChildren(...crumbs);
  byId("tile").textContent = root.count ? describe(currentFolder()) : "The project has no files.";
  byId("pointed").textContent = "";
}

function drawScale() {
  const { harness: name, always } = currentAgent();
  byId("scale").replaceChildren(...(root.most > always
    ? [number(always), element("span", { className: "ramp" }), `${number(root.most)} tokens. A tile's area is its number of files.`]
    : [`From this launch folder, no read or edit makes ${name} add anything.`]));
}

function focusMap() {
  const tile = byId("treemap").querySelector(".outer[aria-current=true]") ?? byId("treemap").querySelector(".outer");
  (tile ?? byId("crumbs").lastElementChild).focus({ preventScroll: true });
  byId("pointed").textContent = "";
}

function enter(folder, changes = {}) {
  go({ folder: folder.path, file: currentFile(), ...changes });
  focusMap();
}

drawOn(["agent"], drawScale);
drawOn(["agent", "folder"], drawTreemap);
byId("treemap").onpointerleave = () => (byId("pointed").textContent = "");
byId("treemap").onkeydown = (event) => {
  const outer = [...byId("treemap").querySelectorAll(".outer")];
  if (event.key in TILE_KEYS && !event.altKey) moveFocus(event.target, outer[outer.indexOf(event.target) + TILE_KEYS[event.key]]);
  else if (event.key === "Backspace") enter(mappedFolder().parent ?? root);
  else return;
  event.preventDefault();
};
addEventListener("resize", () => {
  const hasFocus = [byId("treemap"), byId("crumbs")].some((part) => part.contains(document.activeElement));
  drawTreemap();
  if (hasFocus) focusMap();
});
