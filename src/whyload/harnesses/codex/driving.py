"""Driving `codex exec` against a scripted Responses API.

Most models reach the shell and apply_patch through one JavaScript tool, `exec`. There is no skill
tool, so a skill step prints the file that the listing points to.
"""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from whyload import paths
from whyload.formats.settings import Table
from whyload.harnesses.codex.toml import parse_config
from whyload.model import Environment, StepKind
from whyload.spec import driving
from whyload.spec.driving import (
    Block,
    Driver,
    Hazards,
    Invocation,
    Launch,
    Move,
    Post,
    Reply,
    Request,
    SettingsRule,
    Thread,
)

# The first recorded versions that have each flag.
_HOOK_TRUST_FLAG, _TRUST_FLAG = "0.142.4", "0.177.3"
_SAID_BY_THE_MODEL = ("function_call", "custom_tool_call", "reasoning")
_LAST_ITEM = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "output_text", "text": driving.LAST_WORD}],
}


class CodexDriver(Driver):
    personal = (".codex/*.md", ".codex/agents", ".codex/prompts", ".agents/skills")
    personal_code = (".codex/hooks", ".codex/plugins/cache")
    hazards = Hazards(
        settings=(
            SettingsRule(
                files=("*.toml",),  # a role's file can have any name, and is a layer of settings
                always=(
                    "model_provider*",
                    "*_base_url",
                    "otel",
                    "*_store",
                    "sqlite_home",
                    "log_dir",
                ),
                code=("hooks", "mcp_servers", "plugins", "notify", "shell_environment_policy"),
                parse=parse_config,
            ),
        ),
        code_files=("hooks.json",),
    )

    def start(self, launch: Launch) -> Invocation:
        provider = f'{{name="probe", base_url="{launch.url}/v1", env_key="PROBE_KEY"}}'
        settings = [
            'model_provider="probe"',
            f"model_providers.probe={provider}",
            "analytics.enabled=false",
            "check_for_update_on_startup=false",
        ]
        is_early = launch.predates(_HOOK_TRUST_FLAG)
        arguments = [] if launch.is_interactive else ["exec", "--skip-git-repo-check"]
        arguments.append("--dangerously-bypass-approvals-and-sandbox")
        if not launch.run_hooks:
            settings += ["features.hooks=false", *["features.codex_hooks=false"] * is_early]
        elif not is_early:
            arguments.append("--dangerously-bypass-hook-trust")
        if launch.is_interactive:
            settings.append(_trusting(launch.env.root))
        elif not _rates_projects(launch.env):
            if launch.predates(_TRUST_FLAG):
                settings.append(_trusting(launch.env.root, launch.env.cwd))
            else:
                arguments.append("--trust")
        if launch.chosen_model:
            arguments.append(f"--model={launch.chosen_model}")
        arguments += [word for setting in settings for word in ("-c", setting)]
        # On Windows it asks the system for the home folder, and not the environment.
        Path(home := _home(launch.env)).mkdir(parents=True, exist_ok=True)
        variables = {"PROBE_KEY": driving.DUMMY_KEY, "CODEX_HOME": home}
        return Invocation([*arguments, "--", launch.prompt], variables)

    def read(self, post: Post) -> Request | None:
        if post.path != "/v1/responses":
            return None
        blocks = [*driving.blocks_of(post.body.get("instructions")), *_tools(post.body)]
        for item in post.body["input"]:
            if item.get("role") != "assistant" and item.get("type") not in _SAID_BY_THE_MODEL:
                blocks += [
                    *_tools(item),
                    *driving.blocks_of(item.get("content", item.get("output"))),
                ]
        turn = json.loads(post.headers.get("x-codex-turn-metadata", "{}"))
        if turn.get("request_kind") == "compaction" or "thread_title" in turn.values():
            return Request(Thread.ASIDE, tuple(blocks))
        if "x-openai-subagent" not in post.headers:
            return Request(Thread.MAIN, tuple(blocks))
        step = re.fullmatch(r"/root/step(\d+)", turn.get("agent_name", ""))
        return Request(Thread.CHILD, tuple(blocks), int(step[1]) if step else None)

    def reply(self, post: Post, request: Request, move: Move | None) -> Reply:
        item = {"call_id": move.id, **_tool_call(request, move)} if move else _LAST_ITEM
        used = driving.tokens_used(move)
        usage = {"input_tokens": used, "output_tokens": 1, "total_tokens": used + 1}
        return driving.event_stream(
            [
                {"type": "response.created", "response": {"id": "response"}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": "response", "usage": usage}},
            ]
        )

    def awaits_child(self, post: Post, step: int) -> bool:
        results = [i.get("output") for i in post.body["input"] if i.get("call_id") == f"step{step}"]
        return driving.text_of(results).startswith(('{"task_name"', '{"agent_id"'))


def _home(env: Environment) -> str:
    return paths.join(env.cwd, env.variables.get("CODEX_HOME") or f"{env.home}/.codex")


def _trusting(*folders: str) -> str:
    entries = (f'{json.dumps(one)}={{trust_level="trusted"}}' for one in dict.fromkeys(folders))
    return f"projects={{{','.join(entries)}}}"


def _rates_projects(env: Environment) -> bool:
    """Say whether the user's own settings decide on trust.

    `--trust` fails on an untrusted project.
    """
    file = Path(_home(env), "config.toml")
    return file.is_file() and b"trust_level" in file.read_bytes()


def _tools(holder: Table, prefix: str = "") -> Iterator[Block]:
    for tool in holder.get("tools") or ():
        name = prefix + tool.get("name", tool.get("type", ""))
        if "tools" in tool:  # a namespace
            yield from _tools(tool, "" if name == "functions" else f"{name}.")
        else:
            yield Block(driving.text_of(tool), name)


def _tool_call(request: Request, move: Move) -> Table:
    kind, target = move.step.kind, move.step.target
    if kind is StepKind.AGENT:
        return _spawn(request, move)
    if kind is StepKind.COMPACT:
        return _function(driving.IDLE_TOOL, move.idle_arguments)
    has_code_mode = "exec" in request.tools
    if kind in (StepKind.EDIT, StepKind.WRITE):
        patch = move.patch(is_new=kind is StepKind.WRITE)
        if has_code_mode:
            return _custom("exec", f"await tools.apply_patch({json.dumps(patch)});")
        return _custom("apply_patch", patch)
    if kind is not StepKind.SHELL:
        target = _print(target if kind is StepKind.READ else _listed(target, request.text))
    command = {"cmd": target}
    if has_code_mode:
        return _custom("exec", f"text((await tools.exec_command({json.dumps(command)})).output);")
    return _function("exec_command", command)


def _spawn(request: Request, move: Move) -> Table:
    """Older models have an earlier form of the tool, which works even before a search lists it."""
    task = {"message": driving.SUBTASK, "agent_type": move.step.target}
    if "collaboration.spawn_agent" not in request.tools:
        return _function("spawn_agent", task) | {"namespace": "multi_agent_v1"}
    task |= {"task_name": move.id, "fork_turns": "none"}
    return _function("spawn_agent", task) | {"namespace": "collaboration"}


def _function(name: str, arguments: Table) -> Table:
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def _custom(name: str, text: str) -> Table:
    return {"type": "custom_tool_call", "name": name, "input": text}


def _print(path: str | None) -> str:
    if path is None:
        return "exit 0"
    if sys.platform == "win32":
        quoted = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", path)
        return f"Get-Content -Raw -LiteralPath '{quoted}'"
    return shlex.join(["cat", path])


def _listed(name: str, text: str) -> str | None:
    """Return the path on the first line that lists a skill, with its root's alias expanded."""
    line = re.search(rf"^- {re.escape(name)}: .*\(file: (.+)\)$", text, re.MULTILINE)
    if not line:
        return None
    roots = dict(re.findall(r"^- `(r\d+)` = `(.+)`$", text, re.MULTILINE))
    alias, _, rest = line[1].partition("/")
    return f"{roots.get(alias, alias)}/{rest}"


DRIVER = CodexDriver()
