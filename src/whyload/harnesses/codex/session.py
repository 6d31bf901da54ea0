"""One run of `codex exec`. All that it loads from files is settled at launch."""

from whyload.formats.settings import Table
from whyload.harnesses.codex import idle_settings, roles
from whyload.harnesses.codex.config import Config
from whyload.harnesses.codex.hook_runner import HookRunner
from whyload.harnesses.codex.listing import CodexSkills
from whyload.harnesses.codex.memories import Memories
from whyload.harnesses.codex.prompt_settings import BasePrompt, send_setting
from whyload.mechanisms.chain import Instructions
from whyload.mechanisms.collection import Definition
from whyload.mechanisms.near_misses import NearMisses
from whyload.mechanisms.servers import Servers
from whyload.mechanisms.session import Session
from whyload.model import Step, StepKind
from whyload.runs.run import Run

_SHELL = ("Bash",)
_PATCH = ("apply_patch", "Edit", "Write")
_SPAWN = ("collaborationspawn_agent",)  # its namespace and its name, run together


class CodexSession(Session):
    on_touch = ()

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._config, self._instructions = run.use(Config), run.use(Instructions)
        self._roles, self._skills = run.use(roles.Roles), run.use(CodexSkills)
        self._hooks = run.use(HookRunner)

    def launch(self) -> None:
        run = self.run
        self._open_thread(None)
        run.use(NearMisses).send()
        self.start_hooks("startup")
        self._hooks.fire("UserPromptSubmit", (None,), {"prompt": run.scenario.prompt})
        self._skills.send_mentioned(run.scenario.prompt)
        idle_settings.silence_idle_layers(self._config)

    def touch(self, step: Step) -> None:
        if step.kind is StepKind.READ:
            self._fire_around(_SHELL, {"command": f"cat {step.target}"})
            return
        verb = "Update" if step.kind is StepKind.EDIT else "Add"
        patch = f"*** Begin Patch\n*** {verb} File: {step.target}\n*** End Patch"
        self._fire_around(_PATCH, {"command": patch})

    def shell(self, command: str) -> None:
        self._fire_around(_SHELL, {"command": command})

    def start_hooks(self, source: str) -> None:
        self._hooks.fire("SessionStart", (source,), {"source": source})

    def use_skill(self, name: str) -> None:
        skill = self._skills.listed(name)
        self._fire_around(_SHELL, {"command": f"cat {skill.path}" if skill else ""})
        if skill:
            self._skills.send_body(skill)
        else:
            self.run.refuse_step(f"it lists no skill of yours named {name}")

    def delegate(self, name: str) -> None:
        role, built_in = self._roles.by_name.get(name), self._roles.declared.built_in
        exists = (bool(role) or name in built_in) and not self._roles.why_no_tool
        self._fire_around(_SPAWN, {"agent_type": name}, succeeds=exists)
        if not exists:
            self.run.refuse_step(f"it has no subagent named {name}")
            return
        with self.run.child(name):
            self._open_thread(role)
            self._hooks.fire("SubagentStart", (name,), {"agent_type": name})

    def _open_thread(self, role: Definition | None) -> None:
        """Send what opens the first request, of the main thread and of a child alike."""
        self._roles.send(role.page.text("model") if role else "")
        prompt = self.run.use(BasePrompt)
        prompt.send()
        if role and role.body:
            self._roles.send_body(role)
        elif prompt.is_wanted:
            send_setting(self._config, roles.BODY)
        self.run.use(Memories).send()
        self._skills.send(role)
        self.run.use(Servers).send()
        self._instructions.send()

    def _fire_around(self, tool: tuple[str, ...], arguments: Table, succeeds: bool = True) -> None:
        details = {"tool_name": tool[0], "tool_input": arguments}
        self._hooks.fire("PreToolUse", tool, details)
        if succeeds:
            self._hooks.fire("PostToolUse", tool, details | {"tool_response": ""})
        self._hooks.send_late_output()
