"""Cascade, the agent of Windsurf (now Devin Desktop), as documented."""

from collections.abc import Iterable
from typing import ClassVar

from whyload import paths
from whyload.harnesses import _line_header as header
from whyload.harnesses._documented import UnmodelledFiles
from whyload.harnesses.windsurf.rules import (
    FACTS,
    ON,
    PAGE,
    PERSONAL_CAP,
    RULES,
    WindsurfRules,
    send_capped,
)
from whyload.mechanisms.chain import Chain, Instructions, Nested
from whyload.mechanisms.collection import Collection, Naming
from whyload.mechanisms.locations import (
    DOWN_FROM_ROOT,
    HOME,
    LAUNCH_FOLDER,
    PERSONAL,
    Home,
    at,
)
from whyload.model import Basis, Kind, Tier
from whyload.spec.harness import Harness

_FILES = FACTS.documented(
    "instructions",
    "AGENTS.md or agents.md is always on at the root, and applies to its own folder elsewhere. "
    "The older .windsurfrules and the personal global_rules.md are always on.",
    PAGE,
)
_SKILLS = FACTS.documented(
    "skills",
    "A skill is FOLDER/SKILL.md in .agents/skills, .windsurf/skills, .devin/skills or a personal "
    "folder. The model sees its name and description until it is called.",
    "docs.devin.ai/desktop/cascade/skills, as others quote it",
)


class WindsurfInstructions(Instructions):
    def send(self) -> None:
        for text in self.at_launch if self.is_wanted else ():
            whole = "".join(piece.text for piece in text.pieces)
            cap = PERSONAL_CAP if text.item.path.endswith("/global_rules.md") else len(whole)
            send_capped(self.run, text.item, whole, cap, Tier.ALWAYS, text.fact)

    def files_in(self, folders: Iterable[str]) -> list[str]:
        """The lower-case name is not declared, as every page about agents would seem meant."""
        found: list[str] = []
        for folder in folders:
            older = [".windsurfrules"] if paths.is_within(self.run.env.cwd, folder) else []
            for name in ("AGENTS.md", "agents.md", *older):
                found += (p for p in self.run.tree.spellings(folder, name) if paths.name(p) == name)
        return found


class WindsurfUnmodelled(UnmodelledFiles):
    files_fact = FACTS.documented(
        "hooks", "It also reads workflows, hooks and MCP servers.", "docs.devin.ai/desktop/cascade"
    )
    files: ClassVar = {
        Kind.PROMPT: (
            *at(DOWN_FROM_ROOT, ".windsurf/workflows/*.md", ".devin/workflows/*.md"),
            *at(PERSONAL, "global_workflows/*.md"),
        ),
        Kind.HOOK: (
            *at(LAUNCH_FOLDER, ".windsurf/hooks.json", ".devin/hooks.json"),
            *at(PERSONAL, "hooks.json"),
        ),
        Kind.MCP: (*at(PERSONAL, "mcp_config.json"), *at(HOME, ".config/devin/mcp_config.json")),
    }


HARNESS = Harness(
    id="windsurf",
    name="Windsurf",
    basis=Basis.DOCUMENTED,
    facts=FACTS,
    is_launched_in_folder=False,
    home=Home(folder=".codeium/windsurf"),
    instructions=Chain(
        fact=_FILES,
        names=("AGENTS.md", ".windsurfrules"),
        folders=DOWN_FROM_ROOT,
        personal=at(PERSONAL, "memories/global_rules.md"),
        nested=Nested(fact=_FILES, on=ON),
        cap=f"{PERSONAL_CAP:,} characters, for the personal file",
    ),
    rules=RULES,
    skills=Collection(
        roots=(
            *at(LAUNCH_FOLDER, ".agents/skills", ".windsurf/skills", ".devin/skills"),
            *at(HOME, ".agents/skills"),
            *at(PERSONAL, "skills"),
        ),
        files="*/SKILL.md",
        fact=_SKILLS,
        header=header.declared(_SKILLS, "name", "description"),
        naming=Naming.BY_FIELD,
        merges_copies=True,
    ),
    quirks=(WindsurfInstructions, WindsurfRules, WindsurfUnmodelled),
    borrows=("AGENTS.md", ".agents"),
    more_places=WindsurfUnmodelled.places(),
)
