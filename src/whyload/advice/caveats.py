"""What a move gives up."""

import re
from collections.abc import Collection, Sequence

from whyload.advice.homes import Home, Move
from whyload.advice.sections import Section
from whyload.spec.harness import Harness
from whyload.wording import plural, series

_OF_HOME = {
    Home.SKILL: "A skill may never fire, so a one-line pointer stays behind.",
    Home.PROMPT: "A prompt loads only when a person calls it by name.",
    Home.AGENT: "Only the subagent gets the text, and it does not see the conversation.",
}


def caveat(move: Move, skills: Collection[str], rules: int) -> str | None:
    """`rules` is the number of rules among text that goes to a document."""
    notes = [_OF_HOME[move.home]] if move.home in _OF_HOME else []
    if not move.keeps_rules:
        notes.append("A document may go unread, so put the rules that matter most above the link.")
    elif rules:
        notes.append(f"Its {plural(rules, 'rule')} will stay below the pointer too.")
    if move.home is Home.SKILL and (named := _skills_named(move.section, skills)):
        notes.append(f"It names the skill {series(named, 'or')}: it may belong there instead.")
    return " ".join(notes) or None


def unhelped(globs: Sequence[str], readers: Sequence[Harness]) -> list[str]:
    """List the harnesses that have no way to scope a rule to these globs."""
    without_rules = (harness for harness in readers if globs and harness.scope_key is None)
    return [h.id for h in without_rules if not (_is_folder(globs) and h.loads_on_touch)]


def _is_folder(globs: Sequence[str]) -> bool:
    return len(globs) == 1 and bool(re.fullmatch(r"[^*]+/\*\*", globs[0]))


def _skills_named(section: Section, skills: Collection[str]) -> list[str]:
    return sorted(set(re.findall(r"`[$/]?([\w-]+)`", section.text)).intersection(skills))
