"""The hook's slow path: read the catalog, and note every path that was looked at."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import asdict

from whyload import paths
from whyload.errors import WhyloadError
from whyload.load.opening import open_workspace
from whyload.model import Code, Kind, Scenario, Status
from whyload.runtime.catalog import Catalog
from whyload.runtime.indexing import index_of, model_of
from whyload.runtime.snapshot import state_of
from whyload.tree import DiskTree, Entry

_CLOCK_GRAIN = 20_000_000  # nanoseconds within which a second edit could leave a time as it is
_SESSION_LIFE = 30 * 24 * 3600


class _WatchedTree(DiskTree):
    def __init__(self) -> None:
        super().__init__()
        self.watched: dict[str, bool] = {}  # and whether its content matters

    def raw_entry(self, path: str) -> Entry | None:
        self.watched.setdefault(path, False)
        return super().raw_entry(path)

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        self.watched[folder] = True
        return super().raw_listing(folder)

    def raw_target(self, link: str) -> str:
        self.watched[link] = True
        return super().raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        self.watched[file] = True
        return super().raw_bytes(file)


def prepare(harness_id: str, cwd: str) -> dict[str, Any]:
    """Plain builtins. `watched` is None if files were changing, so that it must not be cached."""
    started, tree = time.time_ns(), _WatchedTree()
    workspace = open_workspace(paths.from_native(cwd), variables=dict(os.environ), tree=tree)
    harness, catalog = workspace.harness(harness_id), Catalog(workspace)
    if harness.prompt_hook is None:
        raise WhyloadError(f"{harness.name} has no prompt hook that whyload can answer")
    trace = workspace.trace(harness, Scenario(), kinds={Kind.SKILL}, counted=False)
    known = [d for d in trace.decisions if d.kind is Kind.SKILL and d.name]
    hidden = {d.name or "" for d in known if d.code is Code.DISABLED or d.status is Status.MANUAL}
    watched = [(path, is_read, state_of(path, is_read)) for path, is_read in tree.watched.items()]
    is_calm = all(
        state[0] < started - _CLOCK_GRAIN for _, is_read, state in watched if is_read and state
    )
    return {
        "dialect": asdict(harness.prompt_hook),
        "budget": workspace.config.runtime.budget,
        "index": index_of(catalog, model_of(workspace), hidden),
        "skills": {name: (s.path, s.description, s.body) for name, s in catalog.skills.items()},
        "native": {d.name for d in known if d.tier} if harness.prompt_hook.expands_slash else set(),
        "watched": watched if is_calm else None,
    }


def forget_old_sessions(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - _SESSION_LIFE:
                os.remove(entry.path)
