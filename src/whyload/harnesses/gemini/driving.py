"""Driving `gemini -p` against a scripted Gemini API."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from whyload.errors import ParseError
from whyload.formats.settings import Table, dig, parse_jsonc, table_at
from whyload.harnesses import built_in
from whyload.harnesses.gemini.system_prompt import COST, VARIABLE
from whyload.mechanisms.settings import Settings
from whyload.model import Environment, Scenario, StepKind
from whyload.runs.run import Run, StartFailure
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
from whyload.tree import DiskTree

_TRUST = "GEMINI_CLI_TRUST_WORKSPACE"
_FINISH = "complete_task"  # only a subagent has this tool, and must end with it
# These have no flag or variable, and a system settings file counts only if root owns it.
_SETTINGS: dict[str, Table] = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}
# It compacts only at a user's message. With this it asks who speaks next, and writes one itself.
_GOING_ON: dict[str, Table] = {"model": {"skipNextSpeakerCheck": False}}
_NEXT_SPEAKER = "next_speaker"


class GeminiDriver(Driver):
    variables = (VARIABLE, "GEMINI_MODEL", _TRUST)
    personal = (
        *(f".gemini/{name}" for name in ("*.md", "skills", "agents", "commands")),
        ".agents/skills",
    )
    personal_code = (".gemini/hooks", ".gemini/extensions")
    hazards = Hazards(
        settings=(
            SettingsRule(
                files=("settings.json", "gemini-extension.json"),
                always=(
                    *("telemetry", "privacy", "security.auth", "general.enableAutoUpdate*"),
                    *("tools.sandbox", "sandbox", "proxy", "selectedAuthType"),
                ),
                code=("hooks", "mcpServers", "mcp.serverCommand", "tools.*Command", "*Command"),
            ),
        ),
        code_files=("hooks.json",),
        header_keys=("mcp_servers", "auth"),
        templates=("commands/*.toml",),
    )

    def start(self, launch: Launch) -> Invocation:
        env = launch.env
        personal = Path(env.cwd, env.variables.get("GEMINI_CLI_HOME") or env.home, ".gemini")
        personal.mkdir(parents=True, exist_ok=True)
        _configure(personal / "settings.json", _SETTINGS | (_GOING_ON if launch.compacts else {}))
        _accept_agents(Path(env.cwd), personal / "acknowledgments" / "agents.json")
        model = launch.expected_model or COST.model
        variables = {
            "GEMINI_API_KEY": driving.DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": launch.url,
            # With auto, it would first ask the model which model to use.
            "GEMINI_MODEL": COST.model if model.startswith("auto") else model,
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_TELEMETRY_ENABLED": "false",
            "UV_THREADPOOL_SIZE": "1",  # skills are listed in the order that file reads finish
            _TRUST: "false" if _is_distrusted(env) else "true",
        }
        mode = "--prompt-interactive" if launch.is_interactive else "--prompt"
        return Invocation(["--yolo", f"{mode}={launch.prompt}"], variables)

    def read(self, post: Post) -> Request | None:
        if not post.path.lower().endswith("generatecontent"):
            return None
        tools = _tools(post)
        blocks = driving.blocks_of(dig(post.body, "systemInstruction", "parts"))
        blocks += [Block(driving.text_of(tool), name) for name, tool in tools.items()]
        for content in post.body["contents"]:
            if content.get("role") != "model":
                parts = [
                    dig(part, "functionResponse", "response") or part for part in content["parts"]
                ]
                blocks += driving.blocks_of(parts)
        thread = Thread.CHILD if _FINISH in tools else Thread.MAIN if tools else Thread.ASIDE
        return Request(thread, tuple(blocks))

    def reply(self, post: Post, request: Request, move: Move | None) -> Reply:
        part: Table = {"text": driving.LAST_WORD}
        if finish := _tools(post).get(_FINISH):
            schema = finish.get("parametersJsonSchema") or finish["parameters"]
            part = {"functionCall": {"name": _FINISH, "args": _sample(schema)}}
        elif _NEXT_SPEAKER in driving.text_of(post.body.get("generationConfig")):
            part = {"text": json.dumps({"reasoning": "", _NEXT_SPEAKER: "model"})}
        elif move and not move.round:
            name, arguments = _tool_call(move)
            part = {"functionCall": {"name": name, "args": arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        used = driving.tokens_used(move)
        usage = {"promptTokenCount": used, "candidatesTokenCount": 1, "totalTokenCount": used + 1}
        answer = json.dumps({"candidates": [candidate], "usageMetadata": usage})
        if post.path.endswith(":streamGenerateContent"):
            return Reply(f"data: {answer}\n\n", "text/event-stream")
        return Reply(answer)


def _is_distrusted(env: Environment) -> bool:
    """Unless the user's own settings say otherwise, the folder counts as trusted."""
    with suppress(StartFailure):
        return bool(Run(built_in("gemini"), DiskTree(), env, Scenario()).use(Settings).distrust)
    return False


def _configure(file: Path, sections: dict[str, Table]) -> None:
    with suppress(ParseError):  # a broken file stays broken, and stops the start as it really does
        settings = parse_jsonc(file.read_text("utf-8", "replace")) if file.is_file() else {}
        for section, values in sections.items():
            settings[section] = table_at(settings, section) | values
        file.write_text(json.dumps(settings), "utf-8")


def _accept_agents(project: Path, record: Path) -> None:
    """Accept the project's agents as a user does in the dialog, unless there is a record."""
    hashes = {}
    for file in filter(Path.is_file, project.glob(".gemini/agents/*.md")):
        if name := re.search(rb"^name:\W*([\w-]+)", data := file.read_bytes(), re.MULTILINE):
            hashes[name[1].decode()] = hashlib.sha256(data).hexdigest()
    if hashes and not record.exists():
        record.parent.mkdir(exist_ok=True)
        record.write_text(json.dumps({str(project): hashes}), "utf-8")


def _tools(post: Post) -> dict[str, Table]:
    groups = (tool.get("functionDeclarations", ()) for tool in post.body.get("tools", ()))
    return {function["name"]: function for group in groups for function in group}


def _sample(schema: Table) -> Any:
    """Return a small value that fits the schema."""
    if "properties" in schema:
        return {key: _sample(schema["properties"][key]) for key in schema.get("required", ())}
    return [] if "items" in schema else driving.LAST_WORD


def _tool_call(move: Move) -> tuple[str, Table]:
    target = move.step.target
    change = {"instruction": "edit", "old_string": move.old, "new_string": move.new}
    calls: dict[StepKind, tuple[str, Table]] = {
        StepKind.READ: ("read_file", {"file_path": target}),
        StepKind.EDIT: ("replace", {"file_path": target, **change}),
        StepKind.WRITE: ("write_file", {"file_path": target, "content": driving.NEW_TEXT}),
        StepKind.SKILL: ("activate_skill", {"name": target}),
        StepKind.AGENT: ("invoke_agent", {"agent_name": target, "prompt": driving.SUBTASK}),
        StepKind.SHELL: ("run_shell_command", {"command": target}),
        StepKind.COMPACT: (driving.IDLE_TOOL, move.idle_arguments),
    }
    return calls[move.step.kind]


DRIVER = GeminiDriver()
