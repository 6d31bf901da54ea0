"""What a harness wants written: a primitive goes in, and the forms that it could take come out.

A harness's `writing` module offers `forms(primitive, personal)`. It need not know who else reads
its folders, or whether a form will work in this project: the layout traces them to find out.
One that keeps commands or agents in TOML also offers `page_of_toml(table)`, the way back.
`KNOWS` lists what it takes of Claude Code's extras: a command's marks, and HOOK_OPTIONS.
`RUNS` says what it can run from those files, and so what needs consent: see `running`.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from whyload.formats import frontmatter
from whyload.formats.settings import with_strings
from whyload.model import Kind
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE
from whyload.wording import clip, series

# Of two layouts that deliver alike, the one whose forms intrude less wins.
OWN_FILE, SHARED_FILE, SECOND_CHOICE, WORKAROUND, LAST_RESORT = 2, 3, 5, 8, 30
RETIRED = 100_000  # earlier releases wrote it, and only `install --frozen` keeps it
VARIABLE = regex(r"\$\{(?:env:|input:)?([A-Za-z_][\w.-]*)(:-[^}]*)?\}")  # name, default
FROM_ROOT = "@./"  # in an instruction, an import that starts at the project root
PROJECT_ROOT = "${PROJECT_ROOT}"  # in a hook's command
SHELL_LINE = regex(r"(?<!\S)!`([^`\n]+)`")  # in a prompt, it stands for the command's output
SHELL_BLOCK = regex(r"(?m)^[ \t]*```!")  # the same, of several lines
NUMBERED = regex(r"(?<![\\\w])\$(?:ARGUMENTS\[\d+\]|\d(?![\w]|[.,]\d))")  # one argument
HOOK_OPTIONS = ("if", "async", "asyncRewake", "rewakeMessage", "rewakeSummary", "once")
_INPUT = regex(r"\$\{input:([\w-]+)(?::[^}]*)?\}")


class Ability(StrEnum):
    """What an agent's tools let it do, whatever a harness calls them."""

    READ = "read"
    SEARCH = "search"
    EDIT = "edit"
    SHELL = "shell"
    WEB = "web"
    DELEGATE = "delegate"


class Primitive(Struct, frozen=True, kw_only=True):
    """One piece of context, in no harness's terms. An INSTRUCTION is always on; a RULE has globs.

    A hook's `fields` are `event` and `matcher`, by Claude Code's names as packages write them,
    `command`, `timeout` (seconds) and HOOK_OPTIONS. A server's are `command`, `args` and `env`, or
    `transport`, `url` and `headers`. Any other's are the rest of its frontmatter.
    """

    kind: Kind
    name: str
    body: str = ""
    description: str = ""
    globs: tuple[str, ...] = ()  # from the project root, each with a slash, none with braces
    is_manual: bool = False  # only the user may call it
    tools: Mapping[str, frozenset[Ability]] | None = None  # by their written names; None for all
    fields: Mapping[str, Any] = {}
    files: Mapping[str, bytes] = {}  # a skill's folder; its SKILL.md is made if not among them
    losses: tuple[str, ...] = ()  # what its source says and no harness is given

    @property
    def abilities(self) -> frozenset[Ability] | None:
        return None if self.tools is None else frozenset().union(*self.tools.values())

    @property
    def other_tools(self) -> list[str]:
        """Those that stand for no ability."""
        return [name for name, abilities in (self.tools or {}).items() if not abilities]

    @property
    def folder(self) -> str | None:
        """The one folder whose every file the globs cover, if that is what they say."""
        found = re.fullmatch(r"([^*?\[]+)/\*\*(/\*)?", self.globs[0]) if self.globs else None
        return found[1] if found and len(self.globs) == 1 else None

    @property
    def standing_text(self) -> str:
        """The body for a place that has no scopes, where the words must carry the scope."""
        scope = series((f"`{glob}`" for glob in self.globs), "or", most=len(self.globs))
        return f"For files that match {scope} only:\n\n{self.body}" if self.globs else self.body

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(_INPUT.findall(self.body)))

    def body_with(self, arguments: str) -> str:
        """Return a prompt's body with `arguments` as the harness's mark for what the user typed."""
        if len(self.inputs) > 1:
            named = _INPUT.sub(r"<\1>", self.body).rstrip()
            return f"{named}\n\nThe values of {series(self.inputs, most=99)}: {arguments}\n"
        return _INPUT.sub(lambda _: arguments, self.body).replace("$ARGUMENTS", arguments)

    def rewritten(self, **changes: Any) -> "Primitive":
        """Return the skill with changes that need a new SKILL.md in place of the author's."""
        files = {name: data for name, data in self.files.items() if name != SKILL_FILE}
        return replace(self, files=files, **changes)

    def kept(self, *keys: str) -> dict[str, Any]:
        return {key: self.fields[key] for key in keys if key in self.fields}


class Block(Struct, frozen=True):
    """Text for a file that others write too: Markdown, or TOML with the text under `key`."""

    file: str
    text: str
    key: str | None = None


class Setting(Struct, frozen=True):
    """A value under `keys` in a JSON or TOML file that others write too, or an item of a list."""

    file: str
    keys: tuple[str, ...]
    value: Any
    is_item: bool = False


