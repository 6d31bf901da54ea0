"""Frontmatter read line by line, since `globs: **/*.ts` is right for Cursor and is not YAML."""

import re

from msgspec import Struct

from whyload.formats import frontmatter
from whyload.formats.globs import split_commas
from whyload.model import Item
from whyload.session import Run

_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t-].*|\r?$))*)", re.MULTILINE)


class Page(Struct, frozen=True):
    fields: dict[str, str]  # as written; an empty value is left out
    header: str | None
    body: str

    def text(self, key: str) -> str:
        written = re.sub(r"\A[|>][-+]?\s*\n", "", self.fields.get(key, ""))
        return unquote(" ".join(written.split()))

    def is_true(self, key: str) -> bool:
        return self.text(key).partition(" #")[0] == "true"

    def entries(self, key: str) -> list[str]:
        """The patterns of a comma-separated string, a bracketed list or a block list."""
        written = self.fields.get(key, "")
        if written.startswith("[") and written.endswith("]"):
            written = written[1:-1]
        lines = [re.sub(r"^- |(^|\s)#.*", "", line.strip()) for line in written.splitlines()]
        parts = [part for line in lines for part in split_commas(line)]
        return [bare for part in parts if (bare := part.strip("\"' ")) not in ("", "null")]

    def line(self, key: str) -> int | None:
        found = re.search(rf"^{re.escape(key)}[ \t]*:", self.header or "", re.MULTILINE)
        return found.string.count("\n", 0, found.start()) + 2 if found else None


def unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def read_page(run: Run, item: Item) -> Page | None:
    if (text := run.read(item)) is None:
        return None
    return run.tree.remember((_parse, item.path), lambda: _parse(text))


def _parse(text: str) -> Page:
    split = frontmatter.split(text.removeprefix(frontmatter.BOM))
    found = _FIELD.findall(split.header or "")
    fields = {key: value.strip() for key, value in found if value.strip()}
    return Page(fields, split.header, split.body)
