"""The skill listing, and which descriptions fit its budget."""

import re

from msgspec.structs import replace

from whyload.formats import javascript
from whyload.formats.settings import table_at
from whyload.harnesses.claude import changes
from whyload.harnesses.claude.bundled import offered, shipped
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.models import Model
from whyload.harnesses.claude.skill_files import Skill, lost_description
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.collection import Listing
from whyload.model import Cause, Code, Item, Problem
from whyload.regexes import regex

BUDGET = FACTS.observed(
    "skill listing",
    "The listing gets 1% of the window: 30,000 characters by default, of which bundled skills take "
    "6,450. Past that, descriptions are kept by recent use and then in order; the rest are names.",
    "skill-budget-overflow",
    "skill-budget-usage-first",
    "older-model",
)
ENTRY_CAP = FACTS.observed(
    "skill listing",
    "An entry is the description and `when_to_use`, with angle brackets escaped, cut at 1,536 "
    "characters.",
    "skill-description-brackets",
    "skill-budget-brackets",
    "skill-description-cap",
    "skill-paths-description-cap",
)

_WINDOW_SHARE = 0.01
_ENTRY_CHARACTERS, _EARLIER_ENTRY_CHARACTERS = 1536, 250
LISTING = Listing(
    fact=BUDGET,
    entry="- {name}: {description}",
    wrapper=Wrapper(1),
    budget=f"{_WINDOW_SHARE:.0%} of the window; {_ENTRY_CHARACTERS:,} characters for each",
    body_wrapper=Wrapper(33, paths=1),  # the path is that of its folder
)

_CUTTABLE = ("init", "review", "security-review")
_SHOWN_ALIAS = regex(r"[\w.:-]{1,256}")
_DAY = 86_400
_WIDE = regex(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\U0001f300-\U0003fffd]"
)


def send_listing(config: Config, skills: list[Skill], model: Model, *, with_bundled: bool) -> None:
    run = config.run
    if not run.harness.has(changes.LISTS_ALIASES):
        skills = [replace(skill, alias="") for skill in skills]
    limit = _entry_limit(config)
    texts = {
        skill.item: _capped(skill.listed_text, limit)
        for skill in skills
        if config.overrides.get(skill.setting_name) != "name-only"
    }
    fixed, optional = _bundled(config, skills) if with_bundled else (-1, 0)
    names = fixed + sum(_width(_label(skill)) + 3 for skill in skills)
    asked = names + optional + sum(_width(text) + 2 for text in texts.values())
    budget = _budget(config, model)
    if run.thread == "main":
        run.cap("skill listing", asked, budget, "characters", BUDGET)
    kept = texts if asked <= budget else _fitting(config, texts, budget - names)
    for skill in skills:
        entry, cut = f"- {_label(skill)}", None
        if skill.item in kept:
            entry = LISTING.entry.format(name=_label(skill), description=texts[skill.item])
            cut = why_entry_cut(config, skill)
        elif skill.item in texts:
            cut = _crowded_out(config, skill, asked, budget)
        else:
            causes = config.causes("skillOverrides", skill.setting_name)
            reason = "skillOverrides lists it by name only"
            cut = Problem(Code.DISABLED, reason, "remove that override", causes, BUDGET)
        fact, wrapper = run.harness.collections[skill.item.kind].fact, LISTING.wrapper.around()
        run.offer(skill.item, entry, skill.body, fact, tier=skill.tier, wrapper=wrapper, cut=cut)


def why_entry_cut(config: Config, skill: Skill) -> Problem | None:
    """Why a skill's entry lacks some of its description, however much room the listing has."""
    too_long = _too_long(skill, _entry_limit(config))
    return too_long or lost_description(config.run, skill.path, skill.page)


def _entry_limit(config: Config) -> int:
    if not config.harness.has(changes.LISTS_LONG_DESCRIPTIONS):
        return _EARLIER_ENTRY_CHARACTERS
    return int(config.number("skillListingMaxDescChars", _ENTRY_CHARACTERS))


def _bundled(config: Config, skills: list[Skill]) -> tuple[int, int]:
    """Return what the bundled skills always take, and what they take only if there is room."""
    fixed, optional = -1, 0  # the last line has no newline
    lengths = shipped(config)
    for name in offered(config) - {skill.name for skill in skills}:
        bare, is_bare = len(name) + 2, config.overrides.get(name) == "name-only"
        description = 0 if is_bare else lengths[name] - bare
        fixed += bare + 1 + (0 if name in _CUTTABLE else description)
        optional += description if name in _CUTTABLE else 0
    return fixed, optional


def _budget(config: Config, model: Model) -> int:
    forced = config.variable("SLASH_COMMAND_TOOL_CHAR_BUDGET")
    if re.fullmatch(r"[1-9][0-9]{0,11}", forced):
        return int(forced)
    return max(1, int(model.window * config.number("skillListingBudgetFraction", _WINDOW_SHARE)))


def _fitting(config: Config, texts: dict[Item, str], room: int) -> set[Item]:
    kept = set()
    for item in sorted(texts, key=lambda item: -_usage(config, item.name or "")):
        if (size := _width(texts[item]) + 2) <= room:
            kept.add(item)
            room -= size
    return kept


def _usage(config: Config, name: str) -> float:
    """Weigh the count of uses, which halves each week, down to a tenth."""
    record = table_at(config.state, "skillUsage", name)
    count, last = record.get("usageCount"), record.get("lastUsedAt")
    if not isinstance(count, int | float) or not isinstance(last, int | float):
        return 0
    weeks = max(0, config.run.env.now - last / 1000) / _DAY / 7
    return float(count * max(0.1, 0.5**weeks))


def _label(skill: Skill) -> str:
    is_shown = skill.alias and _SHOWN_ALIAS.fullmatch(skill.alias)
    return f"{skill.name} ({skill.alias})" if is_shown else skill.name


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


def _capped(text: str, limit: int) -> str:
    return text if javascript.length(text) <= limit else javascript.head(text, limit - 1) + "…"


def _too_long(skill: Skill, limit: int) -> Problem | None:
    if (size := javascript.length(skill.listed_text)) <= limit:
        return None
    reason = f"its description has {size:,} characters, and the listing cuts it at {limit:,}"
    causes = (Cause(skill.item.path, skill.page.lines.get("description")),)
    return Problem(Code.LISTING_CUT, reason, "shorten the description", causes, ENTRY_CAP)


def _crowded_out(config: Config, skill: Skill, asked: int, budget: int) -> Problem:
    reason = f"only its name is listed: the listing needs {asked:,} characters and gets {budget:,}"
    fix = "shorten descriptions, hide unused skills, or raise skillListingBudgetFraction"
    causes = (*config.causes("skillListingBudgetFraction"), Cause(skill.item.path))
    return Problem(Code.LISTING_CUT, reason, fix, causes, BUDGET)
