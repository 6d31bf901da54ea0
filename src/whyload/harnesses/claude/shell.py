"""The Bash tool: which commands count as a read of a file, and which a permission rule takes."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from whyload import paths
from whyload.formats.command_lines import Simple, simple_commands
from whyload.harnesses.claude.facts import FACTS
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.shell_tool import SEARCHERS, ShellTool, located, with_folders
from whyload.regexes import regex
from whyload.runs.run import Run

SHELL = ShellTool(
    fact=FACTS.observed(
        "shell",
        "A plain cat, nl, head, tail, `sed -n` or grep that prints from one file brings CLAUDE.md "
        "files and rules as a read does, but no AGENTS.md and no skill. With a pipe, a redirect, "
        "a glob or any command but echo beside it, it brings nothing, and nor does a write.",
        *("shell-commands", "shell-read-forms", "shell-read-then", "shell-denied"),
    ),
    name="Bash",
    reads="a plain cat, head, tail, sed -n or grep of one file, with no pipe or redirect",
)

_SILENT_COMPANY = ("echo", "printf", "true", ":")
_LINE_COUNT = r"(?:(?:-n ?|--lines[= ]|-)\d+)?"
# For each program, the words before the file.
_OPTIONS = {
    "cat": r"(?:-n|--number)?",
    "nl": "",
    "head": _LINE_COUNT,
    "tail": _LINE_COUNT,
    "sed": r"-n \d+(?:,\d+)?p",
}
_SEARCH_OPTIONS = regex(r"(?:(?:-[niwxEFGPHh]+|-[ABC] ?\d+)(?: |$))*")


class Bash(Mechanism):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._folder = run.env.cwd

    def files_read(self, line: str) -> list[str]:
        """Follow a command line, and list the files that the harness takes it to have read."""
        env, start = self.run.env, self._folder
        folders = [folder for _, folder in with_folders(env, start, line)]
        if not paths.is_within(end := (start, *folders)[-1], env.cwd):
            self._folder = env.cwd
        elif self.run.tree.is_folder(end):
            self._folder = end
        named = ((one, located(env, start, one.words[-1])) for one in plain_reads(line))
        return [file for one, file in named if self._prints(one, file)]

    def _prints(self, command: Simple, file: str) -> bool:
        if not self.run.tree.is_file(file):
            return False
        lines = (self.run.tree.text(file) or "").splitlines()
        if command.program in SEARCHERS:
            return _finds(command, lines)
        first = command.program == "sed" and re.match(r"\d+", command.words[2])
        return not first or int(first[0][:9]) <= len(lines)


def plain_reads(line: str) -> list[Simple]:
    """List the commands of a line, if all that it does is to print from single files."""
    commands = [] if re.search(r"[|<>]", line) else simple_commands(line)
    readers = [one for one in commands if one.program not in _SILENT_COMPANY]
    is_plain = all(_is_plain_read(one, is_alone=len(commands) == 1) for one in readers)
    return readers if is_plain else []


def takes(rule: str, line: str) -> bool:
    """Say whether a rule such as `Bash(git *)` or `Bash(ls:*)` covers any command of a line."""
    name, _, pattern = rule.removesuffix(")").partition("(")
    if name != SHELL.name or not pattern:
        return name == SHELL.name
    stem = re.sub(r"[ :]\*$", "", pattern)
    globs = [stem, f"{stem} *"] if stem != pattern else [pattern]
    written = (" ".join(command.words) for command in simple_commands(line))
    literal = [re.sub(r"[\[?]", r"[\g<0>]", glob) for glob in globs]
    return any(fnmatchcase(command, glob) for command in written for glob in literal)


def _is_plain_read(command: Simple, *, is_alone: bool) -> bool:
    if not command.arguments or re.search(r"^-|[*?\[{$`]", command.words[-1]):
        return False
    if command.program in SEARCHERS:
        options = " ".join(command.arguments[:-2])
        has_pattern = len(command.arguments) > 1 and not command.words[-2].startswith("-")
        return is_alone and has_pattern and bool(_SEARCH_OPTIONS.fullmatch(options))
    allowed = _OPTIONS.get(command.program)
    return allowed is not None and bool(re.fullmatch(allowed, " ".join(command.arguments[:-1])))


def _finds(search: Simple, lines: Sequence[str]) -> bool:
    """Only a pattern of plain words is tried. Any other is taken to match."""
    pattern, flags = search.words[-2], "".join(search.arguments[:-2])
    if re.search(r"[\\.*+?^$\[({]", pattern) and "F" not in flags and search.program != "fgrep":
        return bool(lines)
    fold = str.lower if "i" in flags else str
    return any(fold(pattern) in fold(line) for line in lines)
