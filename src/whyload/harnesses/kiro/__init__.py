"""The agent of the Kiro editor, as documented."""

from typing import ClassVar

from whyload.dialects import Dialect
from whyload.harnesses import _line_header as header
from whyload.harnesses._documented import (
    Mentions,
    ModalRules,
    Mode,
    Modes,
    UnmodelledFiles,
)
from whyload.harnesses._editors import IN_CONTEXT
from whyload.mechanisms.chain import Chain, Nested
from whyload.mechanisms.collection import Clash, Collection, Definition, Naming, Scoping
from whyload.mechanisms.locations import LAUNCH_FOLDER, PERSONAL, Home, Location, at
from whyload.model import Basis, Candidate, Code, Kind, Problem, Scope, Tier
from whyload.regexes import regex
from whyload.spec.facts import Facts
from whyload.spec.harness import Harness

FACTS = Facts()
_PAGE = "kiro.dev/docs/steering, from a copy in another repository"
_FILES = FACTS.documented("instructions", "The workspace's AGENTS.md is always on.", _PAGE)
_NESTED = FACTS.documented(
    "nested files",
    "A subfolder's AGENTS.md is taken to load for work on the files beneath it.",
    "Kiro's changelogs of August 2026, as quoted in dyoshikawa/rulesync#2701",
    doubt="Kiro's changelog calls such a file scoped, and its docs call every AGENTS.md always on",
)
_STEERING = FACTS.documented(
    "rules",
    "Steering files lie directly in .kiro/steering or ~/.kiro/steering. `inclusion` is always (the "
    "default), fileMatch (by `fileMatchPattern`), auto (by description) or manual.",
    _PAGE,
    "kirodotdev/Kiro#10448",
)
_PERSONAL_MATCH = FACTS.documented(
    "rules",
    "A personal steering file can use fileMatch too.",
    _PAGE,
    "kirodotdev/Kiro#9176",
    doubt="users report that fileMatch never brings a file of ~/.kiro/steering",
)
_REFERENCES = FACTS.documented(
    "imports",
    "A #[[file:PATH]] reference is sent as it is written, and does not bring the file.",
    "kirodotdev/Kiro#11081",
    doubt="Kiro's docs say that a reference includes the file, and its staff that none does",
)
_SKILLS = FACTS.documented(
    "skills",
    "A skill is FOLDER/SKILL.md in .kiro/skills or ~/.kiro/skills. The model sees its name and "
    "description until it is called.",
    "kiro.dev/docs/skills",
)


def _in_both(*names: str) -> tuple[Location, ...]:
    return (*at(LAUNCH_FOLDER, *(f".kiro/{name}" for name in names)), *at(PERSONAL, *names))


class Steering(ModalRules):
    modes = Modes(
        key="inclusion",
        values={
            "always": Mode.ALWAYS,
            "fileMatch": Mode.SCOPED,
            "auto": Mode.LISTED,
            "manual": Mode.MANUAL,
        },
        unset=Mode.ALWAYS,
        unset_fact=_STEERING,
        mark="#",
    )

    def send_rule(self, rule: Definition, scope: Scope | None) -> None:
        if scope and rule.root.location.anchor is PERSONAL:
            self.run.send(rule.item, rule.body, Tier.SCOPED, _PERSONAL_MATCH, scope=scope)
        else:
            super().send_rule(rule, scope)


class KiroNearMisses(Mentions, UnmodelledFiles):
    mention, mention_fact = regex(r"#\[\[file:([^\]:\n\0]{1,500})"), _REFERENCES
    files_fact = FACTS.documented(
        "hooks", "It also reads hooks, custom agents and MCP servers.", "kiro.dev/docs"
    )
    files: ClassVar = {
        Kind.HOOK: _in_both("hooks/*.json", "hooks/*.kiro.hook"),
        Kind.AGENT: _in_both("agents/*.md", "agents/*.json"),
        Kind.MCP: _in_both("settings/mcp.json"),
    }

    def why_unread(self, candidate: Candidate) -> Problem | None:
        if "/.kiro/specs/" not in candidate.path:
            return super().why_unread(candidate)
        reason = "Kiro uses a spec while it works on that spec, which is not modelled"
        return Problem(Code.UNPREDICTABLE, reason, "check the context in Kiro")


HARNESS = Harness(
    id="kiro",
    name="Kiro",
    basis=Basis.DOCUMENTED,
    facts=FACTS,
    is_launched_in_folder=False,
    home=Home(folder=".kiro"),
    instructions=Chain(
        fact=_FILES,
        names=("AGENTS.md",),
        folders=LAUNCH_FOLDER,
        nested=Nested(fact=_NESTED, on=IN_CONTEXT),
    ),
    rules=Collection(
        roots=_in_both("steering"),
        files="*.md",
        fact=_STEERING,
        header=header.declared(_STEERING),
        clash=Clash.BOTH_COUNT,
        scoping=Scoping(
            fact=_STEERING, key="fileMatchPattern", dialect=Dialect.NAME_OR_PATH, on=IN_CONTEXT
        ),
    ),
    skills=Collection(
        roots=_in_both("skills"),
        files="*/SKILL.md",
        fact=_SKILLS,
        header=header.declared(_SKILLS, "name", "description"),
        naming=Naming.BY_FIELD,
        merges_copies=True,
    ),
    quirks=(Steering, KiroNearMisses),
    borrows=("AGENTS.md",),
    more_places=KiroNearMisses.places(),
)
