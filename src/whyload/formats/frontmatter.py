"""The `---` block at the top of a Markdown file."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from whyload.errors import LimitError, ParseError
from whyload.formats import yaml12
from whyload.formats.hidden_causes import FENCE, LONE_CR, NO_BREAK_SPACE
from whyload.regexes import regex

BOM = "\ufeff"
# Harnesses disagree on the fences. One that differs from this passes its own pattern to `split`.
FENCED = regex(r"---[ \t]*\r?\n(?P<header>(?:[^\n]*\n)*?)---[ \t]*(?:\r?\n|\Z)")
_PLAIN_VALUE = regex(r"(?m)^([\w-]+:[ \t]+|[ \t]*- +)([^\s\"'|>#&](?:[^\r\n]*\S)?)([ \t]*\r?)$")
_COMMENTED = regex(r"(?m)^description: +([^\s\"'|>][^\n]*?)(?<! ) ++(#[^\s#][^\r\n]*)")
_WORD = regex(r"[A-Za-z][\w-]*", re.ASCII)
_UNSAFE = regex("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|-(?=--)")
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_KEYWORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


class Split(Struct, frozen=True):
    header: str | None  # None where the file has no frontmatter
    body: str

    def parse(self) -> yaml12.Document:
        """Parse the header as YAML, with the file's line numbers. Raises ParseError."""
        return parse_header(self.header or "")


class CommentCut(Struct, frozen=True):
    """A description that YAML ends early, as in `description: Use for issue #12 and the like`."""

    kept: str
    lost: str
    fix: str = "put the description in quotes"

    @property
    def reason(self) -> str:
        return f"YAML takes {self.lost.split()[0]} for a comment, so its description ends there"


def comment_cut(header: str | None) -> CommentCut | None:
    found = _COMMENTED.search(header) if header and " #" in header else None
    return CommentCut(found[1], found[2].strip()) if found else None


def split(text: str, fences: re.Pattern[str] = FENCED) -> Split:
    """Take a closed block off line 1. A byte order mark hides it, so strip one first if need be."""
    match = fences.match(text)
    return Split(match["header"], shared_body(text, match.end())) if match else Split(None, text)


@lru_cache(maxsize=4096)
def shared_body(text: str, start: int) -> str:
    """Give every harness and rule that reads a file the same copy, whatever its fences."""
    return text[start:]


def parse_header(header: str) -> yaml12.Document:
    return yaml12.parse(header, first_line=2)


def key_line(header: str | None, key: str) -> int | None:
    """Return the file's line of a top-level key, in a header that need not be YAML."""
    found = re.search(rf"^{re.escape(key)}[ \t]*:", header or "", re.MULTILINE)
    return found.string.count("\n", 0, found.start()) + 2 if found else None


def unquoted(text: str) -> str:
    """`text` without one pair of quotes around it. Escapes stay."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def requoted(header: str) -> str:
    """Quote the plain values that break a header. Return it unchanged if that does not help."""

    def quoted(line: re.Match[str]) -> str:
        # `[*.py, *.ts]` was meant as a list, and as one string it would mean something else.
        is_list = line[2].startswith("[") and "*" in line[2]
        if is_list or not _is_broken(f"key: {line[2]}\n"):
            return line[0]
        return f"{line[1]}{json.dumps(line[2], ensure_ascii=False)}{line[3]}"

    attempt = _PLAIN_VALUE.sub(quoted, header) if _is_broken(header) else header
    return header if _is_broken(attempt) else attempt


def _is_broken(header: str) -> bool:
    try:
        yaml12.parse(header)
    except ParseError as error:
        # YAML past one of our limits may be sound, and quotes would change what it means.
        return not isinstance(error, LimitError)
    return False


def why_missing(text: str) -> tuple[str, str]:
    """Why `text` has no frontmatter that counts, and the fix."""
    if text.startswith(BOM + "---"):
        return "a byte order mark hides its frontmatter", "save it as UTF-8 without a BOM"
    if "\0" in text[:8]:
        return "it is UTF-16 or binary, so its frontmatter is not found", "save it as UTF-8"
    for suspect in () if FENCED.match(text.lstrip()) else (LONE_CR, FENCE, NO_BREAK_SPACE):
        if FENCED.match(suspect.removed_from(text).lstrip()):
            return f"its frontmatter is not found because of {suspect.name}", suspect.fix
    if re.match(r"---\s*\n---", text):
        return "its frontmatter is empty", "give it a name and a description"
    if text.startswith("---"):
        return "its frontmatter is never closed", "end the frontmatter with a line of just ---"
    if re.search(r"^\s*---\s*\n\s*[\w-]+:", text[:2000], re.MULTILINE):
        return "its frontmatter does not start on line 1", "remove what stands before the first ---"
    return "it has no frontmatter", "start it with a --- block that gives name and description"


def join(fields: Mapping[str, Any], body: str) -> str:
    """Write a file with a `key: value` line for each field that is set, as any parser takes."""
    lines = [f"{scalar(key)}: {_value(value)}\n" for key, value in fields.items() if _set(value)]
    ended = body if body.endswith("\n") or not body else f"{body}\n"
    # A body that opens with a rule would pass for frontmatter.
    return f"---\n{''.join(lines)}---\n{ended}" if lines or body.startswith("---") else ended


def _set(value: Any) -> bool:
    return value is not None and value != ""


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(_quoted(item) for item in value)}]"
    return scalar(value)


def scalar(value: Any) -> str:
    is_word = isinstance(value, str) and _WORD.fullmatch(value)
    return value if is_word and value.lower() not in _KEYWORDS else _quoted(value)


def _quoted(value: Any) -> str:
    """JSON is YAML, but for the characters that YAML refuses or takes for a line end.

    Three hyphens are escaped too, since some harnesses end the header wherever they find them.
    """
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", _as_json(value))
