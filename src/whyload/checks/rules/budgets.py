"""The size limits that a team sets itself."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from whyload.checks import closure
from whyload.checks.audit import Audit
from whyload.checks.closure import Texts
from whyload.checks.findings import Fault, Rule, Severity
from whyload.config import FILE_NAME, Budget
from whyload.explain.plugin_costs import Owners
from whyload.model import Cause, Item, Kind, Load, Part, Tier, Trace
from whyload.runs.naming import PLURALS
from whyload.wording import series

# About 5,000 tokens. Words, so that a check with no token budget need not load the tokenizer.
_HEAVY_WORDS = 3500
_HEAVY_TOKENS = 40_000  # a fifth of a usual context window
_FEWEST_BYTES_PER_TOKEN = 3  # prose has over four, and Chinese or dense code about three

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
    details="A budget counts the closure: imports, and files that the text says to read first. "
    "One in tokens counts the measured MCP servers too.",
    failing={
        FILE_NAME: '[[budget]]\nof = "always"\nwords = 8\n',
        "AGENTS.md": "Always read style.md first.\n",
        "style.md": "Use tabs, never spaces, in every file.\n",
    },
    passing={"style.md": "Use tabs.\n"},
)
HEAVY = Rule(
    id="heavy",
    severity=Severity.WARNING,
    summary="Every request carries a lot of your text.",
    details=f"A warning over {_HEAVY_TOKENS:,} tokens, with listings, plugins and measured "
    f"servers, unless the agent has an `always` budget. A note over {_HEAVY_WORDS:,} words, with "
    "no budget set. Under `--base`, `growth` takes the warning's place. Size is a cost, and no "
    "proof that the model ignores anything.",
    failing={"AGENTS.md": "Use tabs.\n" * 2000},
    passing={"AGENTS.md": "Use tabs.\n"},
)
RULES = (BUDGET, HEAVY)


class _Subject(NamedTuple):
    label: str
    texts: Texts
    harness: str | None = None
    place: Cause | None = None  # by default, its largest file
    servers: Mapping[Item, int] = {}  # their tokens


def find(audit: Audit) -> Iterator[Fault]:
    config = audit.workspace.config
    preset = STRICT_PRESET if config.check.preset == "strict" else ()
    replaced = {budget.of for budget in config.budget if not budget.harnesses}
    budgets = [*config.budget, *(budget for budget in preset if budget.of not in replaced)]
    for budget in budgets:
        for unit in ("tokens", "lines", "words"):
            if (limit := getattr(budget, unit)) is not None:
                for subject in _subjects(audit, budget, unit):
                    yield from _excess(audit, subject, budget.of, unit, limit)
    limited = [budget.harnesses for budget in budgets if budget.of == "always"]
    wants_notes = not any(budget.of in ("always", "bootstrap") for budget in budgets)
    for trace in audit.traces if all(limited) else ():
        if not any(trace.harness in audit.workspace.ids_meant_by(named) for named in limited):
            if fault := None if audit.base else _very_heavy(audit, trace):
                yield fault
            elif wants_notes:
                yield from _heavy(audit, trace)


def _sizes(audit: Audit, texts: Texts, unit: str) -> dict[str, int]:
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
        scoped = _sizes(audit, closure.of_tier(audit, trace, Tier.SCOPED), unit)
        worst = closure.worst_files(audit, trace, scoped)
        ranked = sorted(worst, key=lambda pair: -sum(_sizes(audit, pair[1], unit).values()))
        for file, texts in ranked[:1]:
            label = f"a request after work on {audit.show(file)}"
            yield _Subject(label, texts, trace.harness, servers=closure.of_servers(audit, trace))
    else:
        texts = closure.of_tier(audit, trace, Tier(of))
        servers = closure.of_servers(audit, trace, Tier(of))
        yield _Subject(f"the {of} tier", texts, trace.harness, servers=servers)


def _largest_first(sizes: dict[str, int]) -> list[str]:
    return sorted(sizes, key=lambda path: -sizes[path])


def _shares(audit: Audit, sizes: dict[str, int]) -> str:
    return series((f"{audit.show(path)} {sizes[path]:,}" for path in _largest_first(sizes)), most=3)


def _excess(audit: Audit, subject: _Subject, of: str, unit: str, limit: int) -> Iterator[Fault]:
    sizes = _sizes(audit, subject.texts, unit)
    servers = subject.servers if unit == "tokens" else {}
    for server, tokens in servers.items():
        sizes[server.path] = sizes.get(server.path, 0) + tokens
    if (total := sum(sizes.values())) <= limit:
        return
    place = subject.place or Cause(_largest_first(sizes)[0])
    parts = f": {_shares(audit, sizes)}" if len(sizes) > 1 else ""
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
        causes=tuple(map(Cause, _largest_first(sizes)[:5])),
        group=(place, of, unit),
        detail=f"{of} {unit}",
    )


def _heavy(audit: Audit, trace: Trace) -> Iterator[Fault]:
    texts: Texts = {}
    for piece in (piece for load in trace.first_request for piece in load.pieces):
        texts[piece.path] = texts.get(piece.path, "") + piece.text
    sizes = _sizes(audit, texts, "words")
    if (total := sum(sizes.values())) > _HEAVY_WORDS:
        yield Fault(
            rule=HEAVY,
            harness=trace.harness,
            path=_largest_first(sizes)[0],
            message=f"every request carries {total:,} words of yours: {_shares(audit, sizes)}",
            fix=f"`whyload advise` shows what can move; a budget in {FILE_NAME} keeps it down",
            severity=Severity.NOTE,
        )


def _very_heavy(audit: Audit, trace: Trace) -> Fault | None:
    parts = [(load, piece) for load in trace.first_request for piece in load.pieces]
    unquoted = sum(load.unquoted_tokens for load in trace.first_request)
    size = sum(len(piece.text.encode(errors="replace")) for _, piece in parts)
    if size // _FEWEST_BYTES_PER_TOKEN + unquoted <= _HEAVY_TOKENS:
        return None
    counts = audit.workspace.counter.count_all(piece.text for _, piece in parts)
    costs = [(load, piece.path, count) for (load, piece), count in zip(parts, counts, strict=True)]
    costs += [(x, x.path, x.unquoted_tokens) for x in trace.first_request if x.unquoted_tokens]
    if (total := sum(count for _, _, count in costs)) <= _HEAVY_TOKENS:
        return None
    owners, shares, files = Owners(trace), Counter[str](), dict[str, str]()
    for load, path, count in sorted(costs, key=lambda cost: -cost[2]):
        payer = _payer(audit, owners, load, path)
        shares[payer] += count
        files.setdefault(payer, path)
    ranked = shares.most_common()
    largest = series((f"{payer} {count:,}" for payer, count in ranked), most=3)
    way = "`whyload advise` shows what can move"
    if 2 * unquoted > total:
        way = "deny the tools that you do not use"
    return Fault(
        rule=HEAVY,
        harness=trace.harness,
        path=files[ranked[0][0]],
        message=f"every request carries {total:,} tokens of yours: {largest}",
        fix=f"{way}; to accept the cost, set an `always` budget in {FILE_NAME}",
        causes=tuple(dict.fromkeys(Cause(files[payer]) for payer, _ in ranked[:5])),
    )


def _payer(audit: Audit, owners: Owners, load: Load, path: str) -> str:
    """A listing or a plugin is one cost, however many small files it is made of."""
    if plugin := owners.of(path):
        return f"the plugin {plugin}"
    if load.kind is Kind.MCP:
        return f"the server {load.name}"
    return f"the listing of {PLURALS[load.kind]}" if load.part is Part.LISTING else audit.show(path)
