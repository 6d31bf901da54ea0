"""Cursor's agent chat, as documented."""

from whyload.harnesses.cursor import agents, skills
from whyload.harnesses.cursor.facts import FACTS
from whyload.harnesses.cursor.session import CursorSession
from whyload.model import Basis, Kind
from whyload.session import Harness, Place

HARNESS = Harness(
    id="cursor",
    name="Cursor",
    basis=Basis.DOCUMENTED,
    facts=FACTS,
    start=CursorSession,
    places=(
        *(Place(Kind.INSTRUCTION, name) for name in ("AGENTS.md", "CLAUDE.md", ".cursorrules")),
        Place(Kind.RULE, ".cursor/rules/**/*.mdc"),
        *(Place(Kind.SKILL, f"{root}/**/SKILL.md") for root in skills.ROOTS),
        *(Place(Kind.AGENT, f"{root}/*.md") for root in agents.ROOTS),
        Place(Kind.PROMPT, ".cursor/commands/*.md"),
        Place(Kind.HOOK, ".cursor/hooks.json"),
        Place(Kind.MCP, ".cursor/mcp.json"),
    ),
    signs=(".cursor", ".cursorrules"),
    home_folder=".cursor",
    scope_key="globs",
)
