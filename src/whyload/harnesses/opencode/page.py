"""Markdown with frontmatter, as OpenCode parses skills, agents and commands."""

import re
from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError, ParseError
from whyload.formats import frontmatter, yaml12
from whyload.formats.settings import Table
from whyload.harnesses.opencode.facts import FACTS
from whyload.model import Item
from whyload.session import Run

FRONTMATTER = FACTS.observed(
    "frontmatter",
    "Frontmatter starts on line 1; a byte order mark and CRLF pass. If the YAML fails, unquoted "
    "top-level values that hold a colon are taken literally and it is parsed once more.",
    "skill-frontmatter",
)

# Any line that starts with three dashes closes the block, and so does the end of the file.
_FENCED = re.compile(r"---(?!-)[^\n]*(?P<header>.*?)(?:\n---\r?\n?|\Z)", re.DOTALL)
_REPAIRABLE = re.compile(r"---\r?\n.*?\n---", re.DOTALL)
_COLON_VALUE = re.compile(r"^([A-Za-z_]\w*)[ \t]*:[ \t]*+(?![\"'])(.*:.*?)\r?$", re.M | re.A)


class Page(Struct, frozen=True):
    fields: Table
    lines: dict[str, int]
    body: str
    has_header: bool = True
    error: ParseError | None = None


def read_page(run: Run, item: Item) -> Page | None:
    """None for a file that is missing, or that has been given its decision here."""
    if (text := run.read(item)) is None:
        return None
    try:
        return run.tree.remember((_parse, item.path), lambda: _parse(text))
    except LimitError as error:
        run.give_up(item, error)
        return None


def pages_under(run: Run, folder: str, noun: str) -> Iterator[tuple[str, str]]:
    """The path and the default name of each page in `folder`'s `noun` and `noun`s folders."""
    for root in (paths.child(folder, f"{noun}s"), paths.child(folder, noun)):
        for path in run.tree.walk(root, order=str):
            if path.endswith(".md"):
                yield path, paths.relative(path, root).removesuffix(".md")


def _parse(text: str) -> Page:
    text = text.removeprefix(frontmatter.BOM)
    split = frontmatter.split(text, _FENCED)
    if split.header is None:
        return Page({}, {}, text, has_header=False)
    try:
        document = _document(split.header, may_repair=bool(_REPAIRABLE.match(text)))
    except LimitError:
        raise
    except ParseError as error:
        return Page({}, {}, text, error=error)
    return Page(document.fields, document.lines, split.body)


def _document(header: str, may_repair: bool) -> yaml12.Document:
    try:
        return _strict(header)
    except ParseError as error:
        if isinstance(error, LimitError) or not may_repair:
            raise
        try:
            repaired = _strict(_COLON_VALUE.sub(r"\1: |-\n  \2", header))
        except ParseError:
            raise error from None
    keys = enumerate((line.partition(":")[0] for line in header.split("\n")), 1)
    return yaml12.Document(repaired.value, {key: number for number, key in keys}, ())


def _strict(header: str) -> yaml12.Document:
    document = yaml12.parse(header)
    for key, line in document.repeated:
        raise ParseError(f"the key {key} is given twice", line)
    return document
