"""How pi wants each primitive written."""

from collections.abc import Iterator

from whyload import paths
from whyload.formats.settings import with_strings
from whyload.harnesses.pi.context import APPENDED
from whyload.harnesses.pi.settings import SERVERS
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness

RUNS = running.Runs(shell={}, keys=(), manifests=())

# SYSTEM.md is not among them, since a block there would replace pi's own prompt.
_HOSTS = ("AGENTS.md", "CLAUDE.md", APPENDED)


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    if primitive.kind is Kind.PROMPT:
        path = declared_forms.paths_for(harness, Kind.PROMPT, primitive.name, personal)[0]
        header = {"description": primitive.description} | primitive.kept("argument-hint")
        losses = write.dropped(primitive, "argument-hint")
        yield write.page(path, header, primitive.body_with("$ARGUMENTS"), *losses)
    elif primitive.kind is Kind.MCP:
        yield from _server(declared_forms.usual_file(harness, SERVERS.files, personal), primitive)
    elif primitive.kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
    elif primitive.kind in TEXT_KINDS:
        if personal:
            files = (f".pi/agent/{name}" for name in _HOSTS)
            yield from (write.shared_text(file, primitive.standing_text) for file in files)
        else:
            offered = declared_forms.shared_texts(harness, primitive, personal)
            yield from (form for form in offered if paths.name(form.paths[0]) in _HOSTS)


def _server(file: str, server: Primitive) -> Iterator[Form]:
    no_defaults = with_strings(server.fields, lambda text: write.VARIABLE.sub(r"${\1}", text))
    fields = write.with_references(no_defaults, "${%s}")
    # pi would run a value that opens with ! as a command, to which nobody has consented.
    for key in fields.keys() & {"env", "headers"}:
        fields[key] = with_strings(
            fields[key], lambda text: "$" + text if text[:1] == "!" else text
        )
    if fields.pop("transport", None) != "sse":
        yield write.setting(file, (SERVERS.key, server.name), fields, *write.lost_defaults(server))
