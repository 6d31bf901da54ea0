"""APX, the runtime of the Agent Project Context layout, as its source describes it."""

from whyload.harnesses.apx.facts import FACTS
from whyload.harnesses.apx.session import ApxSession
from whyload.model import Basis, Kind
from whyload.session import Harness, Place

HARNESS = Harness(
    id="apx",
    name="APX",
    basis=Basis.DOCUMENTED,
    facts=FACTS,
    start=ApxSession,
    places=(
        Place(Kind.INSTRUCTION, "AGENTS.md"),
        Place(Kind.SKILL, ".apc/skills/*/SKILL.md"),
        Place(Kind.SKILL, ".apc/skills/*.md"),
        Place(Kind.AGENT, ".apc/agents/*.md"),
        Place(Kind.MCP, ".apc/mcps.json"),
    ),
    signs=(".apc",),
    loads_on_touch=False,
)
