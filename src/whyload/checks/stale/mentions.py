"""A reference in its file, and the verdict that it is stale."""

import re
from collections.abc import Hashable, Iterator

from msgspec import Struct

from whyload import paths
from whyload.checks.audit import TEXT_KINDS, Audit
from whyload.formats.references import Reference, paths_in_word, references
from whyload.model import Kind
from whyload.runs.naming import is_skill_file
from whyload.tree.past import UNCOMMITTED

_KINDS = (*TEXT_KINDS, Kind.SKILL, Kind.AGENT, Kind.PROMPT)
_LONGEST_SECTION = 40  # lines


class Source(Struct, frozen=True):
    """A text that loads, or a file with hooks or servers."""

    path: str
    owner: str  # the folder that it speaks for
    bases: tuple[str, ...]  # the folders that its paths may start from
    is_portable: bool  # a skill, an agent or a command, which may have been written elsewhere
    is_run: bool = False  # it holds commands for a harness, whose paths mean one place only

    @property
    def is_skill(self) -> bool:
        return is_skill_file(self.path)


class Mention(Struct, frozen=True):
    source: Source
    reference: Reference

    def section(self, audit: Audit) -> str:
        """Give the lines from the heading above it down to its own."""
        number = self.reference.line
        lines = lines_of(audit, self.source.path)[max(number - _LONGEST_SECTION, 0) : number]
        return "\n".join(re.split(r"\n(?=##+ )", "\n".join(lines))[-1:])


class Stale(Struct, frozen=True, kw_only=True):
    mention: Mention
    subject: Hashable  # what is gone, which all mentions of it share
    message: str
    replacement: str | None = None  # for the reference as it is written
    successor: str | None = None  # the file or folder that it would then name
    advice: str = ""  # where there is no replacement
    # Where the match may be chance, the text must have had these words at this revision already.
    needs_witness: tuple[str, str] | None = None


def lines_of(audit: Audit, path: str) -> list[str]:
    return audit.tree.remember(("raw lines", path), lambda: audit.text(path).split("\n"))


def when(commit: str) -> str:
    if commit == UNCOMMITTED:
        return "in an uncommitted change"
    return f"in {commit[:8]}" if re.fullmatch("[0-9a-f]{40,}", commit) else f"since {commit}"


def mentions_in(audit: Audit) -> Iterator[Mention]:
    """List the references of each text, unless a look at its words shows them all to be sound."""
    sieve = _Sieve(audit)
    for path, readers in audit.reachable(*_KINDS):
        is_text = audit.is_in_project(path) and not path.endswith((".json", ".jsonc"))
        if is_text and not sieve.passes(text := audit.text(path)):
            is_portable = not any(one.kind in TEXT_KINDS for one in readers.values())
            source = source_at(audit, path, is_portable=is_portable)
            yield from (Mention(source, reference) for reference in references(text))


def source_at(audit: Audit, path: str, *, is_portable: bool) -> Source:
    root, folder = audit.env.root, paths.parent(path)
    owner = (audit.candidates[path].owner if path in audit.candidates else None) or root
    bases = (folder, *paths.upward(owner, root), *paths.upward(folder, root))
    return Source(path, owner, tuple(dict.fromkeys(bases)), is_portable)


class _Sieve:
    """A large project repeats its words, so each is looked at once."""

    def __init__(self, audit: Audit) -> None:
        self._tree, self._root = audit.tree, audit.env.root
        self._harmless: set[str] = set()

    def passes(self, text: str) -> bool:
        for word in set(text.split()) - self._harmless:
            named = paths_in_word(word)
            if named is None or not all(map(self._is_there, named)):
                return False
            self._harmless.add(word)
        return True

    def _is_there(self, written: str) -> bool:
        path = paths.child(self._root, written.strip("/"))
        return self._tree.exists(path) and self._tree.spelled(path) == path
