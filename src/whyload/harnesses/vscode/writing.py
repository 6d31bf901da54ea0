"""How VS Code Copilot Chat wants each primitive written."""

from collections.abc import Iterator

from whyload.model import Kind
from whyload.session import forms as write
from whyload.session.forms import Ability, Form, Primitive

_TOOLS = {
    Ability.READ: ["read"],
    Ability.SEARCH: ["search"],
    Ability.EDIT: ["edit"],
    Ability.SHELL: ["execute"],
    Ability.WEB: ["web"],
    Ability.DELEGATE: ["agent"],
}
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
    *("SubagentStart", "SubagentStop", "PreCompact", "Stop"),
)


def forms(primitive: Primitive, personal: bool) -> Iterator[Form]:
    """Personal prompts and servers live in the editor's profile, which whyload does not write."""
    name, kind, home = primitive.name, primitive.kind, ".copilot" if personal else ".github"
    if kind in (Kind.INSTRUCTION, Kind.RULE):
        header = {
            "description": primitive.description,
            "applyTo": ",".join(primitive.globs) or "**",
        }
        header |= primitive.kept("excludeAgent")
        yield write.page(f"{home}/instructions/{name}.instructions.md", header, primitive.body)
    elif kind is Kind.SKILL:
        yield from (write.skill_folder(f"{top}/skills", primitive) for top in (".agents", home))
    elif kind is Kind.AGENT:
        tools = write.tool_names(primitive, _TOOLS, primitive.other_tools)
        about = {"name": name, "description": primitive.description, "tools": tools}
        path = f"{home}/agents/{name}.agent.md"
        yield write.page(
            path, about, primitive.body, *write.dropped(primitive, *primitive.other_tools)
        )
    elif kind is Kind.HOOK and primitive.fields["event"] in _EVENTS:
        yield _hook(primitive, f"{home}/hooks/whyload-editor.json", "$HOME" if personal else ".")
    elif kind is Kind.PROMPT and not personal:
        kept = primitive.kept("agent", "mode", "model", "argument-hint")
        body = primitive.body.replace("$ARGUMENTS", "${input:arguments}")
        header = {"description": primitive.description, **kept}
        path = f".github/prompts/{name}.prompt.md"
        yield write.page(path, header, body, *write.dropped(primitive, *kept))
    elif kind is Kind.MCP and not personal:
        server = write.with_references(primitive.fields, "${env:%s}")
        server = {"type": server.pop("transport", "stdio"), **server}
        yield write.setting(
            ".vscode/mcp.json", ("servers", name), server, *write.lost_defaults(primitive)
        )


def _hook(hook: Primitive, file: str, root: str) -> Form:
    (handler,) = write.hook_group(hook, root, None)["hooks"]
    losses = (
        ["it ignores matchers, so it runs for every tool"] if hook.fields.get("matcher") else []
    )
    return write.list_item(file, ("hooks", hook.fields["event"]), handler, *losses)
