"""Check the size limits that a team sets itself."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from whyload.checks import closure
from whyload.checks.audit import Audit
from whyload.checks.closure import Texts
from whyload.checks.findings import Fault, Rule, Severity
from whyload.config import FILE_NAME, Budget
from whyload.model import Cause, Item, Kind, Tier, Trace
from whyload.wording import series

STRICT_PRESET = (
    Budget(of="root", lines=100),
    Budget(of="bootstrap", lines=120, words=600),
    Budget(of="skill", lines=250, words=1200),
    Budget(of="managed-block", words=250),
)

_WAYS_TO_SHRINK = {
    "skill": "move detail to a file in its folder that is read only when needed",
    **dict.fromkeys(
        ("always", "root", "bootstrap"), "shorten it (`whyload advise` shows what can move)"
    ),
}

BUDGET = Rule(
    id="budget",
    severity=Severity.ERROR,
    summary=f"Context is over a budget in {FILE_NAME}.",
    details="A budget also counts imports, and the files that the text says to read first. "
    "One in tokens counts the measured MCP servers too.",
    failing={
        FILE_NAME: '[[budget]]\nof = "always"\nwords = 8\n',
        "AGENTS.md": "Always read style.md first.\n",
        "style.md": "Use tabs, never spaces, in every file.\n",
    },
    passing={"style.md": "Use tabs.\n"},
)
RULES = (BUDGET,)


class _Subject(NamedTuple):
    label: str
    texts: Texts
    harness: str | None = None
    place: Cause | None = None  # by default, its largest file
    servers: Mapping[Item, int] = {}  # their tokens


def budgets_of(audit: Audit) -> list[Budget]:
    config = audit.workspace.config
    preset = STRICT_PRESET if config.check.preset == "strict" else ()
    replaced = {budget.of for budget in config.budget if not budget.harnesses}
    return [*config.budget, *(budget for budget in preset if budget.of not in replaced)]


def find(audit: Audit) -> Iterator[Fault]:
    for budget in budgets_of(audit):
        for unit in ("tokens", "lines", "words"):
            if (limit := getattr(budget, unit)) is not None:
                for subject in _subjects(audit, budget, unit):
                    yield from _excess(audit, subject, budget.of, unit, limit)


def sizes_of(audit: Audit, texts: Texts, unit: str) -> dict[str, int]:
    if unit == "tokens":
        return dict(zip(texts, audit.workspace.counter.count_all(texts.values()), strict=True))
    measure = str.splitlines if unit == "lines" else str.split
    return {path: len(measure(text)) for path, text in texts.items()}


def _subjects(audit: Audit, budget: Budget, unit: str) -> Iterator[_Subject]:
    named = audit.workspace.ids_meant_by(budget.harnesses)
    if budget.of == "root":
        yield from (_Subject("it", texts, None, Cause(p)) for p, texts in closure.root_files(audit))
    elif budget.of == "managed-block":
        for path, line, text in closure.managed_blocks(audit):
            yield _Subject("its managed block", {path: text}, None, Cause(path, line))
    elif budget.of == "skill":
        for path, readers in audit.reachable(Kind.SKILL):
            if audit.is_in_project(path) and readers.keys() & (named or readers):
                texts = closure.with_required(audit, {path: audit.text(path)})
                yield _Subject("the skill", texts, None, Cause(path))
    else:
        for one in (audit, *_of_undetected(audit, budget)):
            for trace in one.traces:
                if trace.harness in (named or audit.harnesses):
                    yield from _of_harness(one, trace, budget.of, unit)


def _of_undetected(audit: Audit, budget: Budget) -> Iterator[Audit]:
    """A budget that names a harness says that it matters, even if it left no sign here."""
    workspace, model = audit.workspace, audit.scenario.model
    named = workspace.ids_meant_by(budget.harnesses)
    if others := [name for name in named if name not in audit.harnesses]:
        in_use = {harness.id for harness in workspace.in_use()}
        if undetected := [name for name in others if name not in in_use]:
            yield audit.tree.remember(  # else each budget and unit would trace them anew
                (_of_undetected, workspace, model, *undetected),
                lambda: Audit(workspace, workspace.in_use(undetected), model),
            )


def _of_harness(audit: Audit, trace: Trace, of: str, unit: str) -> Iterator[_Subject]:
    if of == "bootstrap":
        yield _Subject("the bootstrap", closure.of_bootstrap(audit, trace), trace.harness)
    elif of == "worst-file":
        scoped = sizes_of(audit, closure.of_tier(audit, trace, Tier.SCOPED), unit)
        worst = closure.worst_files(audit, trace, scoped)
        ranked = sorted(worst, key=lambda pair: -sum(sizes_of(audit, pair[1], unit).values()))
        for file, texts in ranked[:1]:
            label = f"a request after work on {audit.show(file)}"
            yield _Subject(label, texts, trace.harness, servers=closure.of_servers(audit, trace))
    else:
        texts = closure.of_tier(audit, trace, Tier(of))
        servers = closure.of_servers(audit, trace, Tier(of))
        yield _Subject(f"the {of} tier", texts, trace.harness, servers=servers)


def largest_first(sizes: dict[str, int]) -> list[str]:
    return sorted(sizes, key=lambda path: -sizes[path])


def largest_shares(audit: Audit, sizes: dict[str, int]) -> str:
    return series((f"{audit.show(path)} {sizes[path]:,}" for path in largest_first(sizes)), most=3)


def _excess(audit: Audit, subject: _Subject, of: str, unit: str, limit: int) -> Iterator[Fault]:
    sizes = sizes_of(audit, subject.texts, unit)
    servers = subject.servers if unit == "tokens" else {}
    for server, tokens in servers.items():
        sizes[server.path] = sizes.get(server.path, 0) + tokens
    if (total := sum(sizes.values())) <= limit:
        return
    place = subject.place or Cause(largest_first(sizes)[0])
    parts = f": {largest_shares(audit, sizes)}" if len(sizes) > 1 else ""
    way = _WAYS_TO_SHRINK.get(of, "shorten it")
    if 2 * sum(servers.values()) > total:
        way = f"deny the tools that you do not use of {series(str(one.name) for one in servers)}"
    yield Fault(
        rule=BUDGET,
        harness=subject.harness,
        path=place.path,
        line=place.line,
        message=f"{subject.label} has {total:,} {unit}, over the {of} budget of {limit:,}{parts}",
        fix=f"{way}, or add an exception with a reason",
        causes=tuple(map(Cause, largest_first(sizes)[:5])),
        group=(place, of, unit),
        detail=f"{of} {unit}",
    )
