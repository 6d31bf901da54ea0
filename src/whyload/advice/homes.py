"""The homes that a section can have, and a proposal of one."""

from enum import StrEnum

from msgspec import Struct

from whyload.advice.sections import Section


class Home(StrEnum):
    STAY = "stay"
    RULE = "rule"  # a scoped rule or a nested file, whichever a harness can make of the globs
    SKILL = "skill"
    PROMPT = "prompt"
    AGENT = "agent"
    DELETE = "delete"  # it repeats another loaded file word for word


class Fit(Struct, frozen=True):
    """The home that a section's words point to, before the cost is weighed."""

    home: Home
    evidence: tuple[str, ...]
    globs: tuple[str, ...] = ()


class Proposal(Struct, frozen=True, kw_only=True):
    id: str
    section: Section
    home: Home
    name: str
    globs: tuple[str, ...]  # of a rule: plain globs from the project root
    description: str  # of a skill, prompt or agent
    evidence: tuple[str, ...]
    caveat: str | None
    tokens: int
    saved: int  # on each request, net of the listing entry and the pointer left behind
    harnesses: tuple[str, ...]  # those that get it always today


def stay(reason: str) -> Fit:
    return Fit(Home.STAY, (reason,))
