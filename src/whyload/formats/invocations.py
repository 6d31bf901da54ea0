"""Find the scripts, targets and recipes that a command line in a document calls.

Such a line has prompts and placeholders that no shell would take, and each word's column is
needed, so the shell parsers do not serve.
"""

import posixpath
import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from whyload.regexes import regex


class Runner(Enum):
    PACKAGE = "script"
    MAKE = "target"
    JUST = "recipe"


class Task(NamedTuple):
    runner: Runner
    name: str
    folder: str = ""  # from `cd` or an option
    file: str = ""  # the makefile or justfile, if an option names one
    package: str = ""  # the workspace package, by name or folder; `*` stands for all
    may_be_program: bool = False  # the manager runs a dependency's program of this name as well


RUNNERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), Runner.PACKAGE),
    "make": Runner.MAKE,
    "gmake": Runner.MAKE,
    "just": Runner.JUST,
}

_OWN_COMMANDS = (
    "add audit bin cache ci config create dedupe dlx exec help i info init install link list login "
    "logout ls outdated pack patch publish rebuild remove rm uninstall unlink up update upgrade "
    "version why"
)
_BUILT_IN = {
    "pnpm": f"{_OWN_COMMANDS} deploy doctor env fetch import licenses prune root setup store",
    "yarn": f"{_OWN_COMMANDS} check constraints global import node npm plugin set workspaces",
    "bun": f"{_OWN_COMMANDS} build pm repl test x",
}
_NPM_SHORTHANDS = ("test", "start", "stop", "restart")
_FOLDER_OPTIONS = ("-C", "--prefix", "--dir", "--cwd", "--directory")
_PACKAGE_OPTIONS = ("--filter", "-F", "--workspace", "workspace")
_ALL_PACKAGES = ("-r", "--recursive", "--workspaces", "-ws")
_FILE_OPTIONS = ("-f", "--file", "--makefile", "--justfile")
_JUST_QUERIES = ("-l", "--list", "--summary", "--evaluate", "--completions", "--set", "-g")
_WRAPPERS = ("$", ">", "%", "!", "sudo", "time", "env", "corepack", "exec", "then", "do")
# These take paths that they make, remove or only talk about.
_MAKING = ("mkdir", "touch", "rm", "rmdir", "tee", "echo", "printf", "test", "[", "[[", "if")
HTTP_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")  # a URL's path follows
_INSTALLS = ("i", "install", "add", "get")
_GIT_ON_FILES = ("add", "diff", "blame")
_OUTPUT_OPTION = regex(r"\d?>>?|-o|--?out(?:put)?(?:-?(?:dir|file|path))?=?")

_WORD = regex(r"""&&|\|\||[;|]|\d?>>?|(?:"[^"]*"|'[^']*'|<[\w -]+>|[^\s;|>&])+""")
_TASK_NAME = regex(r"\w[\w:./-]*\w|\w")
_ASSIGNMENT = regex(r"\w+=.*")


class _Word(NamedTuple):
    text: str
    start: int


class Invocations(NamedTuple):
    tasks: list[tuple[Task, int]]  # each with the index of its name
    folders: list[tuple[int, str]]  # the working folder from each index on
    written: list[range]  # the places of the words that need not name what is there

    @property
    def folder(self) -> str:
        """Give the working folder after the line."""
        return self.folders[-1][1]

    def folder_at(self, index: int) -> str:
        return next(folder for start, folder in reversed(self.folders) if start <= index)

    def is_written(self, index: int) -> bool:
        return any(index in place for place in self.written)


def invocations(line: str, folder: str = "") -> Invocations:
    found = Invocations([], [(0, folder)], [])
    for words in _commands(line):
        program, end = words[0].text, words[-1].start + len(words[-1].text)
        if program == "cd" and len(words) > 1:
            found.folders.append((end, _entered(found.folder, words[1].text)))
        elif (runner := RUNNERS.get(program)) is Runner.PACKAGE:
            found.tasks.extend(_script(program, words[1:], found.folder))
        elif runner:
            found.tasks.extend(_targets(runner, words[1:], found.folder))
        found.written.extend(range(one.start, one.start + len(one.text)) for one in _made(words))
    is_in_subshell = line.lstrip().startswith("(")
    return (
        found._replace(folders=[*found.folders, (len(line), folder)]) if is_in_subshell else found
    )


