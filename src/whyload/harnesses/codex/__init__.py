"""OpenAI's Codex CLI, as observed."""

from whyload.harnesses.codex import skill_policy
from whyload.harnesses.codex.facts import FACTS
from whyload.harnesses.codex.session import CodexSession
from whyload.model import Basis, Kind
from whyload.session import Harness, Place, PromptHook

HARNESS = Harness(
    id="codex",
    name="Codex CLI",
    basis=Basis.OBSERVED,
    facts=FACTS,
    start=CodexSession,
    places=(
        Place(Kind.INSTRUCTION, "AGENTS.md"),
        Place(Kind.INSTRUCTION, "AGENTS.override.md"),
        Place(Kind.SKILL, ".agents/skills/**/SKILL.md"),
        Place(Kind.SKILL, ".codex/skills/**/SKILL.md"),
        Place(Kind.AGENT, ".codex/agents/**/*.toml"),
        Place(Kind.HOOK, ".codex/hooks.json"),
        Place(Kind.SETTINGS, ".codex/config.toml"),
    ),
    signs=("AGENTS.md", "AGENTS.override.md", ".codex"),
    home_folder=".codex",
    home_variables=("CODEX_HOME",),
    loads_on_touch=False,
    prompt_hook=PromptHook(mention_mark="$", event="UserPromptSubmit", cap=10_000),
    hides_skill=skill_policy.hides_skill,
    compaction=FACTS.observed(
        "compaction",
        "Launch files and listings return, and the start hook runs again. Skill bodies are lost.",
    ),
)
