"""Cut settings down to what decides loading, by tracing the copy without each part."""

import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from whyload.engine import tracing
from whyload.formats.settings import Table, with_strings
from whyload.model import Environment, Scenario, Trace
from whyload.privacy.credentials import redacted
from whyload.probe.masking import Masker
from whyload.probe.settings_files import rewritten
from whyload.spec.harness import Harness
from whyload.tree import DiskTree, OverlayTree

T = TypeVar("T")

_LONGEST_VALUE = 300  # a longer one is prose, whatever the trace says
_DEEPEST_SWITCH = 2
_SWITCH_VALUES = ("0", "1", "true", "false")


class _NotingReads(DiskTree):
    def __init__(self) -> None:
        super().__init__()
        self.files_read: set[str] = set()

    def raw_bytes(self, file: str) -> bytes:
        self.files_read.add(file)
        return super().raw_bytes(file)


class Reducer:
    """Keeps each file's change, so that the next is tried on what the case will really hold."""

    def __init__(self, harness: Harness, scenario: Scenario, env: Environment, masker: Masker):
        self._harness, self._scenario, self._env, self._masker = harness, scenario, env, masker
        self._disk, self._changes = _NotingReads(), dict[str, str]()
        self.trace = self._traced({}, env)
        self._wanted = _outcome(self.trace)

    def loads_the_same(self, file: str, text: str) -> bool:
        """Say whether the harness would load the same if the file held `text`."""
        return file not in self._disk.files_read or self._holds_with(file, text)

    def sent_from(self, file: str) -> str:
        pieces = (piece for one in self.trace.loads for piece in one.pieces)
        return "\n".join(piece.text for piece in pieces if self._disk.resolve(piece.path) == file)

    def variables(self, passed: Mapping[str, str]) -> dict[str, str]:
        def holds(kept: list[str]) -> bool:
            dropped = passed.keys() - set(kept)
            variables = {n: v for n, v in self._env.variables.items() if n not in dropped}
            return (
                _outcome(self._traced({}, replace(self._env, variables=variables))) == self._wanted
            )

        needed = _fewest(list(passed), holds)
        return {n: redacted(v) for n, v in passed.items() if n in needed or v in _SWITCH_VALUES}

    def lines(self, file: str, text: str) -> str:
        """Reduce an ignore file or a dotenv file."""
        lines = [re.sub(r"[ \t]+#.*", "", line) + "\n" for line in text.splitlines()]
        kept = _fewest(lines, lambda rest: self._holds_with(file, "".join(rest)))
        return self._keep(file, redacted("".join(kept)))

    def settings(self, file: str, text: str) -> str:
        def holds(table: Table) -> bool:
            return self._holds_with(file, _holding(file, text, table))

        def reduce(table: Table) -> None:
            # The layout changes too, which counts if the file is also imported.
            self._keep(file, _holding(file, text, table))
            reduced = self._reduced(dict(table), holds, depth=0)
            self._keep(file, _holding(file, text, reduced))
            table.clear()
            table.update(self._with_canaries(file, reduced))

        return rewritten(file, text, reduce, keep_comments=False)

    def _reduced(self, value: Any, holds: Callable[[Any], bool], depth: int) -> Any:
        """`holds` says whether the same loads with its argument in the place of `value`."""
        if isinstance(value, dict):
            return self._reduced_table(value, holds, depth + 1)
        if isinstance(value, list):
            items = _fewest(value, holds)
            for index, item in enumerate(items):

                def holds_item(new: Any, index: int = index) -> bool:
                    return holds([*items[:index], new, *items[index + 1 :]])

                items[index] = self._reduced(item, holds_item, _DEEPEST_SWITCH)
            return items
        if isinstance(value, str):
            masked = self._masker.filler(value)
            is_prose = len(value) > _LONGEST_VALUE or holds(masked)
            return masked if is_prose else redacted(value)
        if type(value) is int and holds(ones := int("1" * len(str(abs(value))))):
            return ones
        return value

    def _reduced_table(self, table: Table, holds: Callable[[Any], bool], depth: int) -> Table:
        switches = _switches(table, depth)
        needed = dict(_fewest(list(table.items()), lambda rest: holds(switches | dict(rest))))
        kept = switches | needed
        for key, value in needed.items():

            def holds_value(new: Any, key: str = key) -> bool:
                return holds(kept | {key: new})

            kept[key] = self._reduced(value, holds_value, depth)
        return {key: kept[key] for key in table if key in kept}

    def _with_canaries(self, file: str, table: Table) -> Any:
        """Mark the filler that is sent, so that the case shows when it arrives."""
        sent = self._masker.filler(self.sent_from(file))

        def marked(text: str) -> str:
            is_sent = text.strip() and text.strip() in sent and text == self._masker.filler(text)
            return self._masker.canaried(text) if is_sent else text

        return with_strings(table, marked)

    def _keep(self, file: str, text: str) -> str:
        self._changes[file] = text
        self._wanted = _outcome(self._traced({}, self._env))
        return text

    def _holds_with(self, file: str, text: str) -> bool:
        return _outcome(self._traced({file: text}, self._env)) == self._wanted

    def _traced(self, changes: Mapping[str, str], env: Environment) -> Trace:
        tree = OverlayTree(self._disk, {**self._changes, **changes})
        return tracing.trace(tree, self._harness, self._scenario, env)


def _outcome(trace: Trace) -> Hashable:
    """Sum up what loads, when and at what length, and what goes wrong, without any wording."""
    return (
        tuple((x.step, x.thread, x.path, x.name, x.tier, x.part, len(x.text)) for x in trace.loads),
        tuple((d.path, d.name, d.status, d.tier, d.code) for d in trace.decisions),
        frozenset((notice.path, notice.problem.code) for notice in trace.notices),
        trace.fixed_cost and trace.fixed_cost.model,
    )


def _fewest(items: list[T], holds: Callable[[list[T]], bool]) -> list[T]:
    """Drop all that `holds` can do without, in ever shorter runs, since most are not needed."""
    kept, run = list(items), len(items)
    while run:
        start = 0
        while start < len(kept):
            rest = kept[:start] + kept[start + run :]
            kept, start = (rest, start) if holds(rest) else (kept, start + run)
        run //= 2
    return kept


def _switches(table: Table, depth: int) -> Table:
    """An option that is on or off tells nothing private, and may be one that the model lacks."""
    found: Table = {}
    for key, value in table.items() if depth <= _DEEPEST_SWITCH else ():
        is_option = re.fullmatch(r"[a-z][A-Za-z_]*", key) and key not in ("env", "headers")
        if is_option and isinstance(value, bool):
            found[key] = value
        elif is_option and isinstance(value, dict) and (inner := _switches(value, depth + 1)):
            found[key] = inner
    return found


def _holding(file: str, text: str, table: Table) -> str:
    """Write `table` in the dialect of `text`."""

    def swap(old: Table) -> None:
        old.clear()
        old.update(table)

    return rewritten(file, text, swap, keep_comments=False)
