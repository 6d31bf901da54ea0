"""Links from one skill into another's folder, which hold only while both keep their places."""

from collections.abc import Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from whyload import paths
from whyload.model import Kind
from whyload.packages.pages import with_links
from whyload.packages.support import Shipped


def relinked(shipped: list[Shipped], offered: list[Shipped]) -> list[Shipped]:
    """`shipped` is what the consumer takes of `offered`, under the names that it gets."""
    names = dict.fromkeys(_skill_names(offered)) | _skill_names(shipped)
    return [_relinked(one, names) if one.primitive.kind is Kind.SKILL else one for one in shipped]


def _skill_names(shipped: list[Shipped]) -> dict[str, str | None]:
    skills = (one for one in shipped if one.primitive.kind is Kind.SKILL)
    return {_folder(one): one.primitive.name for one in skills}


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

    if (body := with_links(skill.body, to_sibling)) != skill.body:
        skill = skill.rewritten(body=body)
    return replace(one, primitive=replace(skill, losses=(*skill.losses, *losses)))
