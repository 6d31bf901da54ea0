// The headline, findings and advice, and their counts under the title.

const OPEN_ARTICLES = 10;
const ACTIONS = { delete: "delete it", agent: "make it a subagent", prompt: "make it a command", document: "move it to a document, and leave a link" };
const SEVERITY_CLASSES = { error: "bad", warning: "doubt", note: "lazy" };

function findingOf(finding) {
  return element("article", {},
    element("strong", { className: SEVERITY_CLASSES[finding.severity] }, `${finding.severity} `),
    element("code", {}, finding.path + (finding.line ? `:${finding.line}` : "")),
    quiet("span", ` ${finding.rule}`),
    element("p", {}, ...withCode(finding.message)),
    finding.fix && quiet("p", ...withCode(finding.fix_traced ? `Fix: ${finding.fix}` : finding.fix.replace(/^s/, "S"))));
}

function proposalOf(proposal) {
  const [home, ...globs] = proposal.home.split(" ");
  const action = ACTIONS[home] ?? `make it a ${home}`;
  return element("article", {},
    element("strong", { className: "good" }, `saves ${plural(proposal.saved, "token")} a request `),
    element("code", {}, proposal.place),
    quiet("span", ` ${proposal.title}`),
    element("p", {}, action, globs.length > 0 && " for ", element("code", {}, globs.join(" ")), `: ${proposal.evidence}`),
    proposal.caveat && quiet("p", proposal.caveat),
    quiet("p", element("code", {}, `whyload move ${proposal.id}`)));
}

function folded(summary, items, articleOf) {
  return items.length > 0 && element("details", {}, element("summary", {}, summary), ...items.map(articleOf));
}

function listOf(items, articleOf, ifNone) {
  const rest = items.slice(OPEN_ARTICLES);
  return items.length ? [...items.slice(0, OPEN_ARTICLES).map(articleOf), folded(`${number(rest.length)} more`, rest, articleOf)] : [ifNone];
}

// With nothing to check, "no faults" would read as praise.
const isEmpty = !data.files.length && !data.findings.length && data.harnesses.every((agent) => !agent.always && !agent.uncounted.length);

function drawHeadline() {
  const agents = [...new Set(data.unmodelled.map(({ agent }) => agent))];
  const nothing = `${agents.length ? "No agent that whyload models has context" : "There is no agent context"} in ${data.project}. An AGENTS.md at the project root reaches most agents.`;
  byId("headline").textContent = isEmpty ? nothing : data.headline;
  byId("unmodelled").textContent = agents.length ? `whyload does not model ${series(agents)}, so it cannot say what loads there.` : "";
  if (isEmpty) for (const section of document.querySelectorAll("section:not(#run, #history), #summary, footer")) section.hidden = true;
}

// The address holds the view, so a link scrolls to its section and leaves the address alone.
function link(part, className, text) {
  const onclick = (event) => {
    event.preventDefault();
    Object.assign(byId(`${part}-title`), { tabIndex: -1 }).focus({ preventScroll: true });
    byId(`${part}-title`).scrollIntoView();
  };
  return element("a", { href: `#${part}-title`, className: `mark ${className}`, onclick }, text);
}

drawHeadline();
{
  const [errors, warnings, notes] = Object.keys(SEVERITY_CLASSES).map((severity) => data.findings.filter((finding) => finding.severity === severity));
  const moves = data.advice.toSorted((a, b) => b.saved - a.saved);
  const findings = [...listOf([...errors, ...warnings], findingOf, "No faults."), folded(plural(notes.length, "note"), notes, findingOf)];
  byId("findings").append(...findings.filter(Boolean));
  byId("advice").append(...listOf(moves, proposalOf, "No always-on section has a clearly cheaper home.").filter(Boolean));

  byId("summary").append(...[
    errors.length > 0 && link("findings", "bad", plural(errors.length, "error")),
    warnings.length > 0 && link("findings", "doubt", plural(warnings.length, "warning")),
    errors.length + warnings.length === 0 && link("findings", "good", "no faults"),
    moves.length > 0 && link("advice", "good", `${plural(moves.length, "section")} could move`),
    link("matrix", "lazy", plural(data.files.length, "context file")),
    data.launched_in !== "." && quiet("span", `Launched in ${data.launched_in}/.`),
    !data.complete && quiet("span", "The project is larger than whyload's limit, so not all of it was searched."),
  ].filter(Boolean));
  byId("documented").hidden = data.harnesses.every((harness) => harness.basis === "observed");
}
