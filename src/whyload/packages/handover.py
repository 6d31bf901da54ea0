"""Give the user a setting that an install wrote, once their own text depends on it too."""

from collections.abc import Iterable

from msgspec.structs import replace

from whyload.changes import Plan
from whyload.load.workspace import Workspace
from whyload.packages import lock as locks
from whyload.packages.status import record_of
from whyload.session.forms import Setting


def hand_over(workspace: Workspace, plan: Plan, settings: Iterable[Setting]) -> None:
    """Otherwise it would go with its package, and the text that it names would stop loading."""
    needed = {(one.file, one.keys, locks.hash_of_value(one.value)) for one in settings}
    record = record_of(workspace)
    if needed and (lock := record.lock):
        kept = tuple(row for row in lock.settings if (row.file, row.keys, row.hash) not in needed)
        files = {row.file for row in kept} | {spot.file for spot in lock.blocks}
        empties = tuple(spot for spot in lock.kept if spot.file in files)
        if kept != lock.settings:
            text = locks.render(replace(lock, settings=kept, kept=empties))
            plan.set(record.lock_path, text.encode())
