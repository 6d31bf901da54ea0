"""Find the skills that load, and yet will not work as their author expects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from typing import Any

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.examples import skill
from whyload.errors import ParseError
from whyload.formats import frontmatter, yaml12
from whyload.model import Cause, Kind, Tier
from whyload.regexes import regex
from whyload.runs.naming import is_skill_file
from whyload.wording import series

# agentskills.io/specification
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_NAME = regex(r"[^\W_A-Z]+(-[^\W_A-Z]+)*")

_FEWEST_WORDS = 4
_OVERLAP = 0.75

_TIDY = ".claude/skills/tidy/SKILL.md"

SKILL_SPEC = Rule(
    id="skill-spec",
    severity=Severity.WARNING,
    summary="A skill breaks the agentskills.io specification.",
    details="A warning for a missing description and for a field over its limit (name 64, "
    "description 1,024, compatibility 500), since some agents drop such a skill. A note for a "
    "name that is missing, oddly formed or unlike its folder's.",
    failing={_TIDY: "Sort the tables.\n"},
    passing={_TIDY: skill(body="Sort the tables.")},
)
VAGUE = Rule(
    id="vague-description",
    severity=Severity.NOTE,
    summary="A description is too short to pick the skill by.",
    details=f"It has fewer than {_FEWEST_WORDS} words besides the skill's name. This is our "
    "estimate: the model decides.",
    failing={_TIDY: skill(description="Tidy helper.")},
    passing={_TIDY: skill()},
)
OVERLAPPING = Rule(
    id="overlapping-descriptions",
    severity=Severity.NOTE,
    summary="Two skills describe themselves in nearly the same words.",
    details="The model may pick either. This is our estimate.",
    failing={
        _TIDY: skill(),
        ".claude/skills/sort/SKILL.md": skill("sort"),
    },
    passing={".claude/skills/sort/SKILL.md": skill("sort", "Orders imports in a Go file.")},
)
RULES = (SKILL_SPEC, VAGUE, OVERLAPPING)


def find(audit: Audit) -> Iterator[Fault]:
    descriptions: dict[str, str] = {}
    for path, readers in audit.reachable(Kind.SKILL):
        if not audit.is_in_project(path) or not is_skill_file(path):
            continue
        header = _header(audit.text(path))
        if header is None:
            continue  # the harnesses' own verdicts on it are findings already
        yield from _specification(path, header)
        description = header.fields.get("description")
        if isinstance(description, str) and any(d.tier is Tier.ON_DEMAND for d in readers.values()):
            descriptions[path] = description
    yield from _descriptions(audit, descriptions)


def _header(text: str) -> yaml12.Document | None:
    with suppress(ParseError):
        return frontmatter.split(text.removeprefix(frontmatter.BOM)).parse()
    return None


def _specification(path: str, header: yaml12.Document) -> Iterator[Fault]:
    def fault(key: str, message: str, fix: str, severity: Severity | None = None) -> Fault:
        return Fault(
            rule=SKILL_SPEC,
            harness=None,
            path=path,
            line=header.lines.get(key),
            message=message,
            fix=fix,
            severity=severity,
            detail=key,
        )

    fields: dict[str, Any] = header.fields
    for key, most in _LONGEST.items():
        if (length := len(str(fields.get(key) or "").strip())) > most:
            message = (
                f"its {key} has {length:,} characters; some agents drop or cut it past {most:,}"
            )
            yield fault(key, message, f"shorten the {key}")
    if not fields.get("description"):
        message = "it has no description, so agents drop it or list its first lines instead"
        yield fault("description", message, "add a description that says when to use it")
    name, folder = fields.get("name"), paths.name(paths.parent(path))
    if name != folder:
        said = f"is named {name}" if name else "has no name"
        message = f"it {said}, in the folder {folder}; agents differ on which is its name"
        yield fault("name", message, f"set name to {folder}", Severity.NOTE)
    elif not _NAME.fullmatch(folder):
        message = "its name is not lower-case words joined by hyphens, which some agents require"
        yield fault("name", message, "rename the skill and its folder", Severity.NOTE)


def _alike(mine: int, others: dict[str, int]) -> Iterator[str]:
    """Name the skills that have most of their words in common with `mine`."""
    shared = map(int.bit_count, map(mine.__and__, others.values()))
    # This first cut runs no Python for a pair, and few pairs pass it.
    for other in compress(others, map((_OVERLAP * mine.bit_count()).__le__, shared)):
        if (mine & others[other]).bit_count() >= _OVERLAP * (mine | others[other]).bit_count():
            yield other


def _descriptions(audit: Audit, descriptions: dict[str, str]) -> Iterator[Fault]:
    bits: dict[str, int] = {}  # each word is a bit, since every pair of skills is compared
    earlier: dict[str, int] = {}  # each skill's words
    for path, description in descriptions.items():
        name = paths.name(paths.parent(path))
        words = set(re.findall(r"\w+", description.casefold()))
        if description.isascii() and len(words - set(name.casefold().split("-"))) < _FEWEST_WORDS:
            message = "its description says too little for the model to pick it by"
            fix = "say what it does and when to use it"
            yield Fault(rule=VAGUE, harness=None, path=path, message=message, fix=fix)
            continue
        mine = sum(bits.setdefault(word, 1 << len(bits)) for word in words)
        alike = _alike(mine, earlier)
        rivals = [other for other in alike if paths.name(paths.parent(other)) != name]
        earlier[path] = mine
        if rivals:
            named = series(map(audit.show, rivals), most=2)
            yield Fault(
                rule=OVERLAPPING,
                harness=None,
                path=path,
                message=f"its description is nearly that of {named}",
                fix="say in each what sets it apart",
                causes=tuple(map(Cause, rivals)),
            )
