"""The forms under .github/, which Copilot CLI and VS Code read alike."""

from collections.abc import Iterator

from whyload.model import TEXT_KINDS, Kind
from whyload.spec import forms as write
from whyload.spec.forms import Ability, Form, Primitive

_TOOLS = {
    Ability.READ: ["read"],
    Ability.SEARCH: ["search"],
    Ability.EDIT: ["edit"],
    Ability.SHELL: ["execute"],
    Ability.WEB: ["web"],
    Ability.DELEGATE: ["agent"],
}


def folder(personal: bool) -> str:
    return ".copilot" if personal else ".github"


def forms(primitive: Primitive, personal: bool) -> Iterator[Form]:
    """Offer forms for instructions, skills and subagents, in which the two harnesses agree."""
    name, kind, home = primitive.name, primitive.kind, folder(personal)
    if kind in TEXT_KINDS:
        scope = ",".join(primitive.globs) or "**"
        header = {"description": primitive.description, "applyTo": scope}
        header |= primitive.kept("excludeAgent")
        yield write.page(f"{home}/instructions/{name}.instructions.md", header, primitive.body)
    elif kind is Kind.SKILL:
        yield from (write.skill_folder(f"{top}/skills", primitive) for top in (".agents", home))
    elif kind is Kind.AGENT:
        tools = write.tool_names(primitive, _TOOLS, primitive.other_tools)
        about: dict[str, object] = {
            "name": name,
            "description": primitive.description,
            "tools": tools,
        }
        about["disable-model-invocation"] = primitive.is_manual or None
        losses = write.dropped(primitive, *primitive.other_tools)
        yield write.page(f"{home}/agents/{name}.agent.md", about, primitive.body, *losses)
