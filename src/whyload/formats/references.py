"""List the paths, links, scripts, targets, skills and subagents that a Markdown text names.

This module knows no project. It lists whatever has the shape of a reference, and says how the
text speaks of it. Whether the thing is there, or ever was, is for the caller to find out.
"""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple
from urllib.parse import unquote

from whyload.formats.invocations import HTTP_METHODS, Task, invocations
from whyload.formats.outline import as_meant, fenced_lines
from whyload.formats.stances import Stance, stance_in_prose
from whyload.regexes import regex


class Form(Enum):
    PATH = "path"
    LINK = "link"
    TASK = "task"  # a package's script, a make target or a just recipe
    SKILL = "skill"
    AGENT = "agent"
    COMMAND = "command"  # `/name`, which calls a command or a skill


NAMED = (Form.SKILL, Form.AGENT, Form.COMMAND)


class Reference(NamedTuple):
    form: Form
    written: str
    line: int
    start: int  # the index of `written` in its line
    target: str  # without escapes; in a drawn tree, with the folders above it
    stance: Stance = Stance.PLAIN
    folder: str = ""  # where an earlier `cd` has led
    task: Task | None = None
    is_code: bool = True  # it stands in a code span or a fence
    is_loose: bool = False  # only the heading or the line suggests that it is a skill or an agent
    drawing: int = 0  # the first line of the drawn tree that it is an entry of
    anchor: str = ""  # the variable that the path starts from, which stands for a folder

    @property
    def end(self) -> int:
        return self.start + len(self.written)


_LONGEST_LINE = 20_000  # characters; a longer one is data
_SHELLS = {"sh", "bash", "zsh", "fish", "shell", "console", "terminal", "powershell", "pwsh", "cmd"}
_PLAIN = {"", "text", "txt", "plain", "plaintext", "tree"}
_SPAN = regex(r"(?<!`)(`{1,2})(?!`) ?(.{1,1000}?) ?(?<!`)\1(?!`)")
_LINK = regex(
    r"\]\(\s?(?:<([^<>#?]{1,400})[^<>]{0,200}>|((?>(?:[^\s()#?]|\([^\s()]{0,40}\)){1,400}))[^\s()]*+)"
    r"""(?:\s+["'(][^\n]{0,200}?["')])?\s?\)"""
)
_DEFINITION = regex(
    r""" {0,3}\[[^\]^]{1,200}\]:[ \t]+(?:<([^<>#?]+)[^<>]*>|([^\s#?]++)\S*)(?:\s+["'(].*)?\s*$"""
)
_URL = regex(r"\b[a-z][a-z+]{1,12}://\S+")
SKILL_ANCHORS = ("CLAUDE_SKILL_DIR", "SKILL_DIR", "baseDir")
_ROOT = r"\$\{?\w*(?:(?:PROJECT|REPO|PLUGIN)_(?:DIR|ROOT)|SKILL_DIR)\}?\"?/|\{baseDir\}/"
# Groups are atomic and not possessive, which Python before 3.11.5 matches wrongly.
_SEGMENT = r"(?>(?:[\w.+@-]+|\[{1,2}[\w.]+\]{1,2}(?=[/.])|(?<=/)\([\w.-]+\)(?=/))+)"
_PATH = regex(
    rf"(?:(?P<root>{_ROOT})|(?<![\w./\\$~%+@}}>\]-])(?<![\w/.]\*)(?<!\*\*/)(?<!\w:)@?)"
    rf"(?P<path>/?{_SEGMENT}(?:[/\\]{_SEGMENT}){{0,30}}/?)(?P<rest>[<{{$*(]?)"
)
_PATH_SIGN = regex(r"[/\\]|\.\w|file")
_FILE_NAME = regex(r"[\w.-]*\w\.[A-Za-z]\w{0,9}|\.[A-Za-z][\w-]+|[A-Z][a-z]+file")
_SPACED_PATH = regex(r"[\w.-]+/[\w./ -]+\.\w{1,8}")
_BRANCH = regex(r"^([\s│|]*?)(?:[├└┣┗][─━]*|[|`+\\]--+) ?(?:[^\w\s.@\[(_]+ )?(\S+)")
_INDENTED = regex(r"^( *)([\w.@/\[\]()~$<>{}-]+)(?:\s+(?:#|//|-+|—|←|→|<-|\(| ).*)?\s*$")
_CALL_IN_PROSE = regex(
    r"(?:\b(?:p?npm|yarn|bun) run|(?<=[Rr]un )(?:make|just|p?npm|yarn|bun)) [\w:-]*\w"
)
_COMMENT = regex(r"(?:^|\s)#\s.*")

