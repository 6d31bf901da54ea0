"""A team's own tests for its context."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.config import FILE_NAME, Expectation, line_of_entry
from whyload.errors import WhyloadError
from whyload.guard.audit import Audit
from whyload.guard.findings import Fault, Rule, Severity
from whyload.load.workspace import Workspace
from whyload.model import Cause, Scenario, Status, Step, StepKind
from whyload.reports.targets import TargetKind
from whyload.reports.why import Verdict, why
from whyload.wording import clip

EXPECTATION = Rule(
    id="expectation",
    severity=Severity.ERROR,
    summary=f"An expectation in {FILE_NAME} does not hold.",
    details="To reach a harness, text must be in the request whole. A skill, agent or command "
    "named by `file` need only be on offer.",
    failing={
        FILE_NAME: '[[expect]]\ntext = "Run go vet"\nreaches = ["codex"]\ntouching = "go/a.go"\n',
        "go/AGENTS.md": "Run go vet.\n",
        "go/a.go": "",
    },
    passing={"go/AGENTS.md": None, "AGENTS.md": "Run go vet after a change to go/.\n"},
)
RULES = (EXPECTATION,)
_REWORD = "reword the skill's description, or change the expectation"


def find(audit: Audit) -> Iterator[Fault]:
    config_path = paths.child(audit.env.root, FILE_NAME)
    for index, test in enumerate(audit.workspace.config.expect):
        place = Cause(config_path, line_of_entry(audit.text(config_path), "expect", index))
        subject = test.file or f'"{clip(test.text or "", 60)}"'
        blank = Fault(
            rule=EXPECTATION,
            harness=None,
            path=place.path,
            line=place.line,
            message="",
            fix="correct the expectation, or restore what it names",
            detail=repr(test),
        )
        if test.task:
            yield from (replace(blank, message=m, fix=_REWORD) for m in _wrong_picks(audit, test))
            continue
        try:
            verdicts = _verdicts(audit, test)
        except WhyloadError as error:
            if test.reaches:
                yield replace(blank, message=f"{error}; {error.hint}" if error.hint else str(error))
            continue
        for verdict in verdicts:
            if message := _breach(test, verdict):
                when = f" on work on {test.touching}" if test.touching else ""
                yield replace(
                    blank,
                    harness=verdict.harness,
                    message=f"{subject} {message}{when}: {verdict.reason}",
                    fix=verdict.fix or "scope or move the text, or change the expectation",
                    causes=(place, Cause(verdict.path), *verdict.causes),
                )


def _wrong_picks(audit: Audit, test: Expectation) -> Iterator[str]:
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
                yield f"{error}; {error.hint}"
                continue
            if (found.outcome is not Outcome.NO_MATCH) != is_wanted:
                should = "should" if is_wanted else "should not"
                yield f"{task} {should} pick {name}; by our estimate, {found.reason}"


def _verdicts(audit: Audit, test: Expectation) -> tuple[Verdict, ...]:
    workspace, root = audit.workspace, audit.env.root
    if test.launch is not None:
        cwd = paths.join(root, test.launch)
        if not audit.tree.is_folder(cwd):
            raise WhyloadError(f"the launch folder {test.launch} does not exist")
        env = replace(audit.env, cwd=cwd)
        workspace = Workspace(audit.tree, env, workspace.counter, settings=workspace.config)
    kinds = (StepKind.READ, StepKind.EDIT) if test.touching else ()
    steps = tuple(Step(kind, paths.join(root, test.touching or "")) for kind in kinds)
    harnesses = workspace.in_use([*test.reaches, *test.never_reaches])
    if test.file and not audit.tree.entry(paths.join(root, test.file)):
        raise WhyloadError(f"{test.file} does not exist")
    target = paths.join(root, test.file) if test.file else test.text or ""
    scenario = Scenario(steps=steps, model=audit.scenario.model)
    kind = TargetKind.PATH if test.file else TargetKind.SENTENCE
    return why(workspace, target, harnesses, scenario, kind).verdicts


def _breach(test: Expectation, verdict: Verdict) -> str | None:
    enough = (Status.LOADED, Status.ELIGIBLE, Status.MANUAL) if test.file else (Status.LOADED,)
    if verdict.harness in test.reaches and verdict.status not in enough:
        return f"should arrive, and is {verdict.status}"
    if verdict.harness in test.never_reaches and verdict.status not in (
        Status.SILENT,
        Status.MANUAL,
    ):
        return f"should not arrive, and is {verdict.status}"
    return None
