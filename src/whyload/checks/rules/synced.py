"""Keep `check` from advising what a sync has done, or has found that it cannot do."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault
from whyload.checks.rules.rejected import FRONTMATTER, SHADOWED
from whyload.checks.rules.unread import NEVER_READ
from whyload.checks.shares import sync_advice
from whyload.checks.statements import statements_in
from whyload.formats import generated
from whyload.globs import glob_matcher
from whyload.model import Kind, Trace
from whyload.spec.harness import is_private_name
from whyload.wording import series

if TYPE_CHECKING:
    from whyload.packages.sync_record import Record


def settled_by_sync(audit: Audit, faults: list[Fault]) -> list[Fault]:
    """Find the faults of missed files in which a sync has nothing more for the harness."""
    synced = Synced(audit)
    return [one for one in faults if one.harness and synced.settles(one, one.harness)]


class Synced:
    """What the copies in a project and the record of `sync` say about each harness."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit

    def settles(self, fault: Fault, harness: str) -> bool:
        audit, path = self._audit, fault.path
        if fault.rule is NEVER_READ:
            if audit.kind_of(path) in (Kind.MCP, Kind.HOOK):
                return self._lacks_no_code_of(path, harness)
            is_left_out = self.why_left_out(harness, path) is not None
            return is_left_out or self._is_served(harness, path)
        if fault.rule is FRONTMATTER:
            return audit.is_meant_for_another(path, harness) and self._is_served(harness, path)
        return fault.rule is SHADOWED and self._only_repeats(path, harness)

    def why_left_out(self, harness: str, source: str, key: str | None = None) -> str | None:
        """`key` is the name of a server in `source`, or the event of a hook."""
        row = harness, self._audit.show(source), (key,) if key else ()
        rows = self._record.left_out
        return next(
            (r.reason for r in rows if (r.harness, r.source, r.source_keys[-1:]) == row), None
        )

    def advice(self, harnesses: Sequence[str], *, has_flat_links: bool) -> str:
        """Say what brings the harnesses what they lack. A plain sync may have run already."""
        sync = sync_advice(harnesses)
        if has_flat_links:
            return f"turn git's core.symlinks on, or {sync.removesuffix('`')} --no-links`"
        if ignored := series(self._ignored_files_of(harnesses), most=3):
            return f"have git stop ignoring {ignored}, and {sync}"
        return sync

    def _ignored_files_of(self, harnesses: Sequence[str]) -> list[str]:
        """List the harnesses' settings and synced files that git ignores."""
        audit, whole = self._audit, self._audit.workspace.with_ignored().tree
        record = self._record
        written = {one.file for one in record.entries} | {one.file for one in record.references}
        places = [place for name in harnesses for place in audit.harnesses[name].places]
        names = written.intersection(name for one in places for name in (one.pattern, one.folder))
        names |= {one.pattern for one in places if one.kind is Kind.SETTINGS}
        found = (paths.join(audit.env.root, one) for one in names if not is_private_name(one))
        return sorted(
            audit.show(one) for one in found if whole.entry(one) and not audit.tree.entry(one)
        )

    def origin_of_server(self, path: str, name: str) -> tuple[str, str]:
        """Return the file and the name under which a server was written by hand."""
        for entry in self._record.entries:
            if (entry.file, entry.keys[-1], entry.is_item) == (self._audit.show(path), name, False):
                return paths.join(self._audit.env.root, entry.source), entry.source_keys[-1]
        return path, name

    @cached_property
    def _record(self) -> "Record":
        from whyload.packages.sync_record import read_record

        return read_record(self._audit.tree, self._audit.env.root)

    def _is_served(self, harness: str, source: str) -> bool:
        return self._audit.stand_ins.of(harness, source) is not None

    def _only_repeats(self, path: str, harness: str) -> bool:
        """Say whether sync wrote the whole file for others, from sources that the harness gets."""
        audit, text = self._audit, self._audit.text(path)
        sources = [paths.join(audit.env.root, one.source) for one in generated.markers(text)]
        if not sources or any(statements_in(generated.hand_written(text))):
            return False
        return all(
            harness in audit.readers(one) or self._is_served(harness, one) for one in sources
        )

    def _lacks_no_code_of(self, path: str, harness: str) -> bool:
        """Say whether each server or hook in the file reaches the harness, or was left out."""
        from whyload.packages.copies import is_broken

        audit = self._audit
        written, known = audit.show(path), audit.workspace.outlines
        if not any(glob_matcher(p.pattern)(written) for one in known for p in one.places):
            return False  # no agent reads it there
        (trace,) = (one for one in audit.traces if one.harness == harness)
        find = self._lacked_servers if audit.kind_of(path) is Kind.MCP else self._lacked_hooks
        lacked = find(path, trace)
        is_settled = all(self.why_left_out(harness, path, key) for key in lacked)
        return is_settled and not is_broken(audit.tree, path)

    def _lacked_servers(self, path: str, trace: Trace) -> list[str]:
        from whyload.packages.copies import settings_at
        from whyload.packages.pages import portable_name

        tables = (
            one for one in settings_at(self._audit.tree, path).values() if isinstance(one, dict)
        )
        met = {portable_name(one.name or "") for one in trace.decisions if one.kind is Kind.MCP}
        return [name for table in tables for name in table if portable_name(name) not in met]

    def _lacked_hooks(self, path: str, trace: Trace) -> list[str]:
        """List the event of each hook whose command the harness does not run."""
        from whyload.packages.copies import by_command, settings_at
        from whyload.packages.native_code import comparable_command

        if not any(one.kind is Kind.HOOK for one in self._audit.harnesses[trace.harness].places):
            return []
        running = {comparable_command(hook.command) for hook in trace.hooks}
        hooks = by_command(settings_at(self._audit.tree, path).get("hooks"))
        return [event for event, command in hooks if comparable_command(command) not in running]
