"""YAML as npm's `yaml` package reads it, which differs from libyaml at the edges."""

import re

from msgspec.structs import replace

from whyload.errors import ParseError
from whyload.formats import yaml12
from whyload.formats.settings import with_strings
from whyload.regexes import regex

# It takes these as plain text. libyaml refuses them or ends a line there, so it gets stand-ins.
_CONTROLS = [*range(9), 11, 12, *range(14, 32), *range(0x7F, 0xA0), 0x2028, 0x2029]
_STAND_INS = {code: 0x100000 + code for code in _CONTROLS}
_ORIGINALS = {stand_in: code for code, stand_in in _STAND_INS.items()}
_CONTROL = regex(f"[{re.escape(''.join(map(chr, _CONTROLS)))}]")
_BLANK_WITH_TAB = regex(r"(?m)^\t[ \t]*(?=\r?$)")
_GLUED_COMMENT = regex(r"[\"'\]}]#")


def parse(text: str, first_line: int = 1) -> yaml12.Document:
    """Refuse a repeated key, a value that lacks its indent and a comment that lacks its space.

    Raises ParseError.
    """
    has_controls = bool(_CONTROL.search(text))
    text = _BLANK_WITH_TAB.sub("", text.translate(_STAND_INS) if has_controls else text)
    document = yaml12.parse(text, first_line).refusing_repeats()
    if _GLUED_COMMENT.search(text) or any(map(_is_left_open, text.split("\n"))):
        _check_layout(text, first_line)
    if not has_controls:
        return document
    return replace(document, value=with_strings(document.value, lambda s: s.translate(_ORIGINALS)))


def parse_header(header: str) -> yaml12.Document:
    return parse(header, first_line=2)


def _is_left_open(line: str) -> bool:
    is_in_quotes = (line.count('"') - line.count('\\"')) % 2 or line.count("'") % 2
    return bool(is_in_quotes) or line.count("[") + line.count("{") > sum(map(line.count, "]}"))


def _check_layout(text: str, first_line: int) -> None:
    """Each further line of a quoted or bracketed value has to lie right of its block."""
    import yaml

    lines, indents, depth, checked = text.split("\n"), [-1], 0, -1
    for token in yaml.scan(text, Loader=yaml.CBaseLoader):
        start, end = token.start_mark, token.end_mark
        if isinstance(token, yaml.BlockMappingStartToken | yaml.BlockSequenceStartToken):
            indents.append(start.column)
        elif isinstance(token, yaml.BlockEndToken):
            indents.pop()
        closes = isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken)
        is_quoted = getattr(token, "style", "") in ("'", '"')
        # The last bracket may stand right below its key.
        least = indents[-1] + (0 if closes and depth == 1 else 1)
        first = max(checked + 1, start.line + (not depth))
        for number in range(first, end.line + 1) if depth or is_quoted else ():
            line, checked = lines[number], number
            if line.strip() and len(line) - len(line.lstrip(" ")) < least:
                message = "a value that goes on over several lines needs a deeper indent"
                raise ParseError(message, first_line + number)
        if isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken):
            depth, checked = depth + 1, start.line
        depth -= closes
        if (closes or is_quoted) and lines[end.line][end.column : end.column + 1] == "#":
            raise ParseError("a comment needs a space before its #", first_line + end.line)
