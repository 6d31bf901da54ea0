"""Find the project's own hand-written MCP servers and hooks."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.formats.settings import SETTINGS_SUFFIXES, table_at
from whyload.model import Code, Trace
from whyload.packages import copies, native_code
from whyload.packages.copies import Copy
from whyload.packages.lock import EMPTY, hash_of_value
from whyload.packages.status import record_of
from whyload.placement.arrivals import Resident, files_with_code
from whyload.spec.forms import Primitive
from whyload.spec.harness import Harness, is_private_name
from whyload.sync.source import Source


def refused_settings(trace: Trace) -> dict[str, str]:
    """Map each settings file that the harness cannot parse to the reason."""
    found = [(one.path, one.problem) for one in trace.decisions if not one.name]
    found += [(one.path, one.problem) for one in trace.notices]
    refused = (Code.BAD_CONFIG, Code.FATAL_CONFIG)
    return {
        path: problem.reason
        for path, problem in found
        if problem and problem.code in refused and path not in files_with_code(trace)
        if any(cause.path == path for cause in problem.causes) and path.endswith(SETTINGS_SUFFIXES)
    }


class CodeSources:
    """Neither the copies in `ours` nor what the `installed` files hold are sources."""

    def __init__(
        self, workspace: Workspace, ours: Sequence[Copy], installed: Container[str]
    ) -> None:
        self._workspace, self._tree, self._root = workspace, workspace.tree, workspace.env.root
        self._candidates = {one.path: one for one in workspace.survey.candidates}
        self._entries = [copy for copy in ours if copy.entry]
        self._installed = installed
        self._installed_settings = set[str]()
        if workspace.has_packages:
            with suppress(WhyloadError):
                lock = record_of(workspace).lock or EMPTY
                self._installed_settings = {row.hash for row in lock.settings}
        self.skipped: dict[str, str] = {}  # each file that cannot be a source, and why

    def found_in(self, traces: list[tuple[Harness, Trace]]) -> Iterator[Source]:
        """Read each once, as the harness whose own file holds it does."""
        files = {path for _, trace in traces for path in files_with_code(trace)}
        refused = {
            path: why for _, trace in traces for path, why in refused_settings(trace).items()
        }
        self.skipped |= {path: refused[path] for path in self._own(refused.keys() - files)}
        shared = set(self._own(files))
        found: dict[object, Source] = {}
        for harness, trace in traces:
            for source in (
                *self._servers(harness, trace, shared),
                *self._hooks(harness, trace, shared),
            ):
                key = source.path, source.keys, source.digest
                if key not in found or harness.claims(paths.relative(source.path, self._root)):
                    found[key] = source
        yield from found.values()

    def _own(self, files: set[str]) -> list[str]:
        return [
            path
            for path in sorted(files - self._workspace.unshared(files))
            if path in self._candidates and not self._candidates[path].aside
            if not is_private_name(paths.name(path)) and path not in self._installed
        ]

    def _servers(self, harness: Harness, trace: Trace, shared: set[str]) -> Iterator[Source]:
        for item in (item for item in trace.servers if item.path in shared):
            table, name = copies.settings_at(self._tree, item.path), item.name or ""
            # A harness may take files of another shape too, with another key or none.
            tops = [harness.servers.key if harness.servers else "", *table]
            keys = next(((top, name) for top in tops if name in table_at(table, top)), (name,))
            written = table_at(table, *keys)
            if written and not self._is_copied(item.path, keys, written):
                server = native_code.read_server(name, written)
                yield self._of_code(item.path, keys, server, copies.digest_of_value(written))

    def _hooks(self, harness: Harness, trace: Trace, shared: set[str]) -> Iterator[Source]:
        for path in sorted({hook.path for hook in trace.hooks} & shared):
            running = {hook.command for hook in trace.hooks if hook.path == path}
            groups = copies.by_command(copies.settings_at(self._tree, path).get("hooks"))
            if not running <= {command for _, command in groups}:
                self.skipped[path] = "it has a hook that is no shell command, which is not synced"
            text = self._tree.text(path) or ""
            for (event, command), alike in groups.items():
                keys = "hooks", event
                if command in running and not self._is_copied(path, keys, alike[0].group):
                    hook = native_code.read_hook(harness, command, alike)
                    lines = {handler.line(text, command) for handler in alike}
                    notices = (n for n in trace.notices if n.path == path and n.line in lines)
                    flaws = frozenset(notice.problem.code for notice in notices)
                    source = self._of_code(path, keys, hook, copies.digest_of_hook(alike))
                    yield replace(source, resident=replace(source.resident, flaws=flaws))

    def _is_copied(self, path: str, keys: tuple[str, ...], value: object) -> bool:
        return hash_of_value(value) in self._installed_settings or any(
            copy.entry and (copy.path, copy.entry.keys, copy.value) == (path, keys, value)
            for copy in self._entries
        )

    def _of_code(self, path: str, keys: tuple[str, ...], code: Primitive, digest: str) -> Source:
        resident = Resident(path=path, kind=code.kind, owner=self._root, primitive=code)
        no_copy = native_code.why_no_copy(code)
        return Source(resident=resident, digest=digest, keys=keys, no_copy=no_copy)
