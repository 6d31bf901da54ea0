"""Find the text that one run pays for more than once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.statements import statements_in
from whyload.model import TEXT_KINDS, Cause, Kind, Load, Part, Tier, Trace
from whyload.wording import plural, series

_COPY_SHARE = 0.7  # of the smaller file's lines
_TELLING_WORDS = 8  # fewer shared words than this may be chance
_MOST_HOLDERS = 20  # a line in more files than this is boilerplate

LOADS_TWICE = Rule(
    id="loads-twice",
    severity=Severity.WARNING,
    summary="The same text is sent more than once.",
    details="An agent that reads several vendors' files may get one file directly and through an "
    "import, two copies of a rule, or two listings of a skill.",
    failing={
        "AGENTS.md": "Use tabs.\n",
        "CLAUDE.md": "@AGENTS.md\n",
        ".github/copilot-instructions.md": "Review with care.\n",
    },
    passing={"CLAUDE.md": None},
)
RULES = (LOADS_TWICE,)


def find(audit: Audit) -> Iterator[Fault]:
    takers = Counter(load.path for trace in audit.traces for load in trace.loads)
    for trace in audit.traces:
        every = [load for load in (*trace.loads, *trace.later_loads) if audit.is_own(load.path)]
        texts = [load for load in every if load.part is Part.TEXT and load.kind in TEXT_KINDS]
        yield from _same_file(audit, trace.harness, texts, takers)
        yield from _copies(audit, trace)
        yield from _listings(audit, trace)


def _same_file(
    audit: Audit, harness: str, loads: list[Load], takers: Counter[str]
) -> Iterator[Fault]:
    """`takers` says of each file how many harnesses load it at launch."""
    # Loads of different folders count together only with those of the launch.
    carriers: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for load in loads:
        when = "" if load.tier is Tier.ALWAYS else load.trigger
        for path in dict.fromkeys([load.path, *load.imports]):
            carriers[audit.real(path)][when].append(load.path)
    for path, by_time in carriers.items():
        through = by_time.pop("", []) + max(by_time.values(), key=len, default=[])
        if len(through) > 1 and audit.statements(path):
            words = len(audit.text(path).split()) * (len(through) - 1)
            others = [carrier for carrier in dict.fromkeys(through) if carrier != path] or [path]
            least_needed = min(reversed(others), key=takers.__getitem__)
            yield Fault(
                rule=LOADS_TWICE,
                harness=harness,
                path=path,
                message=f"it is sent {len(through)} times, through "
                f"{series(map(audit.show, dict.fromkeys(through)))}: "
                f"{plural(words, 'word')} wasted",
                fix=_one_route(audit, path, least_needed),
                causes=tuple(map(Cause, others)),
                group=(paths.name(path), paths.name(others[-1])),
            )


def _one_route(audit: Audit, path: str, other: str) -> str:
    shown = audit.show(other)
    if audit.real(other) == path:
        return f"keep one route: drop {shown}, if the other agents can do without it"
    fix = f"drop the import in {shown}, if the other agents can do without it"
    return fix if audit.statements(other) else f"make {shown} a symlink to it, or {fix}"


def _copies(audit: Audit, trace: Trace) -> Iterator[Fault]:
    """Report two files that say the same, where one run gets both."""
    eager = {
        audit.real(d.path): d
        for d in trace.decisions
        if d.kind in TEXT_KINDS and d.tier and not d.via and audit.is_own(d.path)
    }
    for path, other in _overlapping(audit, eager):
        if Tier.ALWAYS in (eager[path].tier, eager[other].tier) or _alike(path, other):
            yield from _copy_fault(audit, trace.harness, path, other)


def _overlapping(audit: Audit, files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pair each file with the earlier ones, where most of the smaller one's text is in both."""
    holders: dict[int, tuple[str, ...]] = {}
    sizes: dict[str, int] = {}
    for path in files:
        mine = audit.statements(path)
        sizes[path] = len(mine)
        earlier = {statement: holders[statement] for statement in mine if statement in holders}
        holders |= dict.fromkeys(mine, (path,))
        holders |= {line: (*others, path)[:_MOST_HOLDERS] for line, others in earlier.items()}
        for other, count in sorted(Counter(chain.from_iterable(earlier.values())).items()):
            if count >= _COPY_SHARE * min(sizes[path], sizes[other]):
                yield path, other


def _alike(one: str, other: str) -> bool:
    """Say whether two scoped files are in one folder, or are one rule for two vendors."""
    names = {paths.name(path).partition(".")[0] for path in (one, other)}
    is_rule = all("/." in path for path in (one, other))
    return len(names) == 1 if is_rule else paths.parent(one) == paths.parent(other)


def _copy_fault(audit: Audit, harness: str, path: str, other: str) -> Iterator[Fault]:
    mine, theirs = (set(statements_in(audit.text(file))) for file in (path, other))
    common = mine & theirs
    if mine == theirs or sum(len(line.split()) for line in common) >= _TELLING_WORDS:
        yield Fault(
            rule=LOADS_TWICE,
            harness=harness,
            path=path,
            message=f"{plural(len(common), 'line')} of it also arrive from {audit.show(other)}",
            fix="keep the text in one file that every agent in use reads",
            causes=(Cause(other),),
            group=frozenset(map(paths.parent, (path, other))),
            detail="copy",
        )


def _listings(audit: Audit, trace: Trace) -> Iterator[Fault]:
    first_of: dict[str | None, str] = {}
    for load in trace.first_request:
        if load.part is Part.LISTING and load.kind is Kind.SKILL:
            first = first_of.setdefault(load.name, load.path)
            if first != load.path:
                yield Fault(
                    rule=LOADS_TWICE,
                    harness=trace.harness,
                    path=load.path,
                    message=f"the skill {load.name} is also listed from {audit.show(first)}",
                    fix="keep one copy, or rename one",
                    causes=(Cause(first),),
                    group=frozenset(paths.parent(paths.parent(p)) for p in (first, load.path)),
                )