_NAME = r"(?>[a-z][a-z0-9]*(?:[-_][a-z0-9]+)*)"
_QUOTED = rf"""(?:\*\*`?|[`"'“])[/$@]?(?:{_NAME}:)?(?P<name>{_NAME})(?:`?\*\*|[`"'”])"""
_HYPHENATED = r"(?<![\w/.@`-])(?P<name>(?>[a-z][a-z0-9]*(?:-[a-z0-9]+)+))(?![\w/-]|\.\w)"
_NOUNS = {Form.SKILL: "(?i:skill)", Form.AGENT: "(?i:(?:sub-?)?agent)"}
_CALLS = [
    (form, regex(pattern))
    for form, noun in _NOUNS.items()
    for pattern in (
        rf"{_QUOTED} {noun}\b(?!-)",
        rf"{_HYPHENATED} {noun}\b(?!-)",
        rf"\b(?i:use|invoke|run|load|call|launch|spawn) the (?P<name>{_NAME}) {noun}\b(?!-)",
        rf"\b{noun}(?:\*\*)?:?(?:\*\*)? {_QUOTED}",
    )
] + [
    (Form.SKILL, regex(rf"""\bSkill\((?:skill[=:] ?)?["']?(?:{_NAME}:)?(?P<name>{_NAME})""")),
    (Form.AGENT, regex(rf"""\bsubagent_type`?[=:] ?[`"']?(?:{_NAME}:)?(?P<name>{_NAME})""")),
    (Form.AGENT, regex(rf"(?<![\w/])@agent-(?P<name>{_NAME})")),
]
_SLASH = regex(rf"(?<![^\s`(\"*])/(?P<name>(?>{_NAME}(?:[:.]{_NAME})*))(?=$|[\s`,)\"*]|\.\s|\.$)")
_TAKES_A_PATH = regex(rf"\b(?:{'|'.join(HTTP_METHODS)}|cd)\W+$")
_AS_IN_CODEX = regex(rf"(?<![\w$])\${_HYPHENATED}")  # which calls a skill by `$name`
_LISTED = regex(_QUOTED)
_TOPIC = regex(r"(?i)\b(?:(skills?)|(?:sub-?)?agents?|delegat\w+)\b(?![./-]\w)")
_HEADER = regex(r"\ufeff?---[ \t\r]*\n.*?^---[ \t\r]*$", re.DOTALL | re.MULTILINE)
_DESCRIPTION = regex(r"^description:.*(?:\n[ \t].*)*", re.MULTILINE)
_ITEM = regex(r"\s*(?:[-*+|]|\d+[.)])(?:\s|-)|\s\s")
_HEADER_KEY = regex(r"(skills|agents?):(.*)")
_HEADER_NAME = regex(rf"(?<![\w:./-]){_NAME}(?![\w:./-])")


def references(text: str, *, with_stances: bool = True) -> list[Reference]:
    """List a text's references, line by line. Comments and code in other languages have none."""
    return list(dict.fromkeys(_Reader(with_stances).read(text)))


def references_in_command(command: str) -> list[Reference]:
    """List the paths and tasks of one shell command, as if it stood on a first line."""
    return list(_in_code(command, 1, 0))


def loose_names(text: str) -> list[str]:
    """Word each quoted name as a call, since a heading anywhere above may make it one."""
    return [f"`{match['name']}` skill" for match in _LISTED.finditer(text)]


