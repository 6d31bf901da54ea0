"""Run a team's own tests of its context."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.config import FILE_NAME, Expectation
from whyload.config.validation import line_of_entry
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain.sentences import holds, normalize
from whyload.explain.targets import TargetKind
from whyload.explain.why import Explanation, Verdict, diagnose
from whyload.model import Cause, Kind, Scenario, Status, Step, StepKind
from whyload.wording import clip

_DOCUMENTS = (".md", ".mdc", ".mdx", ".txt", ".rst")

EXPECTATION = Rule(
    id="expectation",
    severity=Severity.ERROR,
    summary=f"An expectation in {FILE_NAME} does not hold.",
    details="To reach an agent, text must be in the request whole. A skill, subagent or command "
    "named by `file` need only be on offer, and so need `text` that only commands hold. A warning "
    "where `never-reaches` holds only because its file or text is not in the project.",
    failing={
        FILE_NAME: '[[expect]]\ntext = "Run go vet"\nreaches = ["codex"]\ntouching = "go/a.go"\n',
        "go/AGENTS.md": "Run go vet.\n",
        "go/a.go": "",
    },
    passing={"go/AGENTS.md": None, "AGENTS.md": "Run go vet after a change to go/.\n"},
)
RULES = (EXPECTATION,)


def find(audit: Audit) -> Iterator[Fault]:
    for test, place in expectations_of(audit):
        blank = Fault(
            rule=EXPECTATION,
            harness=None,
            path=place.path,
            line=place.line,
            message="",
            fix="correct the expectation, or restore what it names",
            detail=detail_of(test),
        )
        yield from (_wrong_picks if test.task else _wrong_arrivals)(audit, test, blank)


def detail_of(test: Expectation) -> str:
    """Identify an expectation's faults, whichever line it moves to."""
    return repr(test)


def expectations_of(audit: Audit) -> Iterator[tuple[Expectation, Cause]]:
    """Yield each expectation with the place where it is written."""
    config = audit.workspace.config
    texts = {path: text for path, _, text in config.files}
    for test, (file, index) in zip(config.expect, config.expected_in, strict=True):
        yield test, Cause(file, line_of_entry(texts[file], "expect", index))


def _told(error: WhyloadError) -> str:
    return f"{error}; {error.hint}" if error.hint else str(error)


# Trigger tests


def _wrong_picks(audit: Audit, test: Expectation, blank: Fault) -> Iterator[Fault]:
    """A skill counts as picked if the router would load it or hint at it."""
    from whyload.runtime.estimate import Estimator
    from whyload.runtime.session import Outcome

    estimator = audit.tree.remember(("estimator", audit), lambda: Estimator(audit.workspace))
    task = f'"{clip(test.task or "", 60)}"'
    for names, is_wanted in ((test.picks, True), (test.never_picks, False)):
        for name in [names] if isinstance(names, str) else names:
            try:
                found = estimator.activation(name, test.task or "")
            except WhyloadError as error:
                yield replace(blank, message=_told(error))
                continue
            if (found.outcome is not Outcome.NO_MATCH) != is_wanted:
                should = "should" if is_wanted else "should not"
                yield replace(
                    blank,
                    message=f"{task} {should} pick {name}; by our estimate, {found.reason}",
                    fix="reword the skill's description, or change the expectation",
                )


# Tests of what arrives


def _wrong_arrivals(audit: Audit, test: Expectation, blank: Fault) -> Iterator[Fault]:
    root = audit.env.root
    if test.launch is not None and not audit.tree.is_folder(paths.join(root, test.launch)):
        yield replace(blank, message=f"the launch folder {test.launch} does not exist")
        return
    try:
        explanation = _explain(audit, test)
    except WhyloadError as error:
        if test.reaches:
            yield replace(blank, message=_told(error))
        elif not (test.text and _is_in_a_document(audit, test.text)):
            yield _idle(blank, _told(error))
        return
    breaches = list(_breaches(audit, test, explanation, blank))
    yield from breaches
    is_imagined = test.touching and not audit.tree.is_file(paths.join(root, test.touching))
    if is_imagined and not test.reaches and not breaches:
        yield _idle(blank, f"{test.touching} is not a file")


