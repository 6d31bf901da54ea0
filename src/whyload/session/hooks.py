"""What hooks have in common, whichever harness runs them."""

import re
from collections.abc import Set

from msgspec.structs import replace

from whyload.formats.settings import Table
from whyload.model import Hook, Kind, Problem
from whyload.session.run import Run


def matcher_pattern(matcher: str) -> re.Pattern[str] | None:
    """A hook's matcher as a regular expression. None if it is not one."""
    try:
        return re.compile(matcher)
    except (re.error, RecursionError, OverflowError):
        return None


def silence_hook(run: Run, hook: Hook, problem: Problem) -> None:
    """A hook that was declared turns out to add nothing."""
    run.notice(hook.path, hook.line, problem)
    run.overrule(hook.item, problem)


def settle_hook_file(run: Run, path: str, table: Table, hook_keys: Set[str]) -> None:
    """A file of nothing but `hook_keys`, with no hook that can add anything, shares their fate."""
    hooks = [decision for decision in run.ledger.at(path) if decision.kind is Kind.HOOK]
    if hooks and table.keys() <= hook_keys and not any(hook.tier for hook in hooks):
        run.ledger.overrule(replace(hooks[0], kind=Kind.SETTINGS, name=None, via=path))
