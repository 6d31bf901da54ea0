"""Comments addressed to whyload, such as `<!-- whyload: ignore RULE -- reason -->`."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from whyload.formats.frontmatter import BOM, split
from whyload.formats.outline import prose_lines
from whyload.regexes import regex

MARK = "whyload:"

# Other verbs are taken too, so that a wrong one is reported. Our own block markers have none.
_ADDRESS = r"[ \t]*whyload:(?=[ \t]*(?i:ignor|disabl|suppress|skip|allow|noqa))"
_IN_HTML = regex(rf"<!--{_ADDRESS}(?P<words>.*?)(?P<end>-->|$)")
_AFTER_HASH = regex(rf"(?<!\S)#{_ADDRESS}(?P<words>.*)")
_AFTER_SLASHES = regex(rf"(?<![^\s,])//{_ADDRESS}(?P<words>.*)")
_COMMENT_OF_ENDING = {
    (".toml", ".yaml", ".yml", ".sh", ".py"): _AFTER_HASH,
    (".json", ".jsonc", ".json5", ".js", ".mjs", ".ts"): _AFTER_SLASHES,
}
_CODE_SPAN = regex(r"(?<!`)(`++)(?>[^`]++|(?!\1(?!`))`++)*+\1")
_VERBS = ("ignore", "ignore-file")


class Directive(NamedTuple):
    line: int
    rules: tuple[str, ...]
    target: int | None  # the line that it is about, or None for the whole file
    flaw: str = ""  # why it has no effect
    remedy: str = ""


def directives_in(text: str, name: str) -> list[Directive]:
    """The file's name tells its kind of comment. Any name that does not is taken for Markdown."""
    if MARK not in text:
        return []
    text = text.removeprefix(BOM)
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    comments = list(_comments(text, lines, name.lower()))
    alone = {number for number, match, _ in comments if not match.string[: match.start()].strip()}
    others = [n for n, line in enumerate(lines, 1) if line.strip() and n not in alone]
    directives = []
    for number, match, misplaced in comments:
        following = others[bisect_right(others, number) :][:1] if number in alone else []
        directive = _parsed(match["words"], number, following[0] if following else number)
        directives.append(directive._replace(**misplaced._asdict()) if misplaced else directive)
    return directives


class _Flaw(NamedTuple):
    flaw: str
    remedy: str


_ABOVE_HEADER = _Flaw(
    "it stands above the frontmatter, which counts only on line 1",
    "move it below the frontmatter",
)
_IN_HEADER = _Flaw(
    "an agent may take it for a part of the frontmatter",
    "write it there on a line of its own, as `# whyload: ignore RULE -- reason`",
)
_UNCLOSED = _Flaw("it does not end on its line", "put the whole comment on one line")


_Comments = Iterator[tuple[int, re.Match[str], _Flaw | None]]


def _comments(text: str, lines: list[str], name: str) -> _Comments:
    for endings, comment in _COMMENT_OF_ENDING.items():
        if name.endswith(endings):
            return ((n, m, None) for n, line in enumerate(lines, 1) if (m := comment.search(line)))
    return _in_markdown(text, lines)


def _in_markdown(text: str, lines: list[str]) -> _Comments:
    header = split(text).header
    header_end = 0 if header is None else header.count("\n") + 2
    for number, line in enumerate(lines[:header_end], 1):
        if match := _AFTER_HASH.search(line):
            yield number, match, _IN_HEADER if line[: match.start()].strip() else None
        elif match := _IN_HTML.search(line):
            yield number, match, _IN_HEADER
    for number, line in prose_lines("\n".join([""] * header_end + lines[header_end:])):
        if MARK in line and (match := _outside_code(line)):
            flaw = _ABOVE_HEADER if _hides_header(lines, number) else None
            yield number, match, flaw if match["end"] else _UNCLOSED


def _outside_code(line: str) -> re.Match[str] | None:
    spans = [span.span() for span in _CODE_SPAN.finditer(line)]
    comments = _IN_HTML.finditer(line)
    return next((c for c in comments if not any(a < c.start() < b for a, b in spans)), None)


def _hides_header(lines: list[str], number: int) -> bool:
    if not all(line.lstrip().startswith("<!--") or not line.strip() for line in lines[:number]):
        return False
    header = split("\n".join(lines[number:]).lstrip()).header
    return bool(header and re.match(r"\s*[\w-]+:", header))


def _parsed(words: str, line: int, target: int) -> Directive:
    head, _, reason = words.partition("--")
    verb, *rules = head.replace(",", " ").split() or [""]
    directive = Directive(line, tuple(rules), None if verb == "ignore-file" else target)
    form = f"write `whyload: {verb if verb in _VERBS else _VERBS[0]} RULE -- reason`"
    if verb not in _VERBS:
        return directive._replace(flaw="it says neither ignore nor ignore-file", remedy=form)
    if not rules:
        return directive._replace(flaw="it names no rule", remedy=form)
    if not reason.strip():
        return directive._replace(flaw="it gives no reason after `--`", remedy=form)
    return directive
