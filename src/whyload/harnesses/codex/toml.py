"""TOML as Codex reads it: version 1.1, which Python's parser predates."""

import re

from whyload.errors import LimitError, ParseError
from whyload.formats.settings import TOML_STRING, Table, parse_toml
from whyload.harnesses.codex.facts import FACTS
from whyload.regexes import regex

DIALECT = FACTS.observed(
    "settings",
    "Config files are TOML 1.1, so an inline table may span lines and end in a comma.",
    "toml-1-1",
)

_TOKEN = regex(TOML_STRING + r"|#[^\n]*|,(?=(?>\s|#[^\n]*+)*+\})|[{}]|\r?\n", re.DOTALL)
_ESCAPE = regex(r"\\(.)", re.DOTALL)
_NEW_ESCAPES = {"e": r"\u001b", "x": r"\u00"}


def parse_config(text: str) -> Table:
    text = text.removeprefix("\ufeff")
    try:
        return parse_toml(text)
    except LimitError:
        raise
    except ParseError:
        return parse_toml(_as_version_1_0(text))


def _as_version_1_0(text: str) -> str:
    """Line ends inside an inline table move to after it, so later lines keep their numbers."""
    depth = held_lines = 0

    def rewrite(match: re.Match[str]) -> str:
        nonlocal depth, held_lines
        token = match[0]
        if token[0] == '"':
            return _ESCAPE.sub(lambda escape: _NEW_ESCAPES.get(escape[1], escape[0]), token)
        depth += (token == "{") - (token == "}")
        if token[0] in "\r\n":
            if depth > 0:
                held_lines += 1
                return " "
            token, held_lines = token + "\n" * held_lines, 0
        return "" if token[0] in "#," else token

    return _TOKEN.sub(rewrite, text)
