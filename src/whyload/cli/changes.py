"""Changes to context, drawn for a terminal or a pull request. `diff` and dry runs share this."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from whyload.cli.labels import (
    DOCUMENTED_NOTE,
    TIER_MEANINGS,
    TOKEN_NOTE,
    harness_label,
    uncounted_lines,
)
from whyload.cli.markdown import cells, escaped, fitting, size_of
from whyload.cli.screen import Screen, Styled, dimmed
from whyload.explain.changes import Change, HarnessDiff, PluginChange, State, Verb
from whyload.model import Basis, Environment, Tier
from whyload.privacy.files import is_quotable
from whyload.tree import Tree
from whyload.wording import clip, series

if TYPE_CHECKING:
    from whyload.placement.verify import Shortfall
    from whyload.proof import Proof

NO_CHANGE = "No change to what any agent loads."
HEADING = "### Agent context"
_ROWS_IN_A_COMMENT = 100
_BYTES_IN_A_COMMENT = 60_000  # GitHub refuses a comment over 65,536 characters
_COLOURS = {Verb.STOPS: "red", Verb.CUT: "red", Verb.STARTS: "green", Verb.UNCUT: "green"}
_HEADS = ("every request", "change", "scoped", "on demand", "invoked")


class _Row(NamedTuple):
    subject: str
    verb: Verb
    detail: str
    harnesses: str


def draw_changes(screen: Screen, env: Environment, diffs: Sequence[HarnessDiff]) -> None:
    rows = _rows(env, diffs)
    if not has_changes(diffs):
        screen.paragraph(NO_CHANGE)
    else:
        draw_totals(screen, diffs)
    for caveat in _caveats(diffs):
        screen.paragraph(Styled(caveat, "yellow"), hanging=2)
    for subject, outcomes in groupby(rows, lambda row: row.subject):
        screen.heading(subject)
        for row in outcomes:
            line = Styled(f"{row.harnesses}: {row.detail}", _COLOURS.get(row.verb, ""))
            screen.paragraph(line, indent=2, hanging=2)


def draw_totals(screen: Screen, diffs: Sequence[HarnessDiff]) -> None:
    screen.table([dimmed("tokens", *_HEADS), *map(_totals, diffs)], right=range(1, 6))
    meanings = TIER_MEANINGS | {"scoped": f"{TIER_MEANINGS['scoped']}, or starts in its folder"}
    later = zip(meanings.items(), list(Tier)[1:], strict=True)
    changed = (one for one, tier in later if any(diff.growth(tier) for diff in diffs))
    screen.legend(f"{head} = {meaning}" for head, meaning in changed)


def draw_costs(screen: Screen, proof: "Proof") -> None:
    if proof.plan and proof.harnesses:
        screen.gap()
        draw_totals(screen, proof.costs)
        screen.gap()


def draw_shortfalls(screen: Screen, shortfalls: Sequence["Shortfall"]) -> None:
    alike: dict[tuple[str, str], list[Shortfall]] = {}
    for shortfall in shortfalls:
        alike.setdefault((shortfall.harness, shortfall.message), []).append(shortfall)
    hit: dict[str, list[str]] = {}
    for (harness, message), group in alike.items():
        tokens = sum(one.tokens for one in group)
        line = f"{_named(group)}: {message}" + (f" ({tokens:,} tokens)" if tokens else "")
        hit.setdefault(line, []).append(harness)
    if hit:
        screen.heading("Lost in translation")
    for line, harnesses in sorted(hit.items(), key=lambda pair: pair[1]):
        screen.paragraph(f"{series(harnesses, most=9)}: {line}", hanging=2)


def _named(group: Sequence["Shortfall"]) -> str:
    names: dict[str, dict[str, None]] = {}
    for one in group:
        names.setdefault(one.kind.noun, {})[one.name] = None
    kinds = (
        f"{kind}{'s' * (len(some) > 1)} {series(some, most=3)}" for kind, some in names.items()
    )
    return "; ".join(kinds)


def has_changes(diffs: Sequence[HarnessDiff]) -> bool:
    return any(diff.changes or diff.plugins or diff.uncounted_differs for diff in diffs)


def as_markdown(tree: Tree, env: Environment, diffs: Sequence[HarnessDiff]) -> str:
    return "\n".join([HEADING, "", *markdown_lines(tree, env, diffs, _BYTES_IN_A_COMMENT)])


def markdown_lines(
    tree: Tree, env: Environment, diffs: Sequence[HarnessDiff], room: int
) -> list[str]:
    """Give the costs, and as many of the changed files as fit into `room` bytes."""
    caveats = fitting([escaped(caveat) for caveat in _caveats(diffs)], room // 4)
    if not has_changes(diffs):
        return [" ".join([NO_CHANGE, *caveats])]
    lines = [cells("tokens", *_HEADS), cells("---", *["---:"] * len(_HEADS))]
    lines += [cells(*map(escaped, _totals(diff))) for diff in diffs]
    lines += [line for caveat in caveats for line in ("", caveat)]
    if rows := _rows(env, [_for_others(tree, env, diff) for diff in diffs]):
        lines += ["", cells("file", "agents", "change"), cells("---", "---", "---")]
    notes = [TOKEN_NOTE]
    if any(diff.basis is not Basis.OBSERVED for diff in diffs):
        notes.append(escaped(DOCUMENTED_NOTE))
    table = [
        cells(*(escaped(cell, 250) for cell in (subject, who, detail)))
        for subject, _, detail, who in rows[:_ROWS_IN_A_COMMENT]
    ]
    shown = fitting(table, room - size_of(*lines, *notes, f"And {len(rows):,} more.", ""))
    if more := len(rows) - len(shown):
        notes.insert(0, f"And {more:,} more.")
    return [*lines, *shown, "", " ".join(notes)]


def _for_others(tree: Tree, env: Environment, diff: HarnessDiff) -> HarnessDiff:
    """Leave out the names, patterns and reasons that may quote a private file."""

    def gated(change: Change) -> Change:
        if is_quotable(tree, env.root, change.path):
            return change
        was, now = (
            replace(state, when="", reason="run `whyload diff` for the reason") if state else None
            for state in (change.before, change.after)
        )
        return replace(change, name=None, before=was, after=now)

    return replace(diff, changes=tuple(map(gated, diff.changes)))


def _caveats(diffs: Sequence[HarnessDiff]) -> list[str]:
    return list(uncounted_lines({diff.harness: diff.uncounted for diff in diffs}))


def _totals(diff: HarnessDiff) -> list[str]:
    growth = (f"{diff.growth(tier):+,}" if diff.growth(tier) else "0" for tier in Tier)
    always = f"{diff.after[Tier.ALWAYS]:,}{'+' if diff.uncounted else ''}"
    return [harness_label(diff.harness, diff.basis), always, *growth]


def _rows(env: Environment, diffs: Sequence[HarnessDiff]) -> list[_Row]:
    """File by file, gravest first, with the harnesses that fare alike in one row."""
    found: dict[str, dict[tuple[Verb, str], list[str]]] = {}
    changes: list[tuple[HarnessDiff, Change]] = []
    for diff in diffs:
        for plugin in diff.plugins:
            alike = found.setdefault(f"plugin {plugin.plugin}", {}).setdefault(
                _of_plugin(plugin), []
            )
            alike.append(harness_label(diff.harness, diff.basis))
        # One row stands for all the parts of a plugin that comes or goes.
        whole = {one.plugin for one in diff.plugins if not (one.before and one.after)}
        changes += [(diff, change) for change in diff.changes if change.plugin not in whole]
    for diff, change in sorted(changes, key=lambda pair: list(Verb).index(pair[1].verb)):
        subject = env.display(change.path) + (f" ({clip(change.name, 60)})" if change.name else "")
        alike = found.setdefault(subject, {}).setdefault((change.verb, _detail(change)), [])
        alike.append(harness_label(diff.harness, diff.basis))
    return [
        _Row(subject, verb, detail, series(who, most=9))
        for subject, outcomes in found.items()
        for (verb, detail), who in outcomes.items()
    ]


def _of_plugin(change: PluginChange) -> tuple[Verb, str]:
    was, now = change.before, change.after
    always = (now.always if now else 0) - (was.always if was else 0)
    later = (now.triggered if now else 0) - (was.triggered if was else 0)
    sizes = f"{always:+,} tokens on every request, {later:+,} if triggered"
    if now:
        verb, what = (Verb.SIZE, "now has") if was else (Verb.STARTS, "starts loading, with")
        return verb, f"{what} {now.parts_in_words}: {sizes}"
    return Verb.STOPS, f"stops loading: {sizes}"


def _detail(change: Change) -> str:
    was, now = change.before, change.after
    if now is None or was is None or change.verb in (Verb.STARTS, Verb.STOPS):
        if now and now.tier:
            return f"starts loading: {_mode(now)}{_size(now)}"
        return f"stops loading: {now.reason if now else 'it is gone, or nothing imports it now'}"
    if change.verb in (Verb.TIER, Verb.SCOPE):
        return f"was {_mode(was)}, is now {_mode(now)}{_size(now)}"
    if change.verb is Verb.MEASURED:
        return f"is now measured: {_mode(now)}{_size(now)}"
    if change.verb is Verb.UNMEASURED:
        return f"is no longer counted: it took {was.always:,} tokens of every request"
    if change.verb is Verb.CUT:
        return f"is now cut: {now.reason}"
    if change.verb is Verb.TEXT:
        return f"is reworded, at the same size: {_mode(now)}"
    growth = _growth(was, now)
    return "; ".join(["is no longer cut", *growth] if change.verb is Verb.UNCUT else growth)


def _growth(was: State, now: State) -> list[str]:
    text, standing = now.tokens - was.tokens, now.always - was.always
    growth = [f"{text:+,} tokens, {_mode(now)}"] if text else []
    if standing and now.tier is not Tier.ALWAYS:
        growth.append(f"{standing:+,} tokens to list")
    elif standing and not text:  # the same text is sent more or less often
        growth.append(f"{standing:+,} tokens on every request")
    return growth


def _mode(state: State) -> str:
    return f"{state.tier} ({state.when})" if state.when else str(state.tier)


def _size(state: State) -> str:
    if state.is_unmeasured:
        return ", not measured"
    listed = f", {state.always:,} to list" if state.always and state.tier is not Tier.ALWAYS else ""
    return f", {state.tokens:,} tokens{listed}" if state.tokens else listed
