const STEPS = ["launch", "read", "edit"];
const MOST_SUGGESTIONS = 30;

function showArrivals(file = "") {
  byId("file").value = file;
  const group = kindOfFile.has(file) ? groupOf(kindOfFile.get(file)) : { traced: true, loads: [] };
  let total = 0;
  const row = (when) => ([step, name, tokens]) => element("tr", {},
    element("td", { className: "quiet" }, when ?? STEPS[step]),
    element("td", { className: "path" }, name),
    element("td", { className: "number" }, number(tokens)),
    element("td", { className: "number quiet" }, number((total += tokens))));
  const rows = [...data.harnesses[view.harness].launch.map(row()), ...group.loads.map(row(group.traced ? undefined : "later"))];
  const remark = !group.traced ? "These cover the file. In a project this large, `whyload trace` gives their order."
    : group.loads.length ? "" : "Work on this file adds nothing.";
  byId("arrivals").replaceChildren(
    table([["at"], ["what"], ["tokens", "number"], ["total", "number"]], rows),
    element("p", { className: "quiet" }, remark));
}

byId("file").oninput = ({ target: { value } }) => {
  const options = [];
  for (const file of kindOfFile.keys()) {
    if (file.includes(value) && options.push(element("option", { value: file })) === MOST_SUGGESTIONS) break;
  }
  byId("suggestions").replaceChildren(...options);
  if (kindOfFile.has(value)) showArrivals(value);
  else byId("arrivals").replaceChildren(element("p", { className: "quiet" }, "Pick one of the project's files."));
};

chooseHarness(0);
