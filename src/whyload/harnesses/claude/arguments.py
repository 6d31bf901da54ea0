"""Putting the words after `/name` into a skill's or a command's body."""

import re
import shlex

from whyload.harnesses.claude.facts import FACTS
from whyload.regexes import regex

ARGUMENTS = FACTS.observed(
    "commands",
    "$ARGUMENTS is all that follows /name, and $0 or $ARGUMENTS[0] its first word, split as a "
    "shell would. `arguments` names the words. If no placeholder is filled, they are appended.",
    "command-arguments",
)
FACTS.observed(
    "commands",
    "$1 stays as it is after a letter, in an amount such as $1.50, and in awk '{print $1}'.",
    "command-numbers-kept",
)
_NUMBER = r"(?<![A-Za-z]\$)(\d{1,9})(?![A-Za-z0-9_]|\.\d|,\d{3})"
_AWK = regex(r"\b[gmn]?awk(?: +-\S+){0,8} +'\{ *print[ ,$\d]+\}'")


def substitute(body: str, arguments: str, names: list[str]) -> str:
    words = _words(arguments)
    named = "".join(rf"|{re.escape(name)}(?![\w\[])" for name in names if not name.isdigit())
    pattern = rf"((?<!\\)\\)?\$(?:ARGUMENTS\[(\d{{1,9}})\]|{_NUMBER}|(ARGUMENTS{named}))"
    programs = [range(*found.span()) for found in _AWK.finditer(body)]
    is_used = False

    def fill(found: re.Match[str]) -> str:
        nonlocal is_used
        escape, name = found[1], found[4]
        index = names.index(name) if name in names else int(found[2] or found[3] or 0)
        if found[3] and any(found.start() in program for program in programs):
            return found[0]
        if escape or (not name and index >= len(words)):
            return found[0].removeprefix("\\")
        is_used = True
        return arguments if name == "ARGUMENTS" else "".join(words[index : index + 1])

    text = re.sub(pattern, fill, body)
    return text if is_used or not arguments else f"{text}\n\nARGUMENTS: {arguments}"


def _words(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError:
        return arguments.split()
