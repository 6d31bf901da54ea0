"""Rewrite a skill's paths into its siblings, which may be installed under other names."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from msgspec.structs import replace

from whyload import paths
from whyload.model import Kind
from whyload.packages.pages import with_links
from whyload.packages.support import Shipped
from whyload.regexes import regex

# Outside a link too: in a command, or in a sentence.
_INTO_SIBLING = regex(
    r"(?<![\w./-])(?<!\]\()(?:\$\{CLAUDE_SKILL_DIR\}/)?\.\./(?P<name>[\w.-]+)(?=/)"
)


def relinked(shipped: list[Shipped], offered: list[Shipped]) -> list[Shipped]:
    """`shipped` is what the consumer takes of `offered`, under the names that it gets."""
    names = dict.fromkeys(_skill_names(offered)) | _skill_names(shipped)
    return [_relinked(one, names) if one.primitive.kind is Kind.SKILL else one for one in shipped]


def _skill_names(shipped: list[Shipped]) -> dict[str, str | None]:
    skills = (one for one in shipped if one.primitive.kind is Kind.SKILL)
    return {_folder(one): one.primitive.name for one in skills}


def folders_of(shipped: Sequence[Shipped]) -> set[str]:
    return {_folder(one) for one in shipped if one.primitive.kind is Kind.SKILL}


def _folder(skill: Shipped) -> str:
    return paths.parent(f"/{skill.origin}")


def _relinked(one: Shipped, names: Mapping[str, str | None]) -> Shipped:
    skill, losses = one.primitive, list[str]()

    def to_sibling(link: str) -> str:
        up, written, *rest = [*link.split("/", 2), ""]
        sibling = paths.child(paths.parent(_folder(one)), unquote(written))
        if up != ".." or sibling not in names:
            return link
        if (name := names[sibling]) is None:
            losses.append(f"its link to {link} leads nowhere, as that skill is not installed")
            return link
        return "/".join([up, name, *rest[:-1]])

    def renamed(mention: re.Match[str]) -> str:
        name = names.get(paths.child(paths.parent(_folder(one)), mention["name"]))
        return mention[0].removesuffix(mention["name"]) + (name or mention["name"])

    body = _INTO_SIBLING.sub(renamed, skill.body) if "../" in skill.body else skill.body
    if (body := with_links(body, to_sibling)) != skill.body:
        skill = skill.rewritten(body=body)
    return replace(one, primitive=replace(skill, losses=(*skill.losses, *losses)))
