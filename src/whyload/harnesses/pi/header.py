"""Frontmatter, which skills and prompt templates read alike."""

import re
from collections.abc import Iterator

from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.formats.yaml12 import Document
from whyload.harnesses.pi.facts import FACTS
from whyload.mechanisms.headers import Header
from whyload.regexes import regex

FRONTMATTER = FACTS.observed(
    "frontmatter",
    "A skill needs valid YAML and a `description`, of any length. Without a `name` it takes its "
    "folder's. A BOM and any line ends do no harm.",
    "skill-frontmatter",
    "skill-long-values",
)

_FENCES = regex(r"---.(?P<header>.*?)(?:\r\n|[\r\n])---", re.DOTALL)
_MAY_STAY_OPEN = regex(r"""[\[{]|[:-]\s+(["'])(?![^"'\\\n]*\1\s*$)""", re.MULTILINE)


def _parse(header: str) -> Document:
    """Unlike libyaml, its parser wants each further line of a quoted text or a list indented."""
    # It also takes as plain text what libyaml refuses, or takes for a line end.
    text = (
        re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]", " ", re.sub(r"\r\n?", "\n", header))
        + "\n"
    )
    document = frontmatter.parse_header(text).refusing_repeats()
    lines = text.split("\n")
    for first, last, indent in _delimited_values(text) if _MAY_STAY_OPEN.search(text) else ():
        for index in range(first + 1, last + 1):
            rest = lines[index].lstrip(" ")
            depth = len(lines[index]) - len(rest) + (index == last and rest.startswith(("]", "}")))
            if rest and depth <= indent and not rest.startswith("#"):
                raise ParseError("a value goes on in a line that is not indented", index + 2)
    return document


def _delimited_values(text: str) -> Iterator[tuple[int, int, int]]:
    """Give the first and last line of each value in quotes or brackets, and its key's indent."""
    import yaml

    indents, openings = [-1], list[int]()
    for token in yaml.scan(text, Loader=yaml.CSafeLoader):
        if isinstance(token, yaml.BlockMappingStartToken | yaml.BlockSequenceStartToken):
            indents.append(token.start_mark.column)
        elif isinstance(token, yaml.BlockEndToken):
            indents.pop()
        elif isinstance(token, yaml.FlowMappingStartToken | yaml.FlowSequenceStartToken):
            openings.append(token.start_mark.line)
        elif isinstance(token, yaml.FlowMappingEndToken | yaml.FlowSequenceEndToken):
            yield openings.pop(), token.end_mark.line, indents[-1]
        elif isinstance(token, yaml.ScalarToken) and token.style in ("'", '"'):
            yield token.start_mark.line, token.end_mark.line, indents[-1]


HEADER = Header(fact=FRONTMATTER, fences=_FENCES, parse=_parse)
