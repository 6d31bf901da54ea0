"""Keep Markdown links working when text moves from one file to another."""

import re
from collections import Counter
from collections.abc import Callable
from urllib.parse import quote, unquote

from msgspec import Struct

from whyload import paths
from whyload.advice.prose import plain
from whyload.advice.sections import headings_of
from whyload.formats.outline import prose_lines
from whyload.regexes import regex
from whyload.tree import Tree

_TARGET = regex(
    r"(?P<code>`[^`\n]*`)"
    r"|(?:\]\(|^ {0,3}\[(?!\^)[^\]\n]+\]:[ \t]+)"
    r"(?P<target><[^<>\n]{1,400}>|(?:[^\s()]|\([^\s()]*\)){1,400})"
    r"|\b(?:href|src)=\"(?P<attribute>[^\"\n]{1,400})"
)
_NAMED_ANCHOR = regex(r"<\w+ [^<>]*\b(?:id|name)=\"([^\"]+)\"")
_NOT_RELATIVE = regex(r"[A-Za-z][\w+.-]*:|[~$%{]|//")


class Place(Struct, frozen=True):
    path: str
    anchor: str = ""


def anchors_of(text: str) -> dict[int, str]:
    """Map line numbers to anchors: those that GitHub gives headings, and those in HTML."""
    named = ((number, _NAMED_ANCHOR.search(line)) for number, line in prose_lines(text))
    anchors = {number: found[1] for number, found in named if found} if '="' in text else {}
    uses = Counter[str]()
    for line, _, title in headings_of(text):
        name = re.sub(r"<[^<>]*>|[^\w -]", "", plain(title).lower()).replace(" ", "-")
        anchors.setdefault(line, f"{name}-{uses[name]}" if uses[name] else name)
        uses[name] += 1
    return anchors


def link_to(path: str, source: str) -> str:
    return quote(paths.relative(path, paths.parent(source)), safe="/@+,=", errors="surrogateescape")


def without_targets(text: str) -> str:
    """Remove the targets of relative links, which depend on where the text stands."""
    return _with_targets(text, lambda target: target if _NOT_RELATIVE.match(target) else "")


class Relinker:
    """`moved` says where each anchor that changes is afterwards."""

    def __init__(self, tree: Tree, root: str, moved: dict[Place, Place]) -> None:
        self._tree, self._root, self._moved = tree, root, moved

    def relinked(self, text: str, old: str, new: str, only: str | None = None) -> str:
        """Rewrite `text`, which stood in the file `old`, for the file `new`.

        With `only`, the links that do not stand in that text too are left as they are.
        """

        def rewrite(target: str) -> str:
            return self._rewritten(target, old, new) if only is None or target in only else target

        lines = text.split("\n")
        for number, line in prose_lines(text):
            lines[number - 1] = _with_targets(line, rewrite)
        return "\n".join(lines)

    def _rewritten(self, target: str, old: str, new: str) -> str:
        written, _, anchor = target.strip("<>").partition("#")
        path = self._path_meant(unquote(written), old) if written else old
        if _NOT_RELATIVE.match(target) or not path:
            return target
        was = Place(self._tree.resolve(path) or path, unquote(anchor).lower())
        now = self._moved.get(was)
        stays_right = paths.parent(old) == paths.parent(new) if written else old == new
        if now is None and (stays_right or written.startswith("/")):
            return target
        path, anchor = (now.path, now.anchor) if now else (path, anchor)
        link = "" if path == new and anchor else link_to(path, new) + "/" * written.endswith("/")
        return f"{link}#{anchor}" if anchor else link

    def _path_meant(self, written: str, source: str) -> str | None:
        """Authors also write paths from the root, which an agent can follow."""
        bases = (self._root,) if written.startswith("/") else (paths.parent(source), self._root)
        options = (paths.join(base, written.lstrip("/")) for base in bases)
        return next(filter(self._tree.exists, options), None)


def _with_targets(text: str, change: Callable[[str], str]) -> str:
    def replace(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        group = "target" if found["target"] else "attribute"
        return found[0][: found.start(group) - found.start()] + change(found[group])

    if not ("](" in text or "]:" in text or '="' in text):
        return text
    return "\n".join(_TARGET.sub(replace, line) for line in text.split("\n"))
