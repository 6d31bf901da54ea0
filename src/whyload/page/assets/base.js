"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const number = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const labelOf = (harness) => harness.harness + (harness.basis === "observed" ? "" : "*");
const seriesColour = (index) => `var(--series-${index % 9})`;

// The only way in which content enters the page. A string child becomes text, never markup.
function element(tag, properties = {}, ...children) {
  const { style, label, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  Object.assign(node.style, style);
  if (label) node.setAttribute("aria-label", label);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

function table(heads, rows) {
  const head = element("tr", {}, ...heads.map(([text, className = ""]) => element("th", { className }, text)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
}

function legend(names, isUsed = () => true) {
  const entries = names.map((name, index) => isUsed(name) &&
    element("span", {}, element("span", { className: "swatch", style: { background: seriesColour(index) } }), name));
  return element("div", { className: "legend quiet" }, ...entries);
}

byId("title").textContent = document.title = `Agent context in ${data.project}`;
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
