"""Report a large cost on every request, where the team has set no budget for it."""

from collections import Counter
from collections.abc import Iterator

from whyload.checks.audit import Audit
from whyload.checks.closure import Texts
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.budgets import budgets_of, largest_first, largest_shares, sizes_of
from whyload.config import FILE_NAME
from whyload.explain.plugin_costs import Owners
from whyload.model import Cause, Kind, Load, Part, Trace
from whyload.runs.naming import PLURALS
from whyload.wording import series

# About 5,000 tokens. Words, so that a check with no token budget need not load the tokenizer.
_HEAVY_WORDS = 3500
_HEAVY_TOKENS = 40_000  # a fifth of a usual context window
_FEWEST_BYTES_PER_TOKEN = 3  # prose has over four, and Chinese or dense code about three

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
RULES = (HEAVY,)


def find(audit: Audit) -> Iterator[Fault]:
    budgets = budgets_of(audit)
    limited = [budget.harnesses for budget in budgets if budget.of == "always"]
    if not all(limited):  # a budget that names no harness is for all of them
        return
    wants_notes = not any(budget.of in ("always", "bootstrap") for budget in budgets)
    for trace in audit.traces:
        if any(trace.harness in audit.workspace.ids_meant_by(named) for named in limited):
            continue
        if not audit.base and (fault := _very_heavy(audit, trace)):
            yield fault
        elif wants_notes:
            yield from _heavy(audit, trace)


def _heavy(audit: Audit, trace: Trace) -> Iterator[Fault]:
    texts: Texts = {}
    for piece in (piece for load in trace.first_request for piece in load.pieces):
        texts[piece.path] = texts.get(piece.path, "") + piece.text
    sizes = sizes_of(audit, texts, "words")
    if (total := sum(sizes.values())) > _HEAVY_WORDS:
        largest = largest_shares(audit, sizes)
        yield Fault(
            rule=HEAVY,
            harness=trace.harness,
            path=largest_first(sizes)[0],
            message=f"every request carries {total:,} words of yours: {largest}",
            fix=f"`whyload advise` shows what can move; a budget in {FILE_NAME} keeps it down",
            severity=Severity.NOTE,
            group=(largest_first(sizes)[0], Severity.NOTE),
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
