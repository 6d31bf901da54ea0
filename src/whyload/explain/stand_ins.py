"""Find the copy or the pointer through which `sync` brings a harness a file that it never reads."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from whyload.engine.workspace import Workspace
from whyload.formats import generated
from whyload.formats.comparable import lines_of
from whyload.model import Code, Trace

if TYPE_CHECKING:
    from whyload.packages.copies import Copy

# With these a file is sound, and only this harness does not take it.
OF_UNREAD_FILES = frozenset({Code.NOT_READ, Code.LINK_ONLY, Code.SHADOWED})


class StandIns:
    def __init__(self, workspace: Workspace, traces: Sequence[Trace]) -> None:
        self._workspace, self._traces = workspace, traces

    def of(self, harness: str, source: str) -> "Copy | None":
        """Return what some run of the harness gets in place of `source`."""
        return self._by_reader.get((harness, self._real(source)))

    def sources_of(self, path: str) -> list[str]:
        """List the files that `path` was generated from, if it has no text of its own."""
        copies = self._by_file.get(self._real(path), [])
        if any(lines_of(generated.hand_written(self._text_around(copy))) for copy in copies):
            return []
        return list(dict.fromkeys(copy.source for copy in copies))

    def _text_around(self, copy: "Copy") -> str:
        """Return the text that holds a copy: that of its file, or of one setting there."""
        from whyload.packages.copies import settings_at

        tree = self._workspace.tree
        return settings_at(tree, copy.path)[copy.key] if copy.key else tree.text(copy.path) or ""

    def account_of(self, copy: "Copy") -> str:
        """Say how the source comes to the harness that reads `copy`."""
        shown = self._workspace.env.display(copy.path)
        if copy.is_pointer:
            return f"a line in {shown} tells the model to read it; the model may do so, or not"
        state = "edited" if copy.is_edited else "outdated" if copy.is_stale else "generated"
        return f"it comes through its {state} copy in {shown}"

    @cached_property
    def copies(self) -> list["Copy"]:
        from whyload.packages.copies import copies_in

        return copies_in(self._workspace, self._traces)

    @cached_property
    def _by_file(self) -> dict[str, list["Copy"]]:
        found: dict[str, list[Copy]] = {}
        for copy in self.copies:
            if copy.marker:
                found.setdefault(copy.path, []).append(copy)
        return found

    @cached_property
    def _by_reader(self) -> dict[tuple[str, str], "Copy"]:
        found: dict[tuple[str, str], Copy] = {}
        for trace in self._traces if self._by_file else ():
            read = (one.path for one in trace.decisions if (one.if_launched or one).tier)
            copies = [copy for path in read for copy in self._by_file.get(self._real(path), ())]
            for copy in sorted(copies, key=lambda one: one.is_pointer):
                found.setdefault((trace.harness, copy.source), copy)
        return found

    def _real(self, path: str) -> str:
        return self._workspace.tree.resolve(path) or path
