"""Repairs whose path, key or value only the harness knows, and names in its suggestion.

A suggestion that is worded in another way yields nothing here, and so stays a suggestion.
"""

import re
from collections.abc import Iterator

from whyload import paths
from whyload.model import Cause
from whyload.regexes import regex
from whyload.repair.importing import replacement
from whyload.repair.placing import move
from whyload.repair.subject import Repair, Subject
from whyload.repair.switching import editor_of, settings_edit

_NEW_PATH = regex(r"(?:move it|move its text|rename it) (?:up )?to (\S+\.\w+)(?:,|$)")
_NEW_WORD = regex(r"(?:write|use|rename it to) `?([^\s`,]+)`?(?:,|$)")
_RAISING = regex(r"\bset (?P<key>[\w.]+) to at least (?P<size>\d+) in (?P<file>\S+\.\w+)$")
_LINES_OF_A_LIST = 50


def named_paths(subject: Subject) -> Iterator[Repair]:
    if found := _NEW_PATH.match(subject.problem.fix):
        source, env = subject.blamed[0], subject.workspace.env
        is_bare = found[0].startswith("rename") and "/" not in found[1]
        folder = paths.parent(source) if is_bare else env.root
        target = _located(subject, found[1], folder)
        # A harness may name a path from the folder that the file belongs to.
        owner = subject.candidate.owner
        if owner and subject.is_in_project(target) and not paths.is_within(target, owner):
            target = _located(subject, found[1], owner)
        yield from move(subject, source, target)


def _located(subject: Subject, shown: str, folder: str) -> str:
    is_personal = shown.startswith("~/")
    return paths.join(
        subject.workspace.env.home if is_personal else folder, shown.removeprefix("~/")
    )


def named_words(subject: Subject) -> Iterator[Repair]:
    """Put the right key, event or pattern in the place of the one that the reason quotes."""
    if not (found := _NEW_WORD.match(subject.problem.fix)):
        return
    from difflib import get_close_matches

    quoted = {word.strip("`,:;") for word in subject.problem.reason.split()} - {"", found[1]}
    in_ticks = re.findall(r"^`([^`\s]+)`", subject.problem.reason)
    for old in in_ticks or get_close_matches(found[1], sorted(quoted), n=2, cutoff=0.5):
        for place in subject.lines:
            if line := _line_with(subject, place, old):
                yield replacement(subject, Cause(place.path, line), old, found[1])


def _line_with(subject: Subject, place: Cause, word: str) -> int | None:
    """A cause may point at a key whose values stand on the lines below."""
    first = place.line or 1
    lines = subject.text(place.path).split("\n")[first - 1 : first + _LINES_OF_A_LIST]
    return next((number for number, line in enumerate(lines, first) if word in line), None)


def raised_limits(subject: Subject) -> Iterator[Repair]:
    if not (found := _RAISING.search(subject.problem.fix)):
        return
    file = _located(subject, found["file"], subject.workspace.env.root)
    keys, size = found["key"].split("."), int(found["size"])
    if editor := editor_of(file):
        summary = f"set `{found['key']}` to {size} in {subject.show(file)}"
        yield from settings_edit(subject, file, summary, lambda text: editor.put(text, keys, size))
