"""How Gemini CLI wants each primitive written."""

import re
from collections.abc import Iterator
from typing import Any

from whyload.errors import ParseError
from whyload.formats import toml_edit
from whyload.formats.settings import parse_toml
from whyload.harnesses.gemini.hooks import START_SOURCES
from whyload.harnesses.gemini.prompts import parts_of
from whyload.harnesses.gemini.settings import PROJECT_FILE
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import Ability, Block, Form, Primitive, Setting
from whyload.spec.harness import Harness

KNOWS = (write.SHELL_LINE,)
# A context file under a name that no other harness reads, in any folder.
_PRIVATE_NAME = ".gemini/context.md"
_TOOLS = {
    Ability.READ: ["read_file", "list_directory"],
    Ability.SEARCH: ["glob", "grep_search"],
    Ability.EDIT: ["replace", "write_file"],
    Ability.SHELL: ["run_shell_command"],
    Ability.WEB: ["web_fetch", "google_web_search"],
}


def _shell_commands(command_file: str) -> list[str]:
    prompt = parse_toml(command_file).get("prompt", "")
    try:
        commands = [text for mark, text in parts_of(prompt) if mark == "!"]
    except ParseError:  # it refuses a prompt with an unclosed brace, but a later release may not
        return running.ANY_SHELL(prompt)
    return [command.replace("{{args}}", "$ARGUMENTS") for command in commands]


RUNS = running.Runs(shell={Kind.PROMPT: _shell_commands}, keys=(), manifests=())


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    name, kind = primitive.name, primitive.kind
    if kind in TEXT_KINDS:
        yield from _context(primitive, personal)
    elif kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
    elif kind is Kind.AGENT:
        slug = re.sub(r"[^a-z0-9_-]", "-", name.lower())
        tools = write.tool_names(primitive, _TOOLS)
        header = {"name": slug, "description": primitive.description, "tools": tools}
        path = f".gemini/agents/{name}.md"
        yield write.page(path, header, primitive.body, *write.dropped(primitive))
    elif kind is Kind.PROMPT:
        prompt = write.SHELL_LINE.sub(r"!{\1}", primitive.body_with("{{args}}"))
        command = {"description": primitive.description, "prompt": prompt}
        files = {f".gemini/commands/{name}.toml": toml_edit.dump(command).encode()}
        yield Form(files=files, losses=tuple(write.dropped(primitive, "argument-hint")))
    elif kind is Kind.HOOK:
        yield from declared_forms.settings_hook(harness, primitive, personal, _matchers(primitive))
    elif kind is Kind.MCP:
        server = write.with_references(primitive.fields, "${%s}")
        if server.pop("transport", None) == "http":
            server["httpUrl"] = server.pop("url")
        yield write.setting(PROJECT_FILE, ("mcpServers", name), server)


def page_of_toml(command: dict[str, Any]) -> tuple[dict[str, Any], str]:
    header = dict(command)
    body = str(header.pop("prompt", "")).replace("{{args}}", "$ARGUMENTS")
    body = re.sub(r"(?<!\S)!\{((?:[^{}`\n]|\{[^{}`\n]*\})+)\}", r"!`\1`", body)
    return header, re.sub(r"(?<!\S)@\{([^{}\s]+)\}", r"@\1", body)


def _context(primitive: Primitive, personal: bool) -> Iterator[Form]:
    if personal:
        yield write.shared_text(".gemini/GEMINI.md", primitive.standing_text)
        return
    places = [("", primitive.standing_text)]
    places += [(f"{primitive.folder}/", primitive.body)] if primitive.folder else []
    for folder, text in places:
        yield write.shared_text(f"{folder}GEMINI.md", text)
        yield Form(
            blocks=(Block(folder + _PRIVATE_NAME, text),),
            settings=(Setting(PROJECT_FILE, ("context", "fileName"), _PRIVATE_NAME, is_item=True),),
            intrusion=write.WORKAROUND,
            losses=(
                f"it needs {PROJECT_FILE}, which counts only for a launch at the project root",
            ),
        )


def _matchers(hook: Primitive) -> list[str | None] | None:
    """Split a SessionStart matcher, since each has to be one exact word."""
    if hook.fields["event"] != "SessionStart" or not hook.fields.get("matcher"):
        return None
    return [
        word for word in dict.fromkeys(hook.fields["matcher"].split("|")) if word in START_SOURCES
    ]
