"""Find where a text points to other files: Markdown links, `@` mentions and bare paths."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from whyload import paths
from whyload.formats.outline import prose_lines
from whyload.regexes import regex
from whyload.spec.harness import Harness
from whyload.tree import Tree


class Style(Enum):
    LINK = "a Markdown link"
    AT = "an @ mention"
    BARE = "a mention"


class Pointer(Struct, frozen=True):
    source: str
    line: int
    style: Style
    written: str
    line_text: str


_POINTER = regex(
    r"\]\(<?(?P<link>[^)\s#>]{1,400})"
    r"|(?<![^\s`(\"'*])(?P<at>@)?(?P<path>[\w./~-]{1,400}\.(?:mdc?|mdx|txt|rst))(?![\w\]])"
)
_TARGET = regex(r"\]\([^)]{0,400}\)|(?<!\S)\S+\.\w+")
_READ = regex(r"\b(read|load|follow|include|consult)\b", re.IGNORECASE)
_BRACKETED = regex(r"\([^()]{0,400}\)")
_INSISTS = regex(r"\b(first|always|must|mandatory|required|before)\b", re.IGNORECASE)
_CONDITION = regex(
    r"\b(if|when|whenever|unless|only|for|not|never|don't)\b"
    r"|\bbefore (?!(you )?(do|start|begin|any|each|every|proceed|continu|answer|respond))\w",
    re.IGNORECASE,
)


def pointers(source: str, text: str) -> Iterator[Pointer]:
    """Yield the pointers outside fenced code."""
    for number, line in prose_lines(text) if _may_point(text) else ():
        if _may_point(line):
            for match in _POINTER.finditer(line):
                style = Style.LINK if match["link"] else Style.AT if match["at"] else Style.BARE
                written = match["link"] or match["path"]
                if ":" not in written:  # a URL
                    yield Pointer(source, number, style, written, line)


def _may_point(text: str) -> bool:
    return "](" in text or ".md" in text or ".txt" in text or ".rst" in text


def target_of(tree: Tree, pointer: Pointer, root: str) -> str | None:
    """Return the file that a reader would take the pointer to mean."""
    from urllib.parse import unquote

    written = unquote(pointer.written)
    source = tree.resolve(pointer.source) or pointer.source
    options = [paths.join(paths.parent(source), written), paths.join(root, written.lstrip("/"))]
    return next((path for path in options if tree.is_file(path)), None)


def pointed_at(tree: Tree, source: str, root: str) -> list[tuple[str, Pointer]]:
    """List the existing files that the file `source` points to."""

    def find() -> list[tuple[str, Pointer]]:
        found = pointers(source, tree.text(source) or "")
        return [(target, p) for p in found if (target := target_of(tree, p, root))]

    return tree.remember(("pointed at", source, root), find)


def how_to_load(harness: Harness, pointer: Pointer, target: str) -> str | None:
    """Return the import that would do what the pointer does not, where the harness has one."""
    if pointer.style is Style.AT or not harness.can_import(pointer.source, target):
        return None
    written = paths.relative(target, paths.parent(pointer.source))
    return None if " " in written else f"import it: add the line @{written}"  # a space ends it


def is_mandatory(pointer: Pointer) -> bool:
    """Say whether the line tells the model to read the target whatever the task: "read X first"."""
    return _insists_on_reading(pointer.line_text)


@lru_cache(maxsize=1)  # one line may hold thousands of pointers
def _insists_on_reading(line: str) -> bool:
    words = _BRACKETED.sub(_without_aside, _TARGET.sub(" ", line))
    return bool(_READ.search(words) and _INSISTS.search(words) and not _CONDITION.search(words))


def _without_aside(bracketed: re.Match[str]) -> str:
    """In "Docs must be kept current (read X)", what is a must is not the reading."""
    return " " if _READ.search(bracketed[0]) and not _INSISTS.search(bracketed[0]) else bracketed[0]
