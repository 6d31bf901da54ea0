"""What a hook's command runs and prints, read from its text and that of its shell scripts."""

import re
from collections.abc import Mapping
from enum import Enum

from msgspec import Struct

from whyload import paths
from whyload.formats.frontmatter import BOM
from whyload.formats.shell_lines import (
    COMPOUND,
    UNKNOWN,
    Statement,
    Stream,
    expanded,
    falls_apart,
    statements,
)
from whyload.regexes import regex
from whyload.tree import Tree

_MOST_CHARACTERS, _DEEPEST, _MOST_STATEMENTS = 100_000, 3, 2_000
_SHELLS = ("sh", "bash", "dash", "zsh")
_RUNNER = regex(r"python[\d.]*|node|ruby|perl|php|bun|tsx|(?:uv|bun|deno) run|npx tsx")
_HARMLESS_FLAGS = ("-u", "-e", "-eu", "-B", "--script", "--quiet", "--no-warnings")
_OPENERS = (COMPOUND, "if", "for", "while", "until", "case", "function", "{", "!")
_LEADERS = (*_OPENERS, "then", "else", "elif", "do", "exec", "env", "/usr/bin/env")
_ASSIGNMENT = regex(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_BROKEN_KEYWORD = regex(r"(?:^|[;\s])(?:then|fi|do|done|esac)\r$|\) ?\{\r$", re.MULTILINE)
_NOT_FOR_A_SHELL = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb")
_FAILED, _MISUSED, _NOT_FOUND = 1, 2, 127


class Trip(Enum):
    """What a command can stumble over."""

    MISSING = "missing"
    SPLIT = "split"  # a path with a space, outside quotes
    NOT_EXECUTABLE = "not executable"
    CRLF = "CRLF"
    BYTE_ORDER_MARK = "byte order mark"
    NO_INTERPRETER = "no interpreter"


class Stumble(Struct, frozen=True):
    trip: Trip
    path: str
    written: str = ""  # the word that names the file
    line: int | None = None
    is_slight: bool = False  # the script goes on, and may well do its work


class Reading(Struct):
    scripts: dict[str, None] = {}
    opening_script: str | None = None  # the one whose execute bit the harness sets
    printed: dict[str, None] = {}  # the files whose text goes straight to the harness
    stumbles: list[Stumble] = []
    stdout: str = ""  # with UNKNOWN for each part that cannot be told
    stderr: str = ""
    status: int | None = 0  # None if it cannot be told
    only_prints: bool = True  # every statement was understood
    is_filtered: bool = False  # a script's output goes to a pipe or a file
    # The command's words with each script as its path, by which two spellings are the same.
    action: list[str] = []


def read_command(
    tree: Tree,
    line: str,
    cwd: str | None,
    variables: Mapping[str, str],
    *,
    marks_executable: bool = False,
) -> Reading:
    """`marks_executable` says that a script with which the line opens needs no execute bit."""
    reading, opening = Reading(), statements(line[:_MOST_CHARACTERS])[:1]
    excused = opening[0].words[0] if opening and marks_executable else ""
    shell = _Shell(tree, reading, cwd, dict(variables), excused="" if "$" in excused else excused)
    reading.status = shell.follow(line)
    return reading


def interpreter_line(text: str) -> str:
    """Return what follows `#!` in a script's first line."""
    return text[2:].partition("\n")[0] if text.startswith("#!") else ""


class _Shell(Struct):
    """Follows one text. Where it cannot tell what runs, it says so and guesses nothing."""

    tree: Tree
    reading: Reading
    cwd: str | None
    variables: dict[str, str]
    script: str = ""  # none for the command line itself
    program: str = "bash"
    excused: str = ""
    depth: int = 0
    is_sure: bool = True  # that the present statement runs
    exits_on_error: bool = False
    has_ended: bool = False
    steps_left: list[int] = []  # one count, shared with the scripts that this one starts

    def follow(self, text: str) -> int | None:
        """Return the exit status."""
        if len(text) > _MOST_CHARACTERS:
            return self._give_up()
        self.steps_left = self.steps_left or [_MOST_STATEMENTS]
        status: int | None = 0
        is_reached = self.is_sure
        for statement in statements(text):
            self.steps_left[0] -= 1
            if self.steps_left[0] < 0:
                return self._give_up()
            if statement.words[0] in _OPENERS:
                if self.script and (broken := _BROKEN_KEYWORD.search(text)):
                    self._stumble(Trip.CRLF, text.count("\n", 0, broken.end()) + 1)
                    return _MISUSED
                is_reached = False
            is_conditional = statement.before in ("&&", "||")
            if is_conditional and status is not None and bool(status) == (statement.before == "&&"):
                continue
            self.is_sure = is_reached and not (is_conditional and status is None)
            status = self._take(statement)
            if not self.is_sure:
                status = self._give_up()
                is_reached &= not self.has_ended
                self.has_ended = False
            is_tested = statement.after in ("&&", "||", "|")
            if self.has_ended or (status and self.exits_on_error and not is_tested):
                break
        return status

    def _take(self, statement: Statement) -> int | None:
        written = list(statement.words)
        while written and (written[0] in _LEADERS or _ASSIGNMENT.fullmatch(written[0])):
            if assigned := _ASSIGNMENT.fullmatch(written.pop(0)):
                value = expanded(assigned[2], self._variables)
                self.variables[assigned[1]] = value if self.is_sure else UNKNOWN
                self.reading.action += [] if self.script else [f"{assigned[1]}={value}"]
        if not written:  # a bare `exec` sends the output of all that follows somewhere else
            return self._give_up() if statement.words == ["exec"] else 0
        words = [expanded(word, self._variables) for word in written]
        self.has_ended = statement.words[0] == "exec"
        if self.script and words[0].startswith(("\r", BOM)):
            trip = Trip.CRLF if words[0][0] == "\r" else Trip.BYTE_ORDER_MARK
            self._stumble(trip, statement.line, is_slight=words[0][1:2] in ("", "#"))
            return _NOT_FOUND
        if (start := _script_in(words)) is not None:
            return self._run(statement, written[start], words, start)
        self.reading.action += [] if self.script else [*words, statement.after]
        if words[0] in ("echo", "printf", "cat"):
            return self._print(statement, written, words)
        return self._built_in(statement, words)

    def _built_in(self, statement: Statement, words: list[str]) -> int | None:
        if self.script and words[-1].endswith("\r"):
            return self._with_carriage_return(statement, words)
        match words:
            case ["true" | ":", *_] | ["sleep", _]:
                return 0
            case ["set", *flags]:
                self.exits_on_error |= any(re.match(r"-[a-z]*e", flag) for flag in flags)
                return 0
            case ["exit", *rest]:
                self.has_ended = True
                return int(rest[0]) if rest and re.fullmatch("[0-9]{1,3}", rest[0]) else None
            case ["cd", folder]:
                path = self._path(folder)
                self.cwd = path if path and self.is_sure and self.tree.is_folder(path) else None
                return 0 if self.cwd else self._give_up()
            case ["test", "-f", name] | ["[", "-f", name, "]"] if path := self._path(name):
                return 0 if self.tree.is_file(path) else None  # it may be there by then
            case ["cd" | "pushd" | "source" | "." | "eval", *_]:
                self.cwd = None
        return self._give_up()

    def _with_carriage_return(self, statement: Statement, words: list[str]) -> int | None:
        """The last word is not the option, number or name that its author sees."""
        self._stumble(Trip.CRLF, statement.line, is_slight=words[0] in ("set", "exit"))
        if words[0] == "set":
            is_strict = len(words) > 2 and "e" in words[1]  # bash has taken -e by then
            self.has_ended = is_strict or self.program in ("sh", "dash")
        elif words[0] == "exit":
            self.has_ended = True
        else:
            return self._give_up()
        return _MISUSED

    def _print(self, statement: Statement, written: list[str], words: list[str]) -> int | None:
        status: int | None = 0
        if words[0] != "cat":
            text = _literal(words)
        elif len(words) == 1 or any(word.startswith("-") for word in words):
            text = statement.here if len(words) == 1 and statement.here is not None else UNKNOWN
        else:
            pairs = zip(written[1:], words[1:], strict=True)
            texts = [self._text_of(statement, raw, word) for raw, word in pairs]
            text, status = "".join(filter(None, texts)), _FAILED if None in texts else 0
        if statement.stream is Stream.ELSEWHERE:
            # It may write a file that a later statement needs. Draining the input is no such thing.
            return status if words == ["cat"] and statement.here is None else self._give_up()
        if self.is_sure and statement.stream is Stream.OUT:
            self.reading.stdout += text
        elif self.is_sure:
            self.reading.stderr += text
        return status

    def _text_of(self, statement: Statement, written: str, word: str) -> str | None:
        if not (path := self._path(word)):
            return UNKNOWN
        if not self._finds(statement, written, path):
            return None if self._is_settled else UNKNOWN
        if statement.stream is Stream.OUT:
            self.reading.printed[path] = None
        is_flooded = len(self.reading.stdout) > _MOST_CHARACTERS
        return UNKNOWN if is_flooded else self.tree.text(path) or ""

    def _run(self, statement: Statement, written: str, words: list[str], start: int) -> int | None:
        path, reading = self._path(words[start]), self.reading
        reading.action += [] if self.script else [path or UNKNOWN, *words[start + 1 :], "\n"]
        if not path or not self._finds(statement, written, path):
            return _NOT_FOUND if path and self._is_settled else self._give_up()
        reading.scripts[path] = None
        if not start and statement.words[0] == self.excused:
            reading.opening_script = path
        text = (self.tree.text(path) or "") if self.tree.size(path) <= _MOST_CHARACTERS else None
        if not start and (trip := self._why_unstartable(path, text or "")):
            reading.stumbles.append(Stumble(trip, path, written, 1))
            return _NOT_FOUND
        program = paths.name(words[0]) if start else _program_of(text or "")
        is_direct = statement.stream is Stream.OUT and statement.after != "&"
        reading.is_filtered |= not is_direct
        if program not in _SHELLS or not text or not is_direct or self.depth == _DEEPEST:
            return self._give_up()
        variables = self.variables | {"0": path}
        inner = _Shell(self.tree, reading, self.cwd, variables, path, program)
        inner.depth, inner.is_sure, inner.steps_left = self.depth + 1, self.is_sure, self.steps_left
        return inner.follow(text)

    def _why_unstartable(self, path: str, text: str) -> Trip | None:
        needs_bit = self._is_settled and path != self.reading.opening_script
        if needs_bit and not self.tree.is_executable(path):
            return Trip.NOT_EXECUTABLE
        first = interpreter_line(text)
        if first.endswith("\r") and " -S" not in first:
            return Trip.CRLF
        if text.startswith(f"{BOM}#!") and _program_of(text[1:]) not in _SHELLS:
            return Trip.BYTE_ORDER_MARK
        is_bare = text and not first and path.endswith(_NOT_FOR_A_SHELL)
        return Trip.NO_INTERPRETER if is_bare else None

    def _finds(self, statement: Statement, written: str, path: str) -> bool:
        if falls_apart(written, self._variables):
            stumble = Stumble(Trip.SPLIT, path, written)
        elif self.tree.is_file(path):
            return True
        elif self.script and path.endswith("\r"):
            stumble = Stumble(Trip.CRLF, self.script, line=statement.line)
        elif self.tree.exists(path) or statement.is_quiet or statement.after == "||":
            self._give_up()  # a folder can be run, and its author may expect a file to be absent
            return False
        else:
            stumble = Stumble(Trip.MISSING, path, written)
        self.reading.stumbles += [stumble] if self._is_settled else []
        return False

    @property
    def _is_settled(self) -> bool:
        """Whether the statement surely runs, on files that nothing before it can have changed."""
        return self.is_sure and self.reading.only_prints

    @property
    def _variables(self) -> dict[str, str]:
        return self.variables | {"PWD": self.cwd or UNKNOWN}

    def _path(self, word: str) -> str | None:
        is_placed = word and UNKNOWN not in word and (self.cwd or paths.is_absolute(word))
        return paths.join(self.cwd or "/", word) if is_placed else None

    def _stumble(self, trip: Trip, line: int, *, is_slight: bool = False) -> None:
        self.reading.stumbles.append(Stumble(trip, self.script, line=line, is_slight=is_slight))

    def _give_up(self) -> int | None:
        """Note that something runs whose output and status cannot be told."""
        self.reading.only_prints = False
        self.reading.stdout += UNKNOWN
        return None


def _script_in(words: list[str]) -> int | None:
    """Say which word names the script that a statement starts. A program on PATH is none."""
    first = paths.name(words[0])
    start = 2 if _RUNNER.fullmatch(" ".join([first, *words[1:2]])) and len(words) > 1 else 1
    if start == 1 and first not in _SHELLS and not _RUNNER.fullmatch(first):
        return 0 if "/" in words[0] else None
    while start < len(words) and words[start] in _HARMLESS_FLAGS:
        if words[start] == "-e" and first not in _SHELLS:  # code follows
            return None
        start += 1
    is_file = start < len(words) and not words[start].startswith("-")
    # A shell also searches PATH for a bare name, and node adds a suffix.
    is_named = is_file and (
        paths.suffix(words[start]) or (first in _SHELLS and "/" in words[start])
    )
    return start if is_named else None


def _program_of(text: str) -> str:
    """Name what runs an executable text. The shell itself does, if no line says otherwise."""
    if UNKNOWN in text:
        return ""
    names = [paths.name(word) for word in interpreter_line(text).split()]
    return next((name for name in names if name not in ("env", "-S")), "bash")


def _literal(words: list[str]) -> str:
    """Give what `echo` or `printf` prints. Shells differ on the flags and backslashes of `echo`."""
    match words:
        case ["echo", *rest] if not (text := " ".join(rest)).startswith("-"):
            return re.sub(r'\\[^"]', UNKNOWN, text) + "\n"
        case ["printf", "%s" | "%s\\n" as form, *rest]:
            return "".join(word + ("\n" if form != "%s" else "") for word in rest)
        case ["printf", form] if not re.search(r"%|\\[^n]", form):
            return form.replace("\\n", "\n")
    return UNKNOWN
