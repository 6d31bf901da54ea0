"""Hold repairs to the growth gate of `check --base`."""

from collections.abc import Iterator
from contextlib import suppress

from whyload.checks.audit import Audit
from whyload.checks.baseline import base_of
from whyload.checks.rules.growth import growth_by_file
from whyload.errors import WhyloadError


def files_that_grow(before: Audit, after: Audit, limit: int) -> Iterator[tuple[str, str, int]]:
    """Yield the harness, path and tokens of each file that alone adds more than `limit`."""
    for harness, by_file in growth_by_file(before, after).items():
        if sum(by_file.values()) > limit:
            yield from ((harness, path, n) for path, n in by_file.items() if n > limit)


def fails_the_gate(before: Audit, after: Audit, revision: str | None) -> bool:
    """Say whether the repairs pass a harness's allowance, alone or with earlier changes."""
    allowance, added = before.workspace.config.check.growth_allowance, _totals(before, after)
    if not any(tokens > 0 for tokens in added.values()):
        return False
    if any(tokens > allowance for tokens in added.values()):
        return True
    so_far = dict.fromkeys(added, 0)
    if revision := revision or before.tree.head(before.env.root):
        with suppress(WhyloadError):
            so_far = _totals(base_of(before, revision), before)
    return any(
        so_far[harness] <= allowance < so_far[harness] + tokens for harness, tokens in added.items()
    )


def _totals(before: Audit, after: Audit) -> dict[str, int]:
    return {name: sum(by_file.values()) for name, by_file in growth_by_file(before, after).items()}
