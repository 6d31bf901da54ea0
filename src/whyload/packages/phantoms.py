"""Phantom dependencies: files and skills that a package needs and does not declare."""

import re
from collections.abc import Collection, Iterator, Mapping
from urllib.parse import unquote

from whyload import paths
from whyload.formats.outline import prose_lines
from whyload.formats.settings import strings
from whyload.model import Kind
from whyload.packages.contents import LINK, SUPPORT_FOLDER, Contents, Shipped

SKILL = "skill:"  # in front of a need that is a skill's name

_NAME = r"[a-z0-9][a-z0-9_-]*"
_CALL = r"(?:[Uu]se|[Ii]nvoke|[Ll]oad|[Rr]un|[Ff]ollow|[Aa]pply|[Cc]all|[Ss]ee|[Rr]equires?)"
_MARKED = rf"[`*]+/?(?:{_NAME}:)?({_NAME})[`*]+"
_SKILL_MENTION = re.compile(
    rf"\b{_CALL} (?:the )?(?:{_MARKED} skill\b|skill {_MARKED}|([a-z0-9]+(?:-[a-z0-9]+)+) skill\b)"
    rf"|(?:\.\./|skills/)({_NAME})/SKILL\.md"
)
_HOME_FILE = re.compile(
    r"(?<![\w/])(?:~|\$HOME|\$\{HOME\})/([\w.-]+(?:/[\w.-]+)*\.(?:md|sh|py|js|txt))\b"
)
_PLACEHOLDER = re.compile(r"(my|your|some|other|example|new)-|.*-name$")


def needs_of(contents: Contents, reachable: Collection[str]) -> dict[str, str]:
    """Each need, with the file that has it. `reachable` are the skills behind declared edges."""
    found: dict[str, str] = {}
    for shipped in contents.shipped:
        for need in _needs(contents, shipped):
            name = need.removeprefix(SKILL)
            is_met = need.startswith(SKILL) and (name in reachable or _PLACEHOLDER.match(name))
            if not is_met:
                found.setdefault(need, shipped.origin)
    return found


def _needs(contents: Contents, shipped: Shipped) -> Iterator[str]:
    primitive = shipped.primitive
    declared = (
        name.strip() for text in strings(primitive.fields.get("skills")) for name in text.split(",")
    )
    yield from (SKILL + name.rpartition(":")[2] for name in declared if name)
    text = primitive.fields.get("command", "") if primitive.kind is Kind.HOOK else primitive.body
    for _, line in prose_lines(text):
        if "skill" in line.lower():
            yield from (
                SKILL + "".join(filter(None, m.groups())) for m in _SKILL_MENTION.finditer(line)
            )
        yield from (
            f"~/{name}" for name in _HOME_FILE.findall(line) if not name.endswith("SKILL.md")
        )
        for link in map(
            unquote, LINK.findall(re.sub(r"`[^`]*`", "", line)) if "](" in line else ()
        ):
            if (
                re.search(r"\.\w{1,8}$", link)
                and not link.endswith("SKILL.md")
                and not _is_shipped(contents, shipped, link)
            ):
                yield link


def _is_shipped(contents: Contents, shipped: Shipped, link: str) -> bool:
    if SUPPORT_FOLDER in link:
        return True
    return paths.join(paths.parent(f"/{shipped.origin}"), link)[1:] in contents.sources


def explanation(need: str, found_at: Mapping[str, str]) -> str:
    """`found_at` says in words where a need is met by luck, if it is."""
    what = f"the skill {need.removeprefix(SKILL)}" if need.startswith(SKILL) else need
    luck = (
        f"it works only because of {found_at[need]}"
        if need in found_at
        else "nothing here provides it"
    )
    return f"needs {what}, which is neither in it nor in a package that it declares; {luck}"
