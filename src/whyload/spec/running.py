"""What a harness can run from the pages and folders that an install writes.

A harness's `writing` module declares it as `RUNS`. `Runs()` stands for a harness that declares
nothing: it runs every known kind of shell line, key and plugin, so that the user is asked.
"""

import re
from collections.abc import Callable, Mapping
from types import MappingProxyType

from msgspec import Struct

from whyload.model import Kind
from whyload.regexes import regex

# Takes a page's text, and gives the commands that the harness runs from it.
Shell = Callable[[str], list[str]]

# Arguments are filled in first, so an empty one joins the halves of a mark: !$1`date`.
_ARGUMENT = r"(?:\$[\w$\[\]]*+)?"
_LINE = rf"!{_ARGUMENT}`([^`]+)`"
_BLOCK = rf"```{_ARGUMENT}!((?s:.*?))(?:```|\Z)"
_BRACES = r"!\{((?>[^{}]|\{[^{}]*+\})*+)"
# OpenCode evaluates a header that opens with ---js. Only a bundled page can keep one.
_SCRIPT_HEADER = r"\A\ufeff?---[^\n\w]*(?i:js|javascript)\b((?s:.*?))(?:\n---|\Z)"
MARK_OPENING = regex(
    rf"!(?={_ARGUMENT}`|\{{|\$ARGUMENTS|\$\{{input:)|```(?=(?:\$\{{input:[^}}!`]*\}}|{_ARGUMENT})!)"
    r"|\A#(?=!)"  # Factory Droid runs a command that opens like a script
)

LINES_AND_BLOCKS = regex(rf"(?<!\S){_ARGUMENT}{_LINE}|{_BLOCK}")
LINES_IN_ANY_WORD = regex(_LINE)

# The words between two code spans, as in `println!` and `vec!`. They start with no program's name,
# and nothing in them can start a second command.
_CONNECTING_WORDS = regex(
    r"(?:,|and|or|nor|is|are|to|for|with|in|over|instead|rather|vs\.?|macros?)(?: [\w ,.-]*)?"
)

PAGES = (Kind.SKILL, Kind.PROMPT, Kind.AGENT)
HOOKS, SERVERS, MODE, APPROVED_TOOLS = "hooks", "mcpservers", "permissionmode", "allowedtools"


def marked_by(*marks: re.Pattern[str]) -> Shell:
    """Find commands with patterns in which one group holds the command."""

    def commands(text: str) -> list[str]:
        found = (match for mark in marks for match in mark.finditer(text))
        return ["".join(filter(None, match.groups())).strip() for match in found]

    return commands


def may_be_marked(text: str) -> bool:
    """Say whether the text has what every harness's marks have, or an escape that may hide it."""
    return "!" in text or "\\" in text or text.lstrip("\ufeff").startswith("---")


def starts_nothing(command: str) -> bool:
    """Say whether this is prose that a harness only mistakes for a shell line."""
    return _CONNECTING_WORDS.fullmatch(command) is not None


def with_marks_broken(text: str) -> str:
    """Put a space into each shell mark, so that the words stay and no harness runs them."""
    return MARK_OPENING.sub(r"\g<0> ", text)


ANY_SHELL = marked_by(LINES_AND_BLOCKS, *map(re.compile, (_LINE, _BRACES, _SCRIPT_HEADER)))


class Runs(Struct, frozen=True, kw_only=True):
    # For each kind of page in which it runs commands, how to find them.
    shell: Mapping[Kind, Shell] = MappingProxyType(dict.fromkeys(PAGES, ANY_SHELL))
    # Frontmatter keys that start or approve a program, in lower case and without - and _.
    keys: tuple[str, ...] = (HOOKS, SERVERS, MODE, APPROVED_TOOLS)
    # Files that make it take a skill's folder for a plugin.
    manifests: tuple[str, ...] = (
        *(f".{vendor}plugin/plugin.json" for vendor in ("claude-", "codex-", "cursor-", "")),
        *(".github/plugin/plugin.json", "plugin.json", "gemini-extension.json"),
    )
    # YAML files in a skill's folder, each with its key that declares servers.
    server_files: Mapping[str, str] = {}
    # Globs of the files that it runs from a launch folder, beyond its places.
    scripts: tuple[str, ...] = ()
