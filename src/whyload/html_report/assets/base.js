// The page's data, and the helpers that every part draws with.

const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(2)}%`;
const labelOf = (harness) => harness.harness + (harness.basis === "observed" ? "" : "*");
const seriesColour = (index) => `var(--series-${index})`;
const tokensIn = (rows) => sum(rows.map(([, , tokens]) => tokens));
const largestFirst = (rows) => rows.toSorted((a, b) => b[2] - a[2]);

function series(words, most = 6) {
  const shown = words.length > most + 1 ? [...words.slice(0, most), `${number(words.length - most)} more`] : words;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : shown.join("");
}

function unpacked(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const embedded = byId("data");
const data = embedded.type === "application/gzip" ? await unpacked(embedded.text) : JSON.parse(embedded.text);
const byCost = data.harnesses.toSorted((a, b) => b.always - a.always);

// Content enters the page only as the children of these two. A string becomes text, never markup.
function element(tag, properties = {}, ...children) {
  const { style, label, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  if (style) node.style.cssText = style;
  if (label) node.setAttribute("aria-label", label);
  node.append(...children.filter(Boolean));
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const quiet = (tag, ...children) => element(tag, { className: "quiet" }, ...children);
const button = (text, onclick) => element("button", { type: "button", onclick }, text);
const fill = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));
// A long path wraps after a slash, and not inside a name.
const breakable = (text) => text.split(/(?<=\/)/).flatMap((piece) => [piece, element("wbr")]);
// Our messages put a command between backticks, as the terminal shows it.
const withCode = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? element("code", {}, piece) : piece));
const pathButton = (path, onclick) => element("button", { type: "button", className: "path link", onclick }, ...breakable(path));
const swatch = (index) => element("span", { className: "swatch", style: `background: ${seriesColour(index)}` });

// Each head is its text and its class.
function table(heads, rows) {
  const cells = heads.map(([text, className = ""]) => element("th", { className, scope: "col" }, text));
  return element("table", {}, element("thead", {}, element("tr", {}, ...cells)), element("tbody", {}, ...rows));
}

// A group of buttons is one stop for the Tab key, and the arrows move that stop.
function moveFocus(from, to) {
  if (!to) return;
  [from.tabIndex, to.tabIndex] = [-1, 0];
  to.focus();
}

byId("title").textContent = document.title = `Agent context in ${data.project}`;
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
