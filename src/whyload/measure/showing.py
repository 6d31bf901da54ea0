"""What a server would run or be sent, in lines that are safe to print."""

import shlex
from collections.abc import Iterator

from whyload.formats.hidden_text import spelt_out
from whyload.measure.secrecy import masked
from whyload.mechanisms.server_definitions import Definition
from whyload.privacy.credentials import REDACTED, redacted
from whyload.regexes import regex

_BETWEEN_OPERATORS = regex(r"[^\n`;&|<>()]+")


def in_words(definition: Definition) -> list[str]:
    return [spelt_out(line) for line in _lines(masked(definition, lambda _: REDACTED))]


def _lines(definition: Definition) -> Iterator[str]:
    if definition.url:
        yield f"connects to {redacted(definition.url)}"
    else:
        yield f"runs {' '.join(map(_word, [definition.command, *definition.args]))}"
    if definition.cwd:
        yield f"in {definition.cwd}"
    for label, sign, pairs in (("env", "=", definition.env), ("header", ": ", definition.headers)):
        for name, value in pairs.items():
            yield f"{label} {name}{sign}{redacted(value)}"


def _word(word: str) -> str:
    """A word may be a script, so what is hidden in it never reaches into the next command."""
    shown = _BETWEEN_OPERATORS.sub(lambda part: redacted(part[0]), word)
    return shown if shown == REDACTED else shlex.quote(shown)
