"""The user's first message, and the skill or command that it calls."""

import re

from msgspec import Struct

from whyload.harnesses.claude import bodies, bundled
from whyload.harnesses.claude.agents import Agent
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.skill_files import Skill
from whyload.harnesses.claude.skills import ClaudeSkills
from whyload.model import Cause, Code, Problem
from whyload.regexes import regex

TYPED = FACTS.observed(
    "commands",
    "Any white space ends a /name. Typing one runs the UserPromptExpansion hooks that match its "
    "real name, and a skill's `model` takes over.",
    "prompt-expansion-hook",
    "prompt-skill-model",
)
PATH_FIRST = FACTS.observed(
    "commands",
    "A prompt that starts with /a/b or /a.b, and names no command, attaches nothing. The output "
    "style and the listings of skills and subagents then come with the second request.",
    "prompt-starts-with-path",
    "prompt-starts-with-path-refused",
)
PREEMPTED = FACTS.observed(
    "commands",
    "The main agent's `initialPrompt` is put before the prompt, so a /name there is no call.",
    "prompt-after-initial-prompt",
)
FORKED = FACTS.observed(
    "commands",
    "Typing /code-review, or a skill or command with `context: fork`, makes the first request a "
    "subagent's. That gets the prompt hooks and the output style but no SessionStart output, hears "
    "of the agents only after a tool call, and cannot call the same skill again.",
    "prompt-fork",
    "prompt-fork-agent",
    "prompt-fork-explore",
    "prompt-fork-older-model",
    "prompt-fork-bundled",
)

_CALL = regex(r"/(\S+)(.*)", re.DOTALL)
_PATH = regex(r"/[\w:-]*[^\w\s:-]")


class Prompt(Struct, frozen=True):
    text: str  # a skill's body, filled in, or else the message as it is
    command: str | None = None  # the real name of what it calls
    arguments: str = ""
    skill: Skill | None = None  # None for a built-in command too

    @property
    def forks(self) -> bool:
        return self.skill.forks if self.skill else self.command in bundled.FORKING

    @property
    def starts_with_path(self) -> bool:
        return not self.command and bool(_PATH.match(self.text))


def read_prompt(config: Config, skills: ClaudeSkills, main: Agent) -> Prompt:
    message = config.run.scenario.prompt
    if main.item and (opening := main.page.text("initialPrompt")):
        _note_lost_call(config, skills, Cause(main.item.path, main.page.lines["initialPrompt"]))
        message = f"{opening}\n{message}"
    if not (call := _CALL.match(message)):
        return Prompt(message)
    name, arguments = call[1], call[2].strip()
    if not (skill := skills.for_user(name)):
        return Prompt(message, skills.built_in_called(name), arguments)
    text = bodies.filled_in(config, skill, arguments)
    return Prompt(message) if text is None else Prompt(text, skill.name, arguments, skill)


def omitted_instructions(prompt: Prompt, agent: Agent) -> Problem:
    reason = f"/{prompt.command} runs in the subagent {agent.name}, which gets no instruction files"
    skill = prompt.skill
    causes = (Cause(skill.item.path, skill.page.lines.get("agent")),) if skill else ()
    fix = "name another `agent` in that skill, or repeat there what it needs"
    return Problem(Code.DISABLED, reason, fix, causes, FORKED)


def _note_lost_call(config: Config, skills: ClaudeSkills, opening: Cause) -> None:
    call = _CALL.match(config.run.scenario.prompt)
    if call and (skill := skills.for_user(call[1])):
        reason = f"the main agent's `initialPrompt` goes before /{call[1]}, which then is no call"
        fix = "type it as a later message, or remove `initialPrompt`"
        problem = Problem(Code.REFUSED_STEP, reason, fix, (opening,), PREEMPTED)
        config.run.notice(skill.item.path, None, problem)
