"""How Crush wants each primitive written."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload.formats.settings import with_strings
from whyload.harnesses.crush.settings import FILE
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import Form, Primitive, Setting
from whyload.spec.harness import Harness

RUNS = running.Runs(shell={}, keys=(), manifests=())

_SHARED_SKILLS = (".agents/skills", ".claude/skills")


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    file = declared_forms.settings_file(harness, personal)
    if primitive.kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
        if not harness.folders_for(Kind.SKILL, personal=personal):
            yield from (_listed_skill(root, primitive) for root in _SHARED_SKILLS)
    elif primitive.kind in TEXT_KINDS:
        # .cursor/rules is left to Cursor, which takes a file there only in its own form.
        yield from declared_forms.shared_texts(harness, primitive, personal)
        yield from (
            [_personal_text(file, primitive)]
            if personal and not harness.instructions.personal
            else ()
        )
    elif primitive.kind is Kind.PROMPT:
        path = declared_forms.paths_for(harness, Kind.PROMPT, primitive.name, personal)[0]
        yield write.page(path, {}, primitive.body_with("$ARGUMENTS"), *write.dropped(primitive))
    elif primitive.kind is Kind.MCP:
        yield _server(file, primitive)


def _listed_skill(root: str, skill: Primitive) -> Form:
    listed = Setting(FILE, ("options", "skills_paths"), root, is_item=True)
    return replace(write.skill_folder(root, skill), settings=(listed,), intrusion=write.SHARED_FILE)


def _personal_text(file: str, primitive: Primitive) -> Form:
    path = ".config/crush/CRUSH.md"
    listed = Setting(file, ("options", "context_paths"), f"~/{path}", is_item=True)
    return replace(write.shared_text(path, primitive.standing_text), settings=(listed,))


def _server(file: str, server: Primitive) -> Form:
    no_defaults = with_strings(server.fields, lambda text: write.VARIABLE.sub(r"${\1}", text))
    fields = write.with_references(no_defaults, "${%s}")
    typed = {"type": fields.pop("transport", "stdio"), **fields}
    return write.setting(file, ("mcp", server.name), typed, *write.lost_defaults(server))