def _commands(line: str) -> Iterator[list[_Word]]:
    words: list[_Word] = []
    for found in _WORD.finditer(f"{line} ;"):
        text = found[0].lstrip("(")
        if text in ("&&", "||", ";", "|"):
            yield from [words] if words else []
            words = []
        elif words or not (text in _WRAPPERS or _ASSIGNMENT.fullmatch(text)):
            words.append(_Word(text.rstrip(")"), found.end() - len(text)))


def _entered(folder: str, written: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, written.strip("\"'")))
    return "" if path == "." else path


def _made(words: list[_Word]) -> list[_Word]:
    program, rest = words[0].text, words[1:]
    is_on_branches = program == "git" and rest and rest[0].text not in _GIT_ON_FILES
    if program in _MAKING or program in HTTP_METHODS or is_on_branches:
        return rest
    if (
        rest
        and rest[0].text in _INSTALLS
        and program != "git"
        and "-r" not in (w.text for w in rest)
    ):
        return [word for word in rest if not word.text.startswith(".")]  # these name packages
    pairs = zip(words, rest, strict=False)
    outputs = [word for option, word in pairs if _OUTPUT_OPTION.fullmatch(option.text)]
    outputs += (word for word in rest if word.text.startswith("--out"))
    return outputs + (rest[-1:] if program in ("cp", "mv", "ln") else [])


def _options(words: list[_Word], with_value: tuple[str, ...]) -> tuple[dict[str, str], list[_Word]]:
    """Part the options from the other words. All after `--` is the task's own."""
    options, others, rest = dict[str, str](), list[_Word](), iter(words)
    for word in rest:
        name, equals, value = word.text.partition("=")
        if name == "--" or _OUTPUT_OPTION.fullmatch(name):
            break
        if name in with_value and not equals:
            options[name] = next(rest, word).text.strip("\"'")
        elif name.startswith("-") or equals:
            options[name] = value.strip("\"'")
        else:
            others.append(word)
    return options, others


def _value(options: dict[str, str], names: tuple[str, ...]) -> str:
    return next((options[name] for name in names if name in options), "")


def _script(manager: str, words: list[_Word], folder: str) -> Iterator[tuple[Task, int]]:
    of_package = (*_PACKAGE_OPTIONS, "-w") if manager == "npm" else _PACKAGE_OPTIONS
    options, others = _options(words, (*_FOLDER_OPTIONS, *of_package))
    has_run = bool(others) and others[0].text in ("run", "run-script")
    if len(others) <= has_run or "--if-present" in options:
        return
    name = others[has_run]
    is_script = (
        name.text in _NPM_SHORTHANDS
        if manager == "npm"
        else name.text not in _BUILT_IN[manager].split()
    )
    is_file = "/" in name.text or re.search(r"\.[cm]?[jt]sx?$", name.text)
    if (has_run or is_script) and _TASK_NAME.fullmatch(name.text) and not is_file:
        if manager != "npm":  # what follows the name is the script's own
            options, _ = _options(words[: words.index(name)], (*_FOLDER_OPTIONS, *of_package))
        is_for_all = not options.keys().isdisjoint(_ALL_PACKAGES)
        task = Task(
            Runner.PACKAGE,
            name.text,
            _entered(folder, _value(options, _FOLDER_OPTIONS)),
            package=_value(options, of_package) or ("*" if is_for_all else ""),
            may_be_program=manager != "npm",
        )
        yield task, name.start


def _targets(runner: Runner, words: list[_Word], folder: str) -> Iterator[tuple[Task, int]]:
    options, others = _options(words, (*_FOLDER_OPTIONS, *_FILE_OPTIONS))
    if runner is Runner.JUST:  # what follows a recipe may be its arguments
        others = others[:1] if options.keys().isdisjoint(_JUST_QUERIES) else []
    folder, file = (
        _entered(folder, _value(options, _FOLDER_OPTIONS)),
        _value(options, _FILE_OPTIONS),
    )
    for word in others:
        if not _TASK_NAME.fullmatch(word.text):
            break
        if not word.text.isdigit():
            yield Task(runner, word.text, folder, file), word.start
