"""How Claude Code wants each primitive written."""

from collections.abc import Iterator
from itertools import chain

from whyload.harnesses.claude.folders import STATE_FILE
from whyload.harnesses.claude.hook_rules import HOOKS
from whyload.harnesses.claude.plugin_layout import STORE
from whyload.harnesses.claude.scopes import PATHS
from whyload.harnesses.claude.servers import SERVERS
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import Ability, Block, Form, Primitive
from whyload.spec.harness import Harness

_TOOLS = {
    Ability.READ: ["Read"],
    Ability.SEARCH: ["Grep", "Glob"],
    Ability.EDIT: ["Edit", "Write"],
    Ability.SHELL: ["Bash"],
    Ability.WEB: ["WebFetch", "WebSearch"],
    Ability.DELEGATE: ["Agent"],
}
_MODELS = ("inherit", "haiku", "sonnet", "opus")
_OWN_TOOLS = {*chain(*_TOOLS.values()), "Task", "MultiEdit", "NotebookEdit", "NotebookRead", "LS"}
_AGENT_KEYS = (
    *("color", "disallowedTools", "maxTurns", "memory", "skills", "permissionMode", "hooks"),
    *("mcpServers", "effort", "background", "isolation", "initialPrompt", "omitClaudeMd"),
)
KNOWS = (write.SHELL_LINE, write.SHELL_BLOCK, write.NUMBERED, *write.HOOK_OPTIONS)
RUNS = running.Runs(
    # Without `allowed-tools` too, since read-only commands and the user's own rules need no yes.
    shell=dict.fromkeys((Kind.SKILL, Kind.PROMPT), running.marked_by(running.LINES_AND_BLOCKS)),
    manifests=STORE.manifests,
)


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    name, kind = primitive.name, primitive.kind

    def path_as(kind: Kind) -> str:
        return declared_forms.paths_for(harness, kind, name, personal)[0]

    if kind in TEXT_KINDS:
        yield _rule(primitive, path_as(Kind.RULE))
        yield from () if personal else _instruction_files(primitive, harness.instructions.names[0])
    elif kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
    elif kind is Kind.AGENT:
        yield _agent(primitive, path_as(kind))
    elif kind is Kind.PROMPT:
        yield _command(primitive, path_as(kind))
    elif kind is Kind.HOOK:
        root = "$HOME" if personal else f"${{{HOOKS.folder_variables[0]}:-.}}"
        options = primitive.kept(*write.HOOK_OPTIONS)
        group = write.hook_group(primitive, root, primitive.fields.get("matcher"), **options)
        file = declared_forms.settings_file(harness, personal)
        yield write.list_item(file, ("hooks", primitive.fields["event"]), group)
    elif kind is Kind.MCP:
        server = write.with_references(primitive.fields, "${%s}")
        server = {"type": server.pop("transport", "stdio"), **server}
        file = STATE_FILE if personal else SERVERS.files[0].path
        yield write.setting(file, (SERVERS.key, name), server)


def _rule(rule: Primitive, path: str) -> Form:
    # Claude Code drops a trailing /**, which would leave `src` to match at any depth.
    patterns = [f"{glob}/*" if glob.endswith("/**") else glob for glob in rule.globs]
    header = {"description": rule.description, PATHS.key: patterns} if patterns else {}
    return write.page(path, header, rule.body)


def _instruction_files(rule: Primitive, name: str) -> Iterator[Form]:
    """A CLAUDE.md turns AGENTS.md off, so the two can hold the same text and it arrives once."""
    if not rule.globs:
        yield Form(blocks=(Block(name, rule.body),), intrusion=write.SECOND_CHOICE)
    elif rule.folder:
        block = Block(f"{rule.folder}/{name}", rule.body)
        yield Form(blocks=(block,), intrusion=write.LAST_RESORT)


def _model(primitive: Primitive) -> dict[str, str]:
    model = str(primitive.fields.get("model"))
    return {"model": model} if model in _MODELS or model.startswith("claude-") else {}


def _agent(agent: Primitive, path: str) -> Form:
    own = [tool for tool in agent.other_tools if tool[0].isupper() or tool.startswith("mcp__")]
    tools = write.tool_names(agent, _TOOLS, {*own, *_OWN_TOOLS})
    kept = _model(agent) | agent.kept(*_AGENT_KEYS)
    header = {"name": agent.name, "description": agent.description, "tools": tools, **kept}
    return write.page(path, header, agent.body, *write.dropped(agent, *kept, *own))


def _command(prompt: Primitive, path: str) -> Form:
    kept = _model(prompt) | prompt.kept("allowed-tools", "argument-hint")
    header = {
        "description": prompt.description,
        "argument-hint": " ".join(f"<{name}>" for name in prompt.inputs),
        "disable-model-invocation": prompt.is_manual or None,
        **kept,
    }
    body = prompt.body_with("$ARGUMENTS")
    return write.page(path, header, body, *write.dropped(prompt, *kept))
