"""Repairs that take out or flip the setting that a problem blames. None is safe to make unasked."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from types import ModuleType
from typing import Any, NamedTuple

from whyload import paths
from whyload.errors import ParseError
from whyload.formats.settings import position_of
from whyload.model import Cause
from whyload.regexes import regex
from whyload.repair.subject import Repair, Subject
from whyload.runs.naming import name_in
from whyload.wording import clip

_MOST_SETTINGS = 2000  # to look through in one file
_HEADER_LINE = regex(r"[\w-]+:[ \t]*[^\s|>].*")


class _Setting(NamedTuple):
    keys: tuple[str, ...]
    position: int | None  # in the list under `keys`
    value: Any

    @property
    def words(self) -> list[str]:
        """What leads to it in the file's text."""
        if self.position is None:
            return list(self.keys)
        inner = self.value.values() if isinstance(self.value, dict) else [self.value]
        return [*self.keys, *[one for one in inner if isinstance(one, str)][:1]]


def editor_of(path: str) -> ModuleType | None:
    if path.endswith(".toml"):
        from whyload.formats import toml_edit

        return toml_edit
    if path.endswith((".json", ".jsonc")):
        from whyload.formats import json_edit

        return json_edit
    return None


def settings_edit(
    subject: Subject, path: str, summary: str, edit: Callable[[str], str]
) -> Iterator[Repair]:
    """Nothing where the editor refuses. A file that is missing is made."""
    with suppress(ParseError):
        if subject.tree.entry(path):
            yield Repair(summary, subject.edited(path, edit))
        else:
            yield Repair(summary, {path: edit("").encode()})


def switches(subject: Subject) -> Iterator[Repair]:
    for place in subject.lines:
        if editor := editor_of(place.path):
            for setting in _blamed_settings(subject, place, editor):
                yield from _without(subject, place.path, editor, setting)
        elif place.path == subject.path:
            yield from _without_header_line(subject, place)


def _without_header_line(subject: Subject, place: Cause) -> Iterator[Repair]:
    line = "".join(subject.text(place.path).split("\n")[(place.line or 1) - 1 :][:1]).strip()
    if _HEADER_LINE.fullmatch(line):
        summary = f"remove the line `{clip(line, 60)}` at {subject.show_line(place)}"
        yield Repair(summary, subject.with_line(place, lambda _: ""))


def _blamed_settings(subject: Subject, place: Cause, editor: ModuleType) -> list[_Setting]:
    """List the values at the blamed place or under the key there.

    Those that name the file go first.
    """
    text, found = subject.text(place.path), list[_Setting]()

    def is_at_place(words: list[str]) -> bool:
        line, column = position_of(text, *words)
        # A cause may point at a word or at the quote before it.
        return line == place.line and abs((column or 0) - (place.column or column or 0)) <= 1

    with suppress(ParseError):
        for setting in islice(_settings_in(editor.load(text), ()), _MOST_SETTINGS):
            words = setting.words
            if any(is_at_place(words[:depth]) for depth in range(len(words), 0, -1)):
                found.append(setting)
    names = (name_in(subject.path), paths.name(subject.path))

    def is_unnamed(setting: _Setting) -> bool:
        last = setting.words[-1]
        return last not in subject.problem.reason and not any(name in last for name in names)

    return sorted(found, key=is_unnamed)


def _settings_in(value: Any, keys: tuple[str, ...]) -> Iterator[_Setting]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _settings_in(inner, (*keys, key))
    elif isinstance(value, list):
        yield from (_Setting(keys, index, item) for index, item in enumerate(value))
    else:
        yield _Setting(keys, None, value)


def _without(
    subject: Subject, path: str, editor: ModuleType, setting: _Setting
) -> Iterator[Repair]:
    keys, index, value = setting
    name, shown = ".".join(keys), subject.show(path)
    if isinstance(value, bool) and index is None:
        summary = f"set `{name}` to {json.dumps(not value)} in {shown}"
        yield from settings_edit(subject, path, summary, lambda t: editor.put(t, keys, not value))
        return
    what = f"`{name}`"
    if index is not None:
        item = f"entry {index + 1}" if isinstance(value, dict | list) else f'"{value}"'
        what = f"{item} from {what}"
    summary = f"remove {what} in {shown}"
    yield from settings_edit(subject, path, summary, lambda t: editor.remove(t, keys, index))
