"""A shell command line, split into its simple commands without running any of it."""

import re
import shlex

from msgspec import Struct

from whyload.regexes import regex

_SEPARATORS = ";&|\n"
_ASSIGNMENT = regex(r"\w+=.*", re.DOTALL)


class Simple(Struct, frozen=True):
    """A program and its arguments. `before` is the operator that joins it to the last one."""

    words: tuple[str, ...]
    before: str = ""

    @property
    def program(self) -> str:
        return self.words[0]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]


def simple_commands(line: str) -> list[Simple]:
    """Quotes are removed, and nothing is expanded. A line with an open quote gives none."""
    lexer = shlex.shlex(line.replace("\\\n", ""), posix=True, punctuation_chars=f"{_SEPARATORS}<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = [*lexer, "\n"]
    except ValueError:
        return []
    found: list[Simple] = []
    words: list[str] = []
    before, in_comment = "", False
    for token in tokens:
        in_comment = (in_comment or token.startswith("#")) and "\n" not in token
        if in_comment:
            continue
        if token and not token.strip(_SEPARATORS):
            found += [Simple(tuple(words), before)] if words else []
            words, before = [], token.strip("\n")
        elif words or not _ASSIGNMENT.fullmatch(token):
            words.append(token)
    return found
