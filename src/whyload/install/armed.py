"""What a primitive can run once it is installed, and what is left of it without that.

A page is judged as each target would have it written, by every harness that reads that file.
"""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from whyload.formats.hidden_text import spelt_out
from whyload.globs import levels
from whyload.harnesses import built_in, forms_of, outlines, runs_of
from whyload.install import armed_files
from whyload.install.armed_files import ArmedFile
from whyload.install.armed_keys import armed_keys, may_hide_code
from whyload.model import Kind
from whyload.packages.pages import parted
from whyload.packages.support import Shipped
from whyload.runs.naming import SKILL_FILE
from whyload.spec.forms import Primitive
from whyload.spec.running import PAGES, Runs, may_be_marked, starts_nothing, with_marks_broken
from whyload.wording import series


class Armed(Struct, frozen=True):
    """A primitive, and the parts of it that can run code."""

    shipped: Shipped
    keys: dict[str, Any]
    commands: dict[str, set[str]]  # each shell line, and the harnesses that run it
    files: dict[str, ArmedFile]

    @property
    def is_program(self) -> bool:
        return self.shipped.primitive.kind in (Kind.HOOK, Kind.MCP)

    @property
    def can_run(self) -> bool:
        return bool(self.is_program or self.keys or self.commands or self.files)

    def in_words(self) -> list[str]:
        """Describe all that it can run, whole, in lines that are safe to print."""
        primitive = self.shipped.primitive
        owner = f"the {primitive.kind} {primitive.name}"
        lines = [_program_in_words(primitive)] if self.is_program else []
        if self.commands:
            ids = sorted(set().union(*self.commands.values()))
            runners = series((built_in(one).name for one in ids), most=len(ids))
            commands = ", ".join(f"`{command}`" for command in self.commands)
            lines.append(f"the shell lines of {owner}, in {runners}: {commands}")
        lines += [f"the {key} of {owner}: {_json(value)}" for key, value in self.keys.items()]
        lines += [f"{name} of {owner}: {file.shown}" for name, file in self.files.items()]
        return [spelt_out(line) for line in lines]


def unambiguous(one: Shipped) -> Shipped:
    """Have a header written anew if a harness could read code into the author's own bytes."""
    original = one.primitive.files.get(SKILL_FILE, b"").decode(errors="replace")
    return replace(one, primitive=one.primitive.rewritten()) if may_hide_code(original) else one


def judged(one: Shipped, targets: Sequence[str], *, personal: bool) -> Armed:
    armed = Armed(one, {}, {}, armed_files.in_support(one.support))
    pages = _pages(one.primitive, targets, personal=personal)
    for (kind, data), readers in pages.items():
        fields, body, _ = parted(data.decode(errors="replace"))
        for reader in sorted(readers) if _may_run(fields, body) else ():
            runs = runs_of(reader)
            armed.keys.update(armed_keys(fields, runs.keys))
            for command in runs.shell[kind](body) if kind in runs.shell else ():
                # In a target, even such a mistake garbles the page, so the user should hear of it.
                if reader in targets or not starts_nothing(command):
                    armed.commands.setdefault(command, set()).add(reader)
    if everyone := sorted(set().union(*pages.values())):
        # Only data files, such as manifests, mean more to one harness than to another.
        has_data = not all(name.endswith(".md") for name in one.bundled)
        runners = [*map(runs_of, everyone)] if has_data else []
        armed.files.update(armed_files.in_skill(one.bundled, runners))
    return armed


def _may_run(fields: Mapping[str, Any], body: str) -> bool:
    """Most pages have nothing that any harness runs, and then none has to be imported and asked."""
    return may_be_marked(body) or bool(armed_keys(fields, Runs().keys))


def disarmed(armed: Armed) -> Shipped:
    """Take out its armed keys and files, and break its shell marks."""
    one, page = armed.shipped, armed.shipped.primitive
    if armed.keys:
        kept = {key: value for key, value in page.fields.items() if key not in armed.keys}
        page = page.rewritten(fields=kept)
    if armed.commands:
        body, description = map(with_marks_broken, (page.body, page.description))
        page = page.rewritten(body=body, description=description)
    page = replace(page, files=_without(page.files, armed.files))
    return replace(one, primitive=page, support=_without(one.support, armed.files))


def _without(files: Mapping[str, bytes], armed: Mapping[str, ArmedFile]) -> dict[str, bytes]:
    left = {name: armed[name].disarmed if name in armed else data for name, data in files.items()}
    return {name: data for name, data in left.items() if data is not None}


def _pages(
    primitive: Primitive, targets: Sequence[str], *, personal: bool
) -> dict[tuple[Kind, bytes], set[str]]:
    """Map each page that could be written for it to the harnesses that would read it."""
    pages: dict[tuple[Kind, bytes], set[str]] = {}
    for target in targets if primitive.kind in PAGES else ():
        for path, kind, data in _written(primitive, target, personal=personal):
            pages.setdefault((kind, data), set()).update([target], _readers_of(path))
    return pages


def _written(
    primitive: Primitive, target: str, *, personal: bool
) -> Iterator[tuple[str, Kind, bytes]]:
    for form in forms_of(target, primitive, personal=personal):
        # A prompt may become a skill. The shortest such path is the skill's own.
        skills = [path for path in form.files if path.endswith(f"/{SKILL_FILE}")]
        for path in [min(skills, key=len)] if skills else form.files:
            yield path, Kind.SKILL if skills else primitive.kind, form.files[path]


def _readers_of(path: str) -> Iterator[str]:
    """Yield the harnesses that read pages in a folder above `path`, which starts at the root."""
    for folder, _ in levels(path)[:-1]:
        yield from _readers_by_folder().get(folder, ())


@cache
def _readers_by_folder() -> dict[str, set[str]]:
    readers: dict[str, set[str]] = {}
    for harness in outlines():
        for place in (place for place in harness.places if place.kind in PAGES):
            readers.setdefault(place.folder, set()).add(harness.id)
    return readers


def _program_in_words(primitive: Primitive) -> str:
    rest = dict(primitive.fields)
    if primitive.kind is Kind.HOOK:
        start = f"on {rest.pop('event')}, {rest.pop('command')}"
    else:
        program = rest.pop("url", None) or shlex.join([rest.pop("command"), *rest.pop("args")])
        start = f"the MCP server {primitive.name}, {program}"
    return ", ".join([start, *(f"{key} {_json(value)}" for key, value in rest.items())])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
