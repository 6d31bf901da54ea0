"""Agents and commands: config entries and Markdown files that merge by name, field by field."""

from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.formats import javascript
from whyload.formats.settings import Table, table_at
from whyload.harnesses.opencode import schema
from whyload.harnesses.opencode.config import Config, Layer, wrong_type
from whyload.harnesses.opencode.layout import CONFIG_FOLDERS
from whyload.harnesses.opencode.page import FRONTMATTER, pages_under, read_page
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.session import Run


class Form(Struct, frozen=True):
    """What tells agents from commands."""

    noun: str  # the config key, and the folder's name
    kind: Kind
    body_key: str
    check: schema.Check


AGENT = Form("agent", Kind.AGENT, "prompt", schema.AGENT)
COMMAND = Form("command", Kind.PROMPT, "template", schema.COMMAND)


class Part(Struct, frozen=True):
    """What one file says of one name."""

    item: Item
    fields: Table
    lines: dict[str, int | None]


class Definition:
    def __init__(self, form: Form, parts: list[Part]) -> None:
        self.parts = parts
        self.fields: Table = {}
        for part in parts:
            self.fields = schema.merged(self.fields, part.fields)
        self.body: str = self.fields.get(form.body_key, "")
        self.item = self.part_with(form.body_key).item

    def part_with(self, key: str) -> Part:
        return next((part for part in reversed(self.parts) if key in part.fields), self.parts[-1])

    def cause(self, key: str) -> Cause:
        part = self.part_with(key)
        return Cause(part.item.path, part.lines.get(key))


def definitions(run: Run, config: Config, form: Form) -> dict[str, Definition]:
    """Raises StartFailure."""
    parts: dict[str, list[Part]] = {}
    for source in config.sources:
        if isinstance(source, Layer):
            found = list(_entries(source, form))
        else:
            found = _files(run, source, form)
        for part in found:
            parts.setdefault(part.item.name or "", []).append(part)
    result = {name: Definition(form, same) for name, same in parts.items()}
    for definition in result.values():
        for part in definition.parts:
            if part.item != definition.item and form.body_key in part.fields:
                _shadow(run, part.item, definition.item)
    return result


def _entries(layer: Layer, form: Form) -> Iterator[Part]:
    for name, fields in table_at(layer.table, form.noun).items():
        lines = {key: layer.cause(form.noun, name, key).line for key in fields}
        yield Part(Item(layer.path, form.kind, name), fields, lines)


def _files(run: Run, folder: str, form: Form) -> list[Part]:
    """Within one config folder a later file replaces an earlier one whole."""
    parts: dict[str | None, Part] = {}
    for path, name in pages_under(run, folder, form.noun):
        if part := _file(run, Item(path, form.kind, name), form):
            if earlier := parts.get(part.item.name):
                _shadow(run, earlier.item, part.item)
            parts[part.item.name] = part
    return list(parts.values())


def _file(run: Run, item: Item, form: Form) -> Part | None:
    if not (page := read_page(run, item)):
        return None
    if page.error:
        reason = f"its frontmatter is not valid YAML: {page.error}"
        causes = (Cause(item.path, page.error.line),)
        fix = "repair the YAML; quoting the value usually does it"
        run.reject(item, Problem(Code.FRONTMATTER, reason, fix, causes, FRONTMATTER))
        return None
    fields = {**page.fields, form.body_key: javascript.trim(page.body)}
    if mismatch := form.check(fields):
        raise wrong_type(run, Cause(item.path, page.lines.get(mismatch.keys[0])), mismatch)
    name = str(fields.get("name", item.name))
    return Part(Item(item.path, item.kind, name), fields, dict(page.lines))


def _shadow(run: Run, loser: Item, winner: Item) -> None:
    reason = f"{run.show(winner.path)} is also named {loser.name}, and wins"
    fix = f"rename one of them, or remove {paths.name(winner.path)} there"
    run.reject(loser, Problem(Code.SHADOWED, reason, fix, (Cause(winner.path),), CONFIG_FOLDERS))