class Form(Struct, frozen=True, kw_only=True):
    """One way to write a primitive. Paths are from the project root, or from the home folder."""

    files: Mapping[str, bytes] = {}
    blocks: tuple[Block, ...] = ()
    settings: tuple[Setting, ...] = ()
    links: Mapping[str, str] = {}  # each symlink, and the path that it leads to
    intrusion: int = OWN_FILE
    losses: tuple[str, ...] = ()  # what the translation drops, beyond what a trace shows
    needs_its_files: bool = False  # it adds to files that are there, and may create none

    @property
    def paths(self) -> list[str]:
        shared = [*(block.file for block in self.blocks), *(s.file for s in self.settings)]
        return list(dict.fromkeys([*self.files, *self.links, *shared]))


def page(path: str, header: Mapping[str, Any], body: str, *losses: str) -> Form:
    """Make the form that is one Markdown file."""
    return Form(files={path: frontmatter.join(header, body).encode()}, losses=losses)


def shared_text(file: str, text: str) -> Form:
    return Form(blocks=(Block(file, text),), intrusion=SHARED_FILE)


def setting(file: str, keys: tuple[str, ...], value: Any, *losses: str) -> Form:
    return Form(settings=(Setting(file, keys, value),), intrusion=SHARED_FILE, losses=losses)


def list_item(file: str, keys: tuple[str, ...], value: Any, *losses: str) -> Form:
    return Form(settings=(Setting(file, keys, value, True),), intrusion=SHARED_FILE, losses=losses)


def skill_folder(root: str, skill: Primitive, extra: Mapping[str, bytes] | None = None) -> Form:
    header = {"name": skill.name, "description": skill.description or skill.name}
    flags = {"disable-model-invocation": skill.is_manual or None}
    rest = skill.fields if skill.kind is Kind.SKILL else {}
    own = skill.files.get(SKILL_FILE)
    text = own or frontmatter.join({**header, **flags, **rest}, skill.body).encode()
    files = {SKILL_FILE: text, **(extra or {}), **skill.files}
    return Form(files={f"{root}/{skill.name}/{name}": data for name, data in files.items()})


def dropped(primitive: Primitive, *kept: str) -> list[str]:
    """List the loss of the frontmatter keys other than `kept`, if there are any."""
    lost = [key for key in primitive.fields if key not in kept]
    losses = [f"its frontmatter loses {series(lost)}"] if lost else []
    if any(tool not in kept for tool in primitive.other_tools):
        losses.append("it loses the tools that have no counterpart here")
    return losses


def tool_names(
    agent: Primitive, names: Mapping[Ability, Iterable[str]], own: Collection[str] = ()
) -> list[str] | None:
    """The tools in `own` are the harness's already. Translated, they could allow more."""
    if agent.tools is None:
        return None
    asked = {ability for tool, some in agent.tools.items() if tool not in own for ability in some}
    translated = (name for one in Ability if one in asked for name in names.get(one, ()))
    return list(dict.fromkeys([*translated, *(tool for tool in agent.tools if tool in own)]))


def unknown_extras(primitive: Primitive, known: Collection[object]) -> tuple[str, ...]:
    """Name the command marks and hook options that a harness does not know."""
    if primitive.kind is Kind.HOOK:
        lost = [key for key in primitive.kept(*HOOK_OPTIONS) if key not in known]
        return (f"its definition loses {series(lost)}",) if lost else ()
    may_have = primitive.kind is Kind.PROMPT and ("!" in primitive.body or "$" in primitive.body)
    marks = (SHELL_LINE, SHELL_BLOCK, NUMBERED) if may_have else ()
    found = filter(None, (mark.search(primitive.body) for mark in marks if mark not in known))
    return tuple(f"{clip(one[0].strip(), 40)} is not filled in as in Claude Code" for one in found)


def hook_group(hook: Primitive, root: str, matcher: str | None, **more: Any) -> dict[str, Any]:
    """Build the `{matcher, hooks: […]}` group of several harnesses. `root` is a shell word."""
    command = hook.fields["command"].replace(PROJECT_ROOT, root)
    handler = {"type": "command", "command": command, **hook.kept("timeout"), **more}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}


def translated_matcher(hook: Primitive, names: Mapping[str, str]) -> str | None:
    parts = (hook.fields.get("matcher") or "").split("|")
    return "|".join(dict.fromkeys(names.get(part, part) for part in parts)) or None


def with_references(value: Any, spelling: str) -> Any:
    """Spell each `${NAME}` in a server's fields as `spelling` does, such as `{env:%s}`.

    A default, as in `${NAME:-x}`, stays only in the shell's own spelling.
    """

    def respelt(found: re.Match[str]) -> str:
        default = (found[2] or "") if spelling == "${%s}" else ""
        return spelling % (re.sub(r"\W", "_", found[1]) + default)

    return with_strings(value, lambda text: VARIABLE.sub(respelt, text))


def lost_defaults(server: Primitive) -> list[str]:
    """Name the defaults that are lost where a harness cannot spell `${NAME:-x}`."""
    names = (name for name, default in VARIABLE.findall(str(dict(server.fields))) if default)
    return [f"{name} loses its default, so set that variable" for name in dict.fromkeys(names)]
