"""Judge one prompt, and word what is added to it. The hook runs this, so it imports little."""

from __future__ import annotations

from whyload import router
from whyload.regexes import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

_SLASH = regex(r"(?<!\S)/([\w][\w.:-]*?)(?=[,.:;!?]?(?:\s|$))")
_LONGEST_HINT = 200


def judge(
    index: router.Index, names: Collection[str], prompt: str, *, only_leading_slash: bool = False
) -> tuple[list[str], router.Routing]:
    """Return the skills that `/name` forces, and the routing, which is empty if any is forced."""
    if only_leading_slash:
        called = [found[1]] if (found := _SLASH.match(prompt.lstrip())) else []
    else:
        called = _SLASH.findall(prompt) if "/" in prompt else []
    forced = [name for name in dict.fromkeys(called) if name in names]
    routing = router.route(index, prompt)
    if forced:
        routing = router.Routing(routing.ranking, None, [])
    return forced, routing


def skill_text(name: str, path: str, body: str) -> str:
    return f"# Skill: {name}\nFrom {path}. Paths in it start at that file's folder.\n\n{body}\n"


def hint_text(skills: Iterable[tuple[str, str, str]]) -> str:
    """Each skill is a name, a path and a description."""
    lines = [f"- {name} ({path}): {_shortened(about)}\n" for name, path, about in skills]
    return "These skills may apply. Read one only if it does:\n" + "".join(lines) if lines else ""


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_HINT else text[: _LONGEST_HINT - 1].rstrip() + "…"