class _Reader:
    def __init__(self, with_stances: bool) -> None:
        self._with_stances = with_stances
        self._heading = ""
        self._lead = ""  # the last line of prose that may introduce a list, a table or a fence
        self._previous = ""
        self._folder = ""
        self._drawn: list[tuple[int, str]] = []  # the folders above a line of a drawn tree
        self._drawing = 0

    def read(self, text: str) -> Iterator[Reference]:
        header, body = without_header(_without_comments(text))
        yield from _in_header(header)
        lines = [
            (at, line[:_LONGEST_LINE], kind) for at, line, kind in fenced_lines(as_meant(body))
        ]
        for index, (number, line, language) in enumerate(lines):
            if index and lines[index - 1][0] != number - 1:  # a fence has opened or closed
                self._folder, self._drawn = "", []
            if language is None:
                following = lines[index + 1][1] if index + 1 < len(lines) else ""
                yield from self._in_prose(number, line, following)
            elif language in _SHELLS or language in _PLAIN:
                yield from self._in_fence(number, line, is_shell=language in _SHELLS)

    def _in_prose(self, number: int, line: str, following: str) -> Iterator[Reference]:
        is_item = _ITEM.match(line) is not None
        if line.startswith("#"):
            self._heading, self._lead = line, ""
        elif line.strip() and (not is_item or re.match(r"\s*\|? ?:?--", following)):
            self._lead = line
        lead = self._lead if is_item else ""
        for found in self._on_line(number, line, lead):
            if not self._with_stances:
                yield found
                continue
            around = (self._previous, line[: found.start], line[found.end :], following)
            stance = stance_in_prose(*around, lead=lead, heading=self._heading)
            yield found._replace(stance=max(stance, found.stance))
        self._previous = line

    def _on_line(self, number: int, line: str, lead: str) -> Iterator[Reference]:
        spans = list(_SPAN.finditer(line)) if "`" in line else []
        prose = _blanked(line, [span.span() for span in spans])
        links = [*_LINK.finditer(prose), *filter(None, [_DEFINITION.match(prose)])]
        labels = [(line.rfind("[", 0, link.start()), link.start()) for link in links]
        for link in links:
            written, start = link[link.lastindex or 0], link.start(link.lastindex or 0)
            target = unquote(written.replace("\\_", "_")).removeprefix("mdc:")
            if not re.match(r"[A-Za-z][\w+.-]*:(?!\d+$)|//|~", target):
                target = re.sub(r":\d+$", "", target)
                yield Reference(Form.LINK, written, number, start, target, is_code=False)
        # The label of a link to another site names a file of that site.
        foreign = [at for at, link in zip(labels, links, strict=True) if "://" in link[0]]
        for span in spans:
            if not any(0 <= start < span.start() < end for start, end in foreign):
                yield from _in_code(span[2], number, span.start(2))
        prose = _blanked(prose, [*(link.span() for link in links), *foreign])
        yield from (one._replace(is_code=False) for one in _paths(prose, number))
        for call in _CALL_IN_PROSE.finditer(prose) if "un " in prose else ():
            yield from (one for one in _in_code(call[0], number, call.start()) if one.task)
        yield from _names(line, number, topic=f"{line}\n{lead}\n{self._heading}")

    def _in_fence(self, number: int, line: str, *, is_shell: bool) -> Iterator[Reference]:
        found = [] if is_shell and not _BRANCH.match(line) else self._in_drawing(number, line)
        if found is None or (is_shell and not found):
            comment = _COMMENT.search(line)
            code = line[: comment.start()] if comment else line
            found = list(_in_code(code, number, 0, self._folder))
            found += (one for one in _names(code, number) if not is_shell or not one.start > 3)
            # People write `cd a && b` for one line, and mean the next to start where they were.
            if "cd " in code and "&&" not in code:
                self._folder = invocations(code, self._folder).folder
        yield from () if self._with_stances else found
        for one in found if self._with_stances else ():
            before, after = line[: one.start], line[one.end :]
            remark = after.partition("#")[2]
            stance = stance_in_prose("", "", remark, "", lead=self._lead, heading=self._heading)
            floor = Stance.PLAIN if is_shell or one.form is not Form.PATH else _in_sample(before)
            yield one._replace(stance=max(stance, one.stance, floor))

    def _in_drawing(self, number: int, line: str) -> list[Reference] | None:
        """Read a line of a drawn folder tree. None says that it is no such line."""
        branch = _BRANCH.match(line)
        if not (found := branch or _INDENTED.match(line)):
            return None
        name, depth = found[2], found.start(2)
        if not branch and "/" not in name and not _FILE_NAME.fullmatch(name) and name != ".":
            return None
        self._drawing = self._drawing if self._drawn else number
        self._drawn = [(at, folder) for at, folder in self._drawn if at < depth]
        above = "".join(f"{folder.rstrip('/')}/" for _, folder in self._drawn)
        self._drawn.append((depth, name))
        is_path = re.fullmatch(r"[\w.@+/\[\]()-]+", name) and name.strip("./")
        entry = Reference(Form.PATH, name, number, depth, above + name, drawing=self._drawing)
        return [entry] if is_path and not above.startswith(("~", "$", "/")) else []


def _in_sample(before: str) -> Stance:
    """A fence without a language may hold commands, a program's output or some code."""
    if re.search(r"""["'=(]""", before):
        return Stance.ABSENT
    return Stance.EXAMPLE if re.search(r"\w", before) else Stance.PLAIN


