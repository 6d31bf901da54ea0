"""The two static ways to tell a model which skills exist."""

from collections.abc import Iterable

from whyload.formats.tokens import TokenCounter
from whyload.runtime.catalog import Skill
from whyload.wording import clip

_HEAD = "Skills. Load one by name when the task calls for it:\n"
_LENGTHS = (1024, 400, 200, 100, 50)


def slugs(skills: Iterable[Skill]) -> str:
    names = [skill.name for skill in skills if not skill.is_hidden]
    return f"{_HEAD}{', '.join(names)}\n" if names else ""


def with_descriptions(skills: Iterable[Skill], budget: int, counter: TokenCounter) -> str:
    """All descriptions shrink alike to fit, so that no skill is starved. Names go last."""
    shown = [skill for skill in skills if not skill.is_hidden]
    for length in _LENGTHS if shown else ():
        text = _HEAD + "".join(f"- {s.name}: {clip(s.description, length)}\n" for s in shown)
        if counter.count(text) <= budget:
            return text
    kept = len(shown)
    while kept:
        rest = f"And {len(shown) - kept:,} more.\n" if kept < len(shown) else ""
        if (size := counter.count(text := slugs(shown[:kept]) + rest)) <= budget:
            return text
        kept = min(kept - 1, kept * budget // size)
    return ""
