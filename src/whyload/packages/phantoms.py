"""Phantom dependencies: files and skills that a package needs and does not declare."""

import re
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import unquote

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.formats.outline import prose_lines
from whyload.formats.settings import strings
from whyload.model import Kind
from whyload.packages.contents import Contents
from whyload.packages.lock import Lock
from whyload.packages.pages import LINK
from whyload.packages.shipping import SUPPORT_FOLDER
from whyload.packages.support import Shipped
from whyload.regexes import regex

SKILL = "skill:"  # in front of a need that is a skill's name

_NAME = r"[a-z0-9][a-z0-9_-]*"
_CALL = r"(?:[Uu]se|[Ii]nvoke|[Ll]oad|[Rr]un|[Ff]ollow|[Aa]pply|[Cc]all|[Ss]ee|[Rr]equires?)"
_MARKED = rf"[`*]+/?(?:{_NAME}:)?({_NAME})[`*]+"
_SKILL_MENTION = regex(
    rf"\b{_CALL} (?:the )?(?:{_MARKED} skill\b|skill {_MARKED}|([a-z0-9]+(?:-[a-z0-9]+)+) skill\b)"
    rf"|(?:\.\./|skills/)({_NAME})/SKILL\.md"
)
_HOME_FILE = regex(
    r"(?<![\w/])(?:~|\$HOME|\$\{HOME\})/([\w.-]+(?:/[\w.-]+)*\.(?:md|sh|py|js|txt))\b"
)
_PLACEHOLDER = regex(r"(my|your|some|other|example|new)-|.*-name$")


def needs_of(
    contents: Contents, shipped: Sequence[Shipped], reachable: Collection[str]
) -> set[str]:
    """`reachable` are the skills of the package, and those behind its declared edges."""
    skills = {
        one.primitive.name: one.primitive for one in shipped if one.primitive.kind is Kind.SKILL
    }

    def is_met(need: str) -> bool:
        if need.startswith(SKILL):
            name = need.removeprefix(SKILL)
            return name in reachable or name in skills or bool(_PLACEHOLDER.match(name))
        sibling, _, file = need.removeprefix("../").partition("/")  # which may have been renamed
        return need.startswith("../") and sibling in skills and file in skills[sibling].files

    return {need for one in shipped for need in _needs(contents, one) if not is_met(need)}


def _needs(contents: Contents, shipped: Shipped) -> Iterator[str]:
    primitive = shipped.primitive
    yield from shipped.missing
    for name in ",".join(strings(primitive.fields.get("skills"))).split(","):
        if name.strip():
            yield SKILL + name.strip().rpartition(":")[2]
    text = primitive.fields.get("command", "") if primitive.kind is Kind.HOOK else primitive.body
    has_sign = "/" in text or "](" in text or "skill" in text.lower()
    for _, line in prose_lines(text) if has_sign else ():
        yield from _skills_in(line)
        home_files = _HOME_FILE.findall(line) if "/" in line else ()
        yield from (f"~/{name}" for name in home_files if _is_plain_file(name))
        yield from (link for link in _links_in(line) if not _is_shipped(contents, shipped, link))


def _skills_in(line: str) -> Iterator[str]:
    if "skill" in line.lower():
        for mention in _SKILL_MENTION.finditer(line):
            yield SKILL + "".join(filter(None, mention.groups()))


def _links_in(line: str) -> Iterator[str]:
    if "](" in line:
        prose = re.sub(r"`[^`]*`", "", line)
        links = (unquote(link).removeprefix("${CLAUDE_SKILL_DIR}/") for link in LINK.findall(prose))
        yield from (link for link in links if _is_plain_file(link) and "{" not in link)


def _is_plain_file(name: str) -> bool:
    """A SKILL.md counts as the need of a skill instead."""
    return bool(re.search(r"\.\w{1,8}$", name)) and not name.endswith("SKILL.md")


def _is_shipped(contents: Contents, shipped: Shipped, link: str) -> bool:
    if SUPPORT_FOLDER in link:
        return True
    return paths.join(paths.parent(f"/{shipped.origin}"), link)[1:] in contents.sources


def explanation(need: str, workspace: Workspace, lock: Lock) -> str:
    what = f"the skill {need.removeprefix(SKILL)}" if need.startswith(SKILL) else need
    lucky = _provider(need, workspace, lock)
    luck = f"it works only because of {lucky}" if lucky else "nothing here provides it"
    return f"needs {what}, which is neither in it nor in a package that it declares; {luck}"


def _provider(need: str, workspace: Workspace, lock: Lock) -> str | None:
    env, name = workspace.env, need.removeprefix(SKILL)
    if need.startswith(SKILL):
        places = (p for h in workspace.outlines for p in h.places if p.kind is Kind.SKILL)
        options = [
            (base, place.path_for(name)) for place in places for base in (env.root, env.home)
        ]
        options.sort(key=lambda option: option[0] != env.root)
    else:
        options = [(env.home, name[2:])] if name.startswith("~/") else [(env.root, name)]
    for base, inner in options:
        if workspace.tree.is_file(path := paths.join(base, inner)):
            if base == env.home:
                return f"{env.display(path)} in your home folder, which a colleague lacks"
            owners = (owner for owner, files in lock.files.items() if inner in files)
            return next(owners, f"this project's {env.display(path)}")
    return None
