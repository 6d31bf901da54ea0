"""Replace prose by filler and canaries. Sizes, markup, imports and patterns stay as they are."""

import re
from collections.abc import Collection, Iterable
from itertools import count

from whyload.privacy.credentials import redacted
from whyload.probe.disarming import HEADER
from whyload.regexes import regex

_FILLER = {1: "x", 2: "é", 3: "文", 4: "\U00020000"}  # by length in UTF-8, as caps count bytes
_PLACEHOLDER = (
    r"\$ARGUMENTS(?:\[\d\])?|\$\d\b|\{\{args\}\}"
    r"|\$\{(?:CLAUDE_[A-Z_]+|AgentSkills|SubAgents|AvailableTools)\}"
)
_ACTIVE = regex(rf"((?<![^\W_]|\.)@(?:\\ |[^\s`])+|\{{file:[^{{}}]+\}}|{_PLACEHOLDER})")
_NAME_IN_PATH = regex(rf"({_PLACEHOLDER})|(?:\\ |[^/#{{}}@:])+")
_LONGEST_NAME = 255
_FIELD = regex(r"(([ \t-]*)[\"']?([\w*-]+)[\"']?[ \t]*:(?!//))(.*)", re.DOTALL)
# Frontmatter whose values decide what loads. Any other value may be prose.
_SCOPE_FIELDS = {"paths", "applyTo", "globs", "excludeAgent"}
_DECIDING_FIELDS = {
    *(*_SCOPE_FIELDS, "name", "model", "mode", "kind", "context", "agent", "skills", "tools"),
    *("allowed-tools", "disallowedTools", "memory", "target", "permission"),
}
_TOOL_ARGUMENTS = regex(r"\b(?:Bash|PowerShell|WebFetch|shell)\(([^()]*)")
_LITERAL = regex(r"\s*([\"']?(true|false|yes|no)[\"']?|null|[|>][+-]?)\s*", re.IGNORECASE)
_NUMBER = regex(r"\s*\d[\d.]*\s*")


def _plain_filler(text: str) -> str:
    return re.sub(r"[^\W_]", lambda letter: _FILLER[len(letter[0].encode())], text)


class Masker:
    """Masks the files of one case, whose paths are `files`, and numbers its canaries."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self._numbers = count(1)
        self._masked: dict[str, str] = {}  # some harnesses send identical files only once
        self._names = {name.lower() for file in files for name in file.split("/")}

    def filler(self, text: str) -> str:
        parts = _ACTIVE.split(text)
        parts[::2] = map(_plain_filler, parts[::2])
        parts[1::2] = map(self._reference, parts[1::2])
        return "".join(parts)

    def _reference(self, written: str) -> str:
        """An import keeps the names that the case has anyway. Anything else may be a password."""
        if written.startswith(("$", "{{")):
            return written
        lead = "{file:" if written.startswith("{") else "@"
        return lead + _NAME_IN_PATH.sub(lambda m: m[1] or self._name(m[0]), written[len(lead) :])

    def _name(self, written: str) -> str:
        """Punctuation or markup may follow the name."""
        ends = (found.start() for found in re.finditer(r"[\W_]|$", written[:_LONGEST_NAME]))
        known = (end for end in ends if written[:end].replace("\\ ", " ").lower() in self._names)
        end = max(known, default=0)
        return written[:end] + _plain_filler(written[end:])

    def page(self, text: str, *, is_definition: bool = True) -> str:
        """Only in a skill, an agent or the like can more frontmatter than the scope decide."""
        header = found[0] if (found := HEADER.match(text)) else ""
        deciding = _DECIDING_FIELDS if is_definition else _SCOPE_FIELDS
        return self.fields(header, deciding) + self.prose(text[len(header) :])

    def prose(self, text: str) -> str:
        if text not in self._masked:
            self._masked[text] = self.canaried(self.filler(text))
        return self._masked[text]

    def canaried(self, filler: str) -> str:
        """A canary opens each paragraph and the last line, so that a cut shows."""
        lines = filler.split("\n")
        worded = [number for number, line in enumerate(lines) if _first_filler(line) is not None]
        known = set(worded)
        for number in worded:
            if number - 1 not in known or number == worded[-1]:
                lines[number] = self._with_canary(lines[number])
        return "\n".join(lines)

    def fields(self, text: str, deciding: Collection[str] = ()) -> str:
        """Mask YAML line by line, so that its faults stay. Keys stay too, and `deciding` values."""
        lines, top_key, has_canary = [], "", False
        value_indent = None  # of the key whose value may go on in the next line
        for line in text.split("\n"):
            lead, value, field = "", line, _FIELD.fullmatch(line)
            if field and (value_indent is None or len(field[2]) <= value_indent):
                lead, value = field[1], field[4]
                value_indent = len(field[2]) if value.strip() else None
                if not field[2]:
                    top_key, has_canary = field[3], False
            value = self._deciding(value) if top_key in deciding else self._value(value)
            if top_key == "description" and not has_canary and _first_filler(value) is not None:
                value, has_canary = self._with_canary(value), True
            lines.append(lead + value)
        return "\n".join(lines)

    def _deciding(self, value: str) -> str:
        value = re.sub(r"(?:^|\s)#.*", lambda comment: _plain_filler(comment[0]), value)
        value = _TOOL_ARGUMENTS.sub(lambda m: m[0].removesuffix(m[1]) + _plain_filler(m[1]), value)
        return redacted(value, mark="xxxxxxxx")

    def _value(self, value: str) -> str:
        if _NUMBER.fullmatch(value):
            return re.sub(r"\d", "1", value)
        return value if _LITERAL.fullmatch(value) else self.filler(value)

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
