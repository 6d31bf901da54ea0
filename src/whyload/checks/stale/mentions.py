"""A mention is a reference in its file, and `Stale` is the verdict that it leads nowhere."""

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby

from msgspec import Struct

from whyload import paths
from whyload.checks.audit import Audit
from whyload.engine.sharing import SKILLS_LOCK
from whyload.errors import WhyloadError
from whyload.formats.references import Reference, references
from whyload.model import TEXT_KINDS, Kind
from whyload.runs.naming import is_skill_file, name_in
from whyload.tree.past import UNCOMMITTED

_PORTABLE_KINDS = (Kind.SKILL, Kind.AGENT, Kind.PROMPT)
_LONGEST_SECTION = 40  # lines
remembered_references = lru_cache(maxsize=200)(references)  # rules and audits share them


class Source(Struct, frozen=True):
    """A source is a text that loads, or a file with hooks or servers."""

    path: str
    owner: str  # the folder that it speaks for
    bases: tuple[str, ...]  # the folders that its paths may start from
    is_portable: bool  # a skill, an agent or a command, which may have been written elsewhere
    is_foreign: bool = False  # it is published or installed, and so speaks of any project
    is_run: bool = False  # a harness follows its paths, so that each means one place only

    @property
    def is_skill(self) -> bool:
        return is_skill_file(self.path)


class Mention(Struct, frozen=True):
    source: Source
    reference: Reference

    def section(self, audit: Audit) -> str:
        """Give the lines from the heading above it down to its own."""
        number = self.reference.line
        lines = audit.lines(self.source.path)[max(number - _LONGEST_SECTION, 0) : number]
        return "\n".join(re.split(r"\n(?=##+ )", "\n".join(lines))[-1:])


class Stale(Struct, frozen=True, kw_only=True):
    mention: Mention
    subject: Hashable  # what is gone, which all mentions of it share
    message: str
    replacement: str | None = None  # for the reference as it is written
    successor: str | None = None  # the file or folder that it would then name
    advice: str = ""  # where there is no replacement
    last_seen: str | None = None  # the last revision that had the thing, if history is the evidence
    # Where the match may be chance, the text must have had these words in that revision already.
    witness: str | None = None


def when(commit: str) -> str:
    if commit == UNCOMMITTED:
        return "in an uncommitted change"
    return commit if " " in commit else f"in {commit[:8]}"


def texts_that_load(audit: Audit) -> Iterator[str]:
    found = (path for path, _ in audit.reachable(*TEXT_KINDS, *_PORTABLE_KINDS))
    return (p for p in found if audit.is_in_project(p) and not p.endswith((".json", ".jsonc")))


def source_at(audit: Audit, path: str) -> Source:
    root, folder = audit.env.root, paths.parent(path)
    owner = (audit.candidates[path].owner if path in audit.candidates else None) or root
    bases = (folder, *paths.upward(owner, root), *paths.upward(folder, root))
    is_portable = all(one.kind in _PORTABLE_KINDS for one in audit.readers(path).values())
    is_foreign = audit.is_published or (is_portable and _is_installed(audit, path, owner))
    return Source(path, owner, tuple(dict.fromkeys(bases)), is_portable, is_foreign)


def _is_installed(audit: Audit, path: str, owner: str) -> bool:
    """Say whether whyload or `npx skills` brought the text from another repository."""
    if package := audit.publisher_of(path):
        return not package.startswith("./")
    lock = paths.child(owner, SKILLS_LOCK)
    listed = audit.tree.remember(("listed skills", lock), lambda: _listed_in(audit.text(lock)))
    return is_skill_file(path) and name_in(path) in listed


def _listed_in(lock: str) -> set[str]:
    if not lock:
        return set()
    from whyload.packages import skills_lock

    with suppress(WhyloadError):
        listed = skills_lock.parse(lock)
        return {one.folder_name for one in listed if one.text("sourceType") != "local"}
    return set()


def mentions_in(audit: Audit, source: Source) -> list[Mention]:
    return mentions_of(audit, source, remembered_references(audit.text(source.path)))


def mentions_of(audit: Audit, source: Source, found: list[Reference]) -> list[Mention]:
    return [Mention(source, reference) for reference in _rooted(audit, source, found)]


def _rooted(audit: Audit, source: Source, found: list[Reference]) -> Iterator[Reference]:
    """A drawn tree often starts with a name for the project, which is no folder of it."""

    def is_there(target: str) -> bool:
        return any(audit.tree.exists(paths.join(base, target)) for base in source.bases)

    for drawing, group in groupby(found, lambda one: one.drawing):
        top, *entries = group
        head = f"{top.target.rstrip('/')}/"
        if drawing and all(one.target.startswith(head) for one in entries) and not is_there(head):
            inner = [one._replace(target=one.target.removeprefix(head)) for one in entries]
            if 2 * sum(is_there(one.target) for one in inner) >= len(inner) > 0:
                yield from inner
                continue
        yield from (top, *entries)
