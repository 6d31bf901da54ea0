"""Gemini CLI, as observed."""

from whyload.harnesses.gemini import skills
from whyload.harnesses.gemini.context import DEFAULT_NAME
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.session import GeminiSession
from whyload.harnesses.gemini.settings import PROJECT_FILE
from whyload.model import Basis, Kind
from whyload.session import Harness, Place, PromptHook

HARNESS = Harness(
    id="gemini",
    name="Gemini CLI",
    basis=Basis.OBSERVED,
    facts=FACTS,
    start=GeminiSession,
    places=(
        Place(Kind.INSTRUCTION, DEFAULT_NAME),
        *(Place(Kind.SKILL, f"{root}/*/SKILL.md") for root in reversed(skills.ROOTS)),
        Place(Kind.AGENT, ".gemini/agents/*.md"),
        Place(Kind.PROMPT, ".gemini/commands/**/*.toml"),
        *(Place(kind, PROJECT_FILE) for kind in (Kind.SETTINGS, Kind.HOOK, Kind.MCP)),
    ),
    # Not .gemini itself, where Gemini Code Assist keeps its review settings too.
    signs=(DEFAULT_NAME, PROJECT_FILE, ".gemini/skills", ".gemini/agents", ".gemini/commands"),
    home_folder=".gemini",
    home_variables=("GEMINI_CLI_HOME",),
    imports=lambda host, target: True,
    prompt_hook=PromptHook(event="BeforeAgent", cap=100_000),
    compaction=FACTS.observed(
        "compaction",
        "Launch files and listings return. Nested files, skill bodies and hook output are "
        "lost, and a later read or edit does not bring them back.",
    ),
    compaction_drops_scoped=True,
)
