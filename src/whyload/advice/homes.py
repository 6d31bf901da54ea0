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
    DOCUMENT = "document"  # a plain file that no harness loads, with a link left in its place
    DELETE = "delete"  # it repeats another loaded file word for word


class Fit(Struct, frozen=True):
    """The home that a section's words point to, before the cost is weighed."""

    home: Home
    evidence: tuple[str, ...]
    globs: tuple[str, ...] = ()


class Move(Struct, frozen=True, kw_only=True):
    section: Section
    home: Home
    name: str
    globs: tuple[str, ...] = ()
    description: str = ""
    document: str | None = None  # the file that is the new home, or that a deleted text repeats
    further: tuple[Section, ...] = ()  # more of the same file that is deleted with `section`
    by_import: bool = False  # the document exists, and `section` is the line that imports it
    keeps_rules: bool = True  # the rules in a document's text also stay below the pointer


class Proposal(Struct, frozen=True, kw_only=True):
    id: str
    section: Section
    home: Home
    name: str
    globs: tuple[str, ...]  # of a rule: plain globs from the project root
    description: str  # of a skill, prompt or agent; of a document, when to read it
    evidence: tuple[str, ...]
    caveat: str | None
    tokens: int
    saved: int  # on each request, net of the listing entry and the pointer, where it saves most
    harnesses: tuple[str, ...]  # those that get it always today, or would but for a cap
    savings: dict[str, int] = {}  # for each of them
    document: str | None = None
    further: tuple[Section, ...] = ()
    by_import: bool = False


def stay(reason: str) -> Fit:
    return Fit(Home.STAY, (reason,))
