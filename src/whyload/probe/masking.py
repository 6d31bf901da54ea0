"""Replace prose by filler and canaries. Sizes, markup, imports and patterns stay as they are."""

import re
from itertools import count
from typing import Any

from whyload.formats.settings import Table
from whyload.probe.cases import BOX
from whyload.probe.disarming import HEADER
from whyload.probe.settings_files import rewritten

_FILLER = {1: "x", 2: "é", 3: "文", 4: "\U00020000"}  # by length in UTF-8, as caps count bytes
_ACTIVE = re.compile(
    r"((?<![\w.])@[^\s`]+|\$ARGUMENTS|\$\d\b|\$\{\w+\}|\{\{args\}\}|\{file:[^{}]+\}"
    rf"|{re.escape(BOX)})"
)
_FIELD = re.compile(r"([\"']?([\w-]+)[\"']?[ \t]*:)(.*)", re.DOTALL)
# Frontmatter whose values decide what loads. Any other value may be prose.
_DECIDING_FIELDS = {
    *("name", "paths", "applyTo", "globs", "excludeAgent", "model", "mode", "kind", "context"),
    *("agent", "skills", "tools", "allowed-tools", "disallowedTools", "memory", "target"),
}
_LITERAL = re.compile(r"\s*(true|false|yes|no|null|\d{1,4}|[|>][+-]?)\s*", re.IGNORECASE)
_PROSE_KEY = re.compile(r"(?i)description|prompt|template|_instructions|announcement")
_URL_OR_ADDRESS = re.compile(r"\w://|\w@[\w-]+\.\w")


def filler(text: str) -> str:
    parts = _ACTIVE.split(text)
    parts[::2] = [re.sub(r"[^\W_]", lambda m: _FILLER[len(m[0].encode())], p) for p in parts[::2]]
    return "".join(parts)


class Masker:
    """Numbers the canaries of one case."""

    def __init__(self) -> None:
        self._numbers = count(1)

    def page(self, text: str) -> str:
        header = found[0] if (found := HEADER.match(text)) else ""
        return self._header(header) + self.prose(text[len(header) :])

    def prose(self, text: str) -> str:
        """A canary opens each paragraph and the last line, so that a cut shows."""
        lines = filler(text).split("\n")
        worded = [number for number, line in enumerate(lines) if _first_filler(line) is not None]
        known = set(worded)
        for number in worded:
            if number - 1 not in known or number == worded[-1]:
                lines[number] = self._with_canary(lines[number])
        return "\n".join(lines)

    def settings(self, path: str, text: str) -> str:
        def mask(table: Table) -> None:
            table.update(self._value("", table))

        return rewritten(path, text, mask, keep_comments=False)

    def _value(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._value(name, inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._value(key, inner) for inner in value]
        if not isinstance(value, str):
            return value
        if _PROSE_KEY.search(key) and not key.endswith("_file"):
            return self.prose(value)
        return filler(value) if re.search(r"\s", value) or _URL_OR_ADDRESS.search(value) else value

    def _header(self, header: str) -> str:
        lines, key, has_canary = [], "", False
        for line in header.split("\n"):
            lead, value = "", line
            if field := _FIELD.fullmatch(line):
                lead, key, value, has_canary = field[1], field[2], field[3], False
            if key in _DECIDING_FIELDS:
                value = re.sub(r"(?:^|\s)#.*", lambda comment: filler(comment[0]), value)
            elif not _LITERAL.fullmatch(value):
                value = filler(value)
                if key == "description" and not has_canary and _first_filler(value) is not None:
                    value, has_canary = self._with_canary(value), True
            lines.append(lead + value)
        return "\n".join(lines)

    def _with_canary(self, line: str) -> str:
        """Over the filler where there is room, so that the size stays."""
        canary, start = f"CANARY-{next(self._numbers)} ", _first_filler(line) or 0
        has_room = re.fullmatch(
            r"[x ,.-]+x", line[start : start + len(canary) + 1].ljust(len(canary) + 1, "!")
        )
        return line[:start] + canary + line[start + len(canary) if has_room else start :]


def _first_filler(line: str) -> int | None:
    if line.lstrip().startswith(("```", "~~~")):
        return None
    bare = _ACTIVE.sub(lambda active: " " * len(active[0]), line)
    found = re.search(f"[{''.join(_FILLER.values())}]", bare)
    return found.start() if found else None
