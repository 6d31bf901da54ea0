"""Markdown with frontmatter, as OpenCode parses skills, agents and commands."""

import re

from whyload.errors import LimitError, ParseError
from whyload.formats import frontmatter, yaml12
from whyload.formats.settings import table_at
from whyload.harnesses.opencode.facts import FACTS
from whyload.mechanisms.headers import Header, Page
from whyload.regexes import regex

FRONTMATTER = FACTS.observed(
    "frontmatter",
    "Frontmatter starts on line 1; a byte order mark and CRLF pass. If the YAML fails, unquoted "
    "top-level values that hold a colon are taken literally and it is parsed once more.",
    *("skill-frontmatter", "skill-yaml-dialect", "skill-yaml-tabs"),
)

# Any line that starts with three dashes closes the block, and so does the end of the file.
_FENCED = regex(r"---(?!-)[^\n]*(?P<header>.*?)(?:\n---\r?\n?|\Z)", re.DOTALL)
_REPAIRABLE = regex(r"---\r?\n(.*?)\r?\n---", re.DOTALL)
_COLON_VALUE = regex(r"^([A-Za-z_]\w*)[ \t]*:[ \t]*+(?![\"'])(.*:.*)$", re.M | re.A)
_REFUSED = {
    regex(r"^[\w-]+:[ \t]+![^!\s]", re.MULTILINE): "a leading ! reads as a tag",
    regex(r"^\t+- .*\n\t+- ", re.MULTILINE): "a list is indented with tabs",
}
_DATE_OR_NUMBER = regex(r"^([\w-]+):[ \t]+(\d{4}-\d\d-\d\d|\d[\d_]*_\d+)\s*$", re.MULTILINE)


class RepairingHeader(Header, frozen=True):
    """The repair starts again from the whole text, so a byte order mark defeats it."""

    def page(self, text: str) -> Page:
        split = frontmatter.split(text.removeprefix(frontmatter.BOM), self.fences)
        if split.header is None:
            return Page(split.body)
        try:
            document = self.parse(split.header)
        except LimitError:
            raise
        except ParseError as error:
            repaired = self.fallback(text) if self.fallback else None
            fields, lines = (repaired.fields, repaired.lines) if repaired else ({}, {})
            return Page(split.body, split.header, fields, lines, error)
        return Page(split.body, split.header, document.fields, document.lines)


def is_beyond_repair(page: Page) -> bool:
    return bool(page.error and not page.fields)


def rewritten(text: str) -> str | None:
    """Return the header as the repair leaves it, if the repair changes it."""
    header = found[1] if (found := _REPAIRABLE.match(text)) else ""
    repaired = _COLON_VALUE.sub(r"\1: |-\n  \2", header.replace("\r\n", "\n"))
    return repaired if repaired != header else None


def _repair(text: str) -> yaml12.Document | None:
    if not (found := _REPAIRABLE.match(text)) or (header := rewritten(text)) is None:
        return None
    try:
        fields = _parse(header).fields
    except LimitError:
        raise
    except ParseError:
        return None
    lines = {line.partition(":")[0]: n for n, line in enumerate(found[1].split("\n"), 2)}
    return yaml12.Document(fields, lines, ())


def _parse(header: str) -> yaml12.Document:
    """Parse YAML as js-yaml 3 does, where that differs from YAML 1.2."""
    for pattern, message in _REFUSED.items():
        if found := pattern.search(header):
            raise ParseError(message, header.count("\n", 0, found.end()) + 1)
    header = re.sub("[\x85\u2028\u2029]", " ", header)  # no line breaks to js-yaml
    header = re.sub(r"(?m)^( *)\t[\t ]*", r"\1", header)  # a tab is skipped, and indents nothing
    document = yaml12.parse(_DATE_OR_NUMBER.sub(r"\1: 0", header)).refusing_repeats()
    fields = table_at(document.value, "<<") | document.fields
    return yaml12.Document(fields, document.lines, ())


HEADER = RepairingHeader(fact=FRONTMATTER, fences=_FENCED, parse=_parse, fallback=_repair)
