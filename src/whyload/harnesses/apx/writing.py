"""How APX wants each primitive written. It has no scoped rules, commands or shell hooks."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload.harnesses.apx.project import SERVERS
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import forms as write
from whyload.spec.declared_forms import paths_for, skill_folders, usual_file
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    name, kind = primitive.name, primitive.kind
    if kind in TEXT_KINDS and not personal:
        yield write.shared_text(harness.instructions.names[0], primitive.standing_text)
    elif kind in (Kind.SKILL, Kind.PROMPT):
        body = primitive.body if kind is Kind.SKILL else primitive.body_with("(see the message)")
        yield from skill_folders(harness, replace(primitive, body=body), personal)
    elif kind is Kind.AGENT and not personal:
        header = {"description": primitive.description, **primitive.kept("skills")}
        losses = write.dropped(primitive, "skills")
        losses += [] if primitive.abilities is None else ["it loses its list of tools"]
        path = paths_for(harness, kind, name, personal)[0]
        yield write.page(path, header, primitive.body, *losses)
    elif kind is Kind.MCP:
        server = write.with_references(primitive.fields, "${%s}")
        server.pop("transport", None)
        file = usual_file(harness, SERVERS.files, personal)
        yield write.setting(file, (SERVERS.key, name), server)
