"""The system prompt: the harness's own, or the user's replacement, and the listings in it."""

import re

from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.settings import GeminiSettings
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.callables import Agents, Listed, Skills
from whyload.mechanisms.locations import Folders
from whyload.mechanisms.settings import Settings
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.runs.run import Run, StartFailure
from whyload.spec.harness import Cost

OVERRIDE = FACTS.observed(
    "settings",
    "GEMINI_SYSTEM_MD, from the environment or the nearest .env file, swaps in .gemini/system.md "
    "or the file that it names. Context files stay; the listings of skills and subagents appear "
    "only where it has ${AgentSkills} and ${SubAgents}.",
    "system-prompt-override",
    "system-prompt-placeholders",
)
OWN_COST = FACTS.observed(
    "own cost",
    "An empty project's first request holds about 9,750 tokens of prompt, tools and built-in "
    "skills and subagents with a Gemini 3 model, and 9,870 with Gemini 2.5. A headless run sends "
    "about 500 fewer, and loads the usual files alike.",
    *("cost-empty-interactive", "cost-empty-interactive-older", "interactive-loads"),
    "cost-empty",
    "cost-empty-older",
    "cost-empty-tools",
)

VARIABLE = "GEMINI_SYSTEM_MD"
COST = Cost(9_230, "gemini-3.1-pro-preview", OWN_COST, interactive=523)
# The tokens of a headless run, and what a terminal adds to them.
_OLDER_MODELS, _ONLY_TOOLS = (9_420, 455), (2_745, 262)
_AGENTS, _SKILLS = "${SubAgents}", "${AgentSkills}"


class SystemPrompt(Mechanism):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._listings: dict[str, Listed] = {_AGENTS: run.use(Agents), _SKILLS: run.use(Skills)}
        self._replacement = self._find_replacement()

    def declare_cost(self) -> None:
        run = self.run
        chosen = run.scenario.model or run.use(GeminiSettings).variable("GEMINI_MODEL")
        model = str(chosen or run.use(Settings).value("model", "name") or COST.model)
        is_older = bool(re.match(r"gemini-[12]\.", model))
        with_prompt = _OLDER_MODELS if is_older else (COST.tokens, COST.interactive)
        tokens, interactive = _ONLY_TOOLS if self._replacement else with_prompt
        run.own_cost(tokens, model, interactive=interactive)

    def send(self) -> None:
        if self._replacement:
            self._send_replacement(self._replacement)
            return
        for listing in self._listings.values():
            listing.send()

    def _send_replacement(self, path: str) -> None:
        run, item = self.run, Item(path, Kind.INSTRUCTION)
        if (text := run.read(item)) is None:
            why = f"{VARIABLE} asks for {run.show(path)}, which is missing"
            fix = f"create that file, or unset {VARIABLE}"
            raise StartFailure.because(why, fix, Cause(path), OVERRIDE)
        for placeholder, listing in self._listings.items():
            if placeholder not in text:
                reason = f"{run.show(path)} replaces the system prompt, and leaves out the listing"
                fix = f"add a line with {placeholder} to {run.show(path)}"
                listing.withhold(Problem(Code.LISTING_CUT, reason, fix, (Cause(path),), OVERRIDE))
        for part in re.split(r"(\$\{(?:SubAgents|AgentSkills)\})", text, maxsplit=100):
            if part in self._listings:
                self._listings[part].send()
            elif part.strip():
                run.send(item, part, Tier.ALWAYS, OVERRIDE)

    def _find_replacement(self) -> str | None:
        value = (self.run.use(GeminiSettings).variable(VARIABLE) or "").strip()
        if value.lower() in ("", "0", "false"):
            return None
        return self.run.use(Folders).locate(
            ".gemini/system.md" if value.lower() in ("1", "true") else value
        )
