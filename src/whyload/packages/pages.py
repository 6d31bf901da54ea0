"""Read a Markdown source as a primitive, taking it as its author meant it."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from whyload.errors import ParseError, WhyloadError
from whyload.formats import frontmatter
from whyload.formats.outline import prose_lines
from whyload.formats.settings import strings
from whyload.globs import check_limits, from_root, split_commas
from whyload.model import Kind
from whyload.regexes import regex
from whyload.spec.forms import Ability, Primitive
from whyload.wording import clip, nearest

LONGEST_DESCRIPTION = 1024  # agentskills.io/specification
LINK = regex(r"(?<=\]\()(?![/~#]|\w+:)([^)\s#<>]{1,400})")  # a relative one's path
USER_ONLY = "disable-model-invocation"
_SCOPE_KEYS = ("applyTo", "paths", "globs", "fileMatchPattern")

# The names that package authors use, which are Claude Code's and Copilot's.
_TOOLS = {
    Ability.READ: "read view ls readfile read_file notebookread codebase",
    Ability.SEARCH: "search grep glob codebase usages filesearch textsearch searchresults",
    Ability.EDIT: "edit write multiedit create editfiles createfile notebookedit new",
    Ability.SHELL: "bash shell execute powershell runcommands runinterminal terminalcommand",
    Ability.WEB: "web fetch webfetch websearch",
    Ability.DELEGATE: "agent task custom-agent runsubagent",
}
_BLANK_START = regex(r"\s*\n(?=---)")


def portable_name(name: str) -> str:
    """Make a name that is safe as a file name, and that every harness takes."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^a-z0-9_]+", "-", letters.lower()).strip("-_")[:64]
    return plain or "u" + name.encode(errors="replace").hex()[:24]


def parted(text: str) -> tuple[dict[str, Any], str, bool]:
    """Fields and body, and whether the strictest harness would have read the same."""
    lines = text.removeprefix(frontmatter.BOM).replace("\r\n", "\n").replace("\r", "\n")
    blank = _BLANK_START.match(lines)
    page = frontmatter.split(lines[blank.end() :] if blank else lines)
    try:
        return page.parse().fields, page.body, bool(re.match(r"---[ \t]*\r?\n", text))
    except ParseError:
        mended = frontmatter.parse_header(frontmatter.requoted(page.header or ""))
        return mended.fields, page.body, False


def read_page(kind: Kind, name: str, text: str, *, is_command: bool = False) -> Primitive:
    header, body, _ = parted(text)
    fields = {key: value for key, value in header.items() if value is not None and key != "name"}
    description = " ".join(str(fields.pop("description", "")).split())
    hiding = str(fields.pop(USER_ONLY, "")).lower()
    is_hidden = hiding in ("true", "yes")
    if isinstance(hint := fields.get("argument-hint"), list):  # `[file]` was meant as text
        fields["argument-hint"] = f"[{', '.join(map(str, hint))}]"
    extra: dict[str, Any] = {}
    if kind is Kind.RULE:
        extra["globs"] = _globs(fields.pop("applyTo", None) or fields.pop("paths", None))
        kind = Kind.RULE if extra["globs"] else Kind.INSTRUCTION
        extra["losses"] = () if extra["globs"] else _lost_scopes(fields)
    else:
        description = description or _first_line(body) or name
    if kind is Kind.AGENT:
        extra["is_manual"] = is_hidden
        extra["tools"] = _tools(fields.pop("tools", None))
    elif kind is Kind.PROMPT:
        fields.pop("input", None)  # the body's ${input:…} marks say the same
        extra["is_manual"] = is_hidden or not (is_command or hiding == "false")
    elif kind is Kind.SKILL:
        extra["is_manual"] = is_hidden
        description = _fitted(description, fields)
    return Primitive(
        kind=kind, name=name, body=body, description=description, fields=fields, **extra
    )


def _fitted(description: str, fields: dict[str, Any]) -> str:
    """Cut a description to what the specification allows. The rest goes into `fields`."""
    if len(description) <= LONGEST_DESCRIPTION:
        return description
    head = description[:LONGEST_DESCRIPTION]
    head = head.rpartition(" ")[0] or head
    fields["when_to_use"] = f"{description[len(head) :]} {fields.get('when_to_use', '')}".strip()
    return head


def with_links(body: str, relinked: Callable[[str], str]) -> str:
    """`body` with the path of each relative link outside fenced code passed through `relinked`."""
    if "](" not in body:
        return body
    lines = body.split("\n")
    for number, line in prose_lines(body):
        lines[number - 1] = LINK.sub(lambda link: relinked(link[0]), line)
    return "\n".join(lines)


def is_pristine(skill: Primitive, text: str) -> bool:
    """Say whether a SKILL.md can be installed byte for byte."""
    fields, _, is_strict = parted(text)
    description = fields.get("description")
    is_described = (
        isinstance(description, str) and 0 < len(description.strip()) <= LONGEST_DESCRIPTION
    )
    is_typed = not isinstance(fields.get("argument-hint"), list)
    return is_strict and is_described and is_typed and fields.get("name") == skill.name


def lost_name(text: str) -> tuple[str, ...]:
    """Give the loss for a SKILL.md whose name has letters that `portable_name` drops."""
    name = str(parted(text)[0].get("name") or "")
    return () if name.isascii() else (f"it was called {name}, and some agents take only a to z",)


def _globs(value: object) -> tuple[str, ...]:
    if value is not None and not strings(value) and value != []:
        raise WhyloadError("applyTo is neither text nor a list of text", "quote its patterns")
    globs = from_root(strings(value))
    for glob in globs:
        check_limits(glob)
        if re.search(r"[\0-\x1f]|(^|/)\.\.(/|$)|(^|/)!", glob):
            hint = "a pattern names files inside the project, with no .. and no !"
            raise WhyloadError(f"{glob!r} means something different to each agent", hint)
    return globs


def _lost_scopes(fields: dict[str, Any]) -> tuple[str, ...]:
    """Keys that were plainly meant to limit a rule, and do not in a package."""
    meant = [key for key in fields if nearest(str(key), _SCOPE_KEYS, cutoff=0.8) and fields[key]]
    return tuple(
        f"{key} is no scope in a package, so it is always on; write applyTo" for key in meant
    )


def _tools(value: object) -> dict[str, frozenset[Ability]] | None:
    names = [name.strip() for text in strings(value) for name in split_commas(text, "()")]
    if not isinstance(value, str | list) or "*" in names:
        return None
    return {name: _abilities_of(name) for name in names if name}


def _abilities_of(tool: str) -> frozenset[Ability]:
    """`edit/editFiles` is Copilot's own, and `github/search` is some server's."""
    group, *_ = parts = tool.lower().split("/")
    if not any(group in words.split() for words in _TOOLS.values()):
        return frozenset()
    return frozenset(ability for ability, words in _TOOLS.items() if parts[-1] in words.split())


def _first_line(body: str) -> str:
    lines = (line.strip("# \t") for _, line in prose_lines(body))
    return clip(next(filter(None, lines), ""), 200)