def _in_code(code: str, number: int, offset: int, folder: str = "") -> Iterator[Reference]:
    if _SPACED_PATH.fullmatch(code) and " " in code and "." not in code.partition(" ")[0][2:]:
        yield Reference(Form.PATH, code, number, offset, code)
        return
    if " " not in code and not code.startswith(">"):
        found = _paths(code, number)
        yield from (one._replace(start=offset + one.start, folder=folder) for one in found)
        return
    called = invocations(code, folder)
    for task, start in called.tasks:
        yield Reference(Form.TASK, task.name, number, offset + start, task.name, task=task)
    for one in _paths(code, number):
        if all(start != one.start for _, start in called.tasks):
            stance = Stance.ABSENT if called.is_written(one.start) else Stance.PLAIN
            at = called.folder_at(one.start)
            yield one._replace(start=offset + one.start, stance=stance, folder=at)


def _paths(words: str, number: int) -> Iterator[Reference]:
    if not _PATH_SIGN.search(words):
        return
    words = _blanked(words, [url.span() for url in _URL.finditer(words)]) if ":" in words else words
    for found in _PATH.finditer(words):
        written, rest = found["path"], found["rest"]
        anchor = (found["root"] or "").strip('${}"/')
        if rest == "*" and not written.endswith("/") and words[: found.start()].endswith("*"):
            rest = ""  # emphasis
        written = written if rest else written.rstrip(".")
        target = written.replace("\\_", "_").replace("\\", "/")
        if rest:  # only the folder above a pattern or a placeholder is named for sure
            written = target = written[: written.rfind("/") + 1] if rest != "(" else ""
        is_path = "/" in target.lstrip("/") or _FILE_NAME.fullmatch(target.lstrip("/"))
        if is_path and target.strip("./") and "..." not in target and target[0] != "-":
            yield Reference(Form.PATH, written, number, found.start("path"), target, anchor=anchor)


def _names(line: str, number: int, topic: str = "") -> Iterator[Reference]:
    found: dict[int, Reference] = {}

    def add(form: Form, match: re.Match[str], *, is_loose: bool = False) -> None:
        name, start = match["name"], match.start("name")
        found.setdefault(start, Reference(form, name, number, start, name, is_loose=is_loose))

    for match in _SLASH.finditer(line) if "/" in line else ():
        if not _TAKES_A_PATH.search(line[: match.start()][-12:]):
            add(Form.COMMAND, match)
    for form, pattern in _CALLS if "gent" in line or "kill" in line.lower() else ():
        for match in pattern.finditer(line):
            add(form, match)
    for match in _AS_IN_CODEX.finditer(line) if "$" in line else ():
        add(Form.SKILL, match, is_loose=True)
    if _LISTED.search(line) and (about := _TOPIC.search(topic)):
        for match in _LISTED.finditer(line):
            add(Form.SKILL if about[1] else Form.AGENT, match, is_loose=True)
    return iter(found.values())


def _in_header(lines: list[str]) -> Iterator[Reference]:
    """An agent's frontmatter lists its skills, and a skill's names its agent."""
    form = None
    for number, line in enumerate(lines, 1):
        if key := _HEADER_KEY.match(line):
            form = Form.SKILL if key[1] == "skills" else Form.AGENT
        elif not line.lstrip().startswith("-"):
            form = None
        for name in _HEADER_NAME.finditer(line.partition("#")[0], key.start(2) if key else 0):
            if form:
                yield Reference(form, name[0], number, name.start(), name[0])


def without_header(text: str) -> tuple[list[str], str]:
    """Give the frontmatter's lines, and the text with those left empty but for the description."""
    if not (found := _HEADER.match(text)):
        return [], text
    header, kept = found[0], _DESCRIPTION.search(found[0])
    start, end = kept.span() if kept else (0, 0)
    above, below = header.count("\n", 0, start), header.count("\n", end)
    return header.split("\n"), "\n" * above + header[start:end] + "\n" * below + text[found.end() :]


def _without_comments(text: str) -> str:
    if "<!--" not in text:
        return text
    end = text.rfind("-->") + 3  # past this, every `<!--` would be a futile scan to the end
    blank = re.sub(r"(?s)(?<!`)<!--.*?-->", lambda one: re.sub(".", " ", one[0]), text[:end])
    return blank + text[end:]


def _blanked(line: str, spans: list[tuple[int, int]]) -> str:
    """Put spaces in place of parts of a line, so that the rest keeps its columns."""
    if not spans:
        return line
    characters = list(line)
    for start, end in spans:
        characters[max(start, 0) : end] = " " * (end - max(start, 0))
    return "".join(characters)