def _idle(blank: Fault, reason: str) -> Fault:
    """Make it only a warning, since a team may mean to keep out what is not there yet."""
    return replace(blank, message=f"it may test nothing: {reason}", severity=Severity.WARNING)


def _is_in_a_document(audit: Audit, text: str) -> bool:
    sentence = normalize(text)
    documents = (file for file in audit.files.files if file.endswith(_DOCUMENTS))
    return any(holds(audit.text(file), sentence) for file in documents)


def _explain(audit: Audit, test: Expectation) -> Explanation:
    workspace, root = audit.workspace, audit.env.root
    if test.file and not audit.tree.entry(paths.join(root, test.file)):
        raise WhyloadError(f"{test.file} does not exist")
    if test.launch is not None:
        env = replace(audit.env, cwd=paths.join(root, test.launch))
        workspace = Workspace(audit.tree, env, workspace.counter, settings=workspace.config)
    kinds = (StepKind.READ, StepKind.EDIT) if test.touching else ()
    steps = tuple(Step(kind, paths.join(root, test.touching or "")) for kind in kinds)
    harnesses = workspace.in_use(workspace.ids_meant_by([*test.reaches, *test.never_reaches]))
    target = paths.join(root, test.file) if test.file else test.text or ""
    scenario = Scenario(steps=steps, model=audit.scenario.model)
    kind = TargetKind.PATH if test.file else TargetKind.SENTENCE
    return diagnose(workspace, target, harnesses, scenario, kind)


def _breaches(
    audit: Audit, test: Expectation, explanation: Explanation, blank: Fault
) -> Iterator[Fault]:
    subject = test.file or f'"{clip(test.text or "", 60)}"'
    when = f" during work on {test.touching}" if test.touching else ""
    enough = _enough(test, {audit.kind_of(place.path) for place in explanation.target.places})
    meant_by = audit.workspace.ids_meant_by
    for verdict in explanation.verdicts:
        is_kept_out = verdict.status in (Status.SILENT, Status.MANUAL)
        if verdict.harness in meant_by(test.reaches) and verdict.status not in enough:
            should, fix = "should", _way_in(audit, test, verdict)
        elif verdict.harness in meant_by(test.never_reaches) and not is_kept_out:
            should, fix = "should not", "scope or move the text, or change the expectation"
        else:
            continue
        yield replace(
            blank,
            harness=verdict.harness,
            message=f"{subject} {should} arrive{when}, and is {verdict.status}: {verdict.reason}",
            fix=fix,
            causes=(Cause(blank.path, blank.line), Cause(verdict.path), *verdict.causes),
        )


def _enough(test: Expectation, holders: set[Kind | None]) -> tuple[Status, ...]:
    """List the statuses that count as arriving, given the kinds of file that hold the target.

    Text that has moved into a skill must fail its test, as the model may never ask for it.
    """
    if test.text and holders != {Kind.PROMPT}:
        return (Status.LOADED,)
    if holders == {Kind.RULE}:
        return Status.LOADED, Status.ELIGIBLE
    return Status.LOADED, Status.ELIGIBLE, Status.MANUAL


def _way_in(audit: Audit, test: Expectation, verdict: Verdict) -> str:
    is_on_offer = verdict.status in (Status.ELIGIBLE, Status.MANUAL)
    if test.text and is_on_offer and audit.kind_of(verdict.path) is not Kind.RULE:
        by_file = f'file = "{audit.show(verdict.path)}"'
        return f"put the text in a file that loads; if being on offer is enough, expect {by_file}"
    return verdict.fix or "scope or move the text, or change the expectation"
