"""What is wrong with a hook as it is written: its entry, its event or its matcher."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from whyload.formats.hook_tables import Handler, handlers
from whyload.mechanisms.hook_system import Event, HookSystem, Loss, Matchers
from whyload.model import Code, Fact, Problem
from whyload.regexes import regex
from whyload.wording import series

# Python refuses more than the harnesses' engines do. These are the errors that all share.
_SURE_ERRORS = ("nothing to repeat", "missing )", "unbalanced paren", "unterminated character set")
_NOT_JAVASCRIPT = regex(r"(?<!\\)\(\?(?:[a-z]+\)|P<)")
_NOT_RUST = regex(r"(?<!\\)\(\?<?[=!]")
_ALTERNATIVE = regex(r"(?>[^|(]|\([^()]*+\))++")
_NO_TOOL = regex(r"[^()\[{]*[ ,=/].*|mcp__[A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*|.*\\\.\w+\$?")
_STANDARD_TOOLS = ("Bash", "Read", "Edit", "MultiEdit", "Write", "Grep", "Glob", "Task")


class Flaw(Struct, frozen=True):
    """A malformed part of a table of hooks."""

    keys: tuple[str, ...]  # the words that lead to it, its event first
    reason: str
    fix: str
    loss: Loss
    position: tuple[int, int] | None = None  # of the handler, if it is about one

    @property
    def consequence(self) -> str:
        if self.loss is Loss.FILE:
            return f"the whole file is ignored: {self.reason}"
        lost = "no hook of that event runs" if self.loss is Loss.EVENT else "that hook never runs"
        return f"{self.reason}, so {lost}"


def flaws(system: HookSystem, events: Any) -> Iterator[Flaw]:
    """Find the parts of `{EVENT: [...]}` that have the wrong type, under the known events."""
    strict = system.strictness
    for event, entries in events.items() if isinstance(events, dict) else ():
        for flaw in _flaws_under(system, event, entries) if event in system.events else ():
            if event in strict.guards:
                yield replace(flaw, loss=Loss.FILE)
            elif event in strict.lenient:
                yield replace(flaw, loss=Loss.ITSELF)
            elif flaw.loss is not Loss.NOTHING:
                yield flaw


def fatal_flaw(system: HookSystem, events: Any) -> Flaw | None:
    return next((flaw for flaw in flaws(system, events) if flaw.loss is Loss.FILE), None)


def _flaws_under(system: HookSystem, event: str, entries: Any) -> Iterator[Flaw]:
    strict = system.strictness
    if not _is_list_of_tables(entries) or not all(
        _is_list_of_tables(entry.get("hooks", [])) for entry in entries
    ):
        form = '[{"hooks": [HANDLER]}]' if system.is_grouped else "[HANDLER]"
        yield Flaw((event,), f"the hooks under {event} are no list", f"write {form}", strict.event)
    for handler in handlers({event: entries}):
        matcher, position = handler.group.get("matcher", ""), handler.position
        if not isinstance(matcher, str) and not (matcher is None and strict.takes_null_matcher):
            is_unread = strict.matcher is Loss.EVENT and system.events[event].subjects is None
            reason, fix = (
                f"a matcher under {event} is not a string",
                'write one string, as in "a|b"',
            )
            loss = Loss.NOTHING if is_unread else strict.matcher
            yield Flaw((event, "matcher"), reason, fix, loss, position)
        elif system.is_grouped and not handler.grouped:
            reason = f"a hook stands directly under {event}, outside a group"
            yield Flaw((event,), reason, 'wrap it in {"hooks": [ … ]}', Loss.ITSELF, position)
        elif strict.handler_shape and (wrong := strict.handler_shape(handler.fields)):
            reason = f"the `{wrong.key}` of a hook under {event} is not {wrong.expected}"
            fix = f"make it {wrong.expected}"
            yield Flaw((event, *wrong.keys), reason, fix, strict.handler, position)


def _is_list_of_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def unknown_event(
    event: str, meant: Sequence[str], fact: Fact | None, otherwise: str = ""
) -> Problem:
    """`meant` are the events that it may stand for, and `otherwise` is the fix if there is none."""
    reason, fix = (
        f"{event} is no event, so its hooks never run",
        f"write {meant[0]}" if meant else otherwise,
    )
    return Problem(Code.UNKNOWN_KEY, reason, fix, fact=fact)


def takes(matchers: Matchers, matcher: str | None, subject: str) -> bool:
    if not matcher or matcher == subject or (matcher == "*" and matchers.takes_star):
        return True
    if matchers.is_literal:
        return matcher.strip() == subject
    if matchers.names and re.fullmatch(matchers.names, matcher):
        return subject in (name.strip() for name in re.split("[|,]", matcher))
    pattern, _ = _compiled(matcher, matchers.is_javascript)
    return bool(
        pattern and (pattern.fullmatch if matchers.is_anchored else pattern.search)(subject)
    )


def matcher_fault(
    matchers: Matchers, handler: Handler, event: Event, tool_names: Mapping[str, str]
) -> Problem | None:
    """Say why a matcher surely matches nothing. Servers add tools, so only known slips count."""
    matcher, known = handler.matcher, matchers.tools if event.on_tool else event.subjects
    if not matcher or known is None or not matchers.fact:
        return None
    if any(takes(matchers, matcher, subject) for subject in known or [""]):
        return None
    pattern, error = _compiled(matcher, matchers.is_javascript)
    if error:
        reason, fix = f"is no regular expression ({error})", "repair it; `.*` stands for any text"
    elif pattern and known and not event.on_tool:
        reason, fix = f"matches no {handler.event} event", f"use one of {series(known, 'or')}"
    elif pattern and event.on_tool and _names_no_tool(matcher, known):
        meant = (_tool_meant(word, known, tool_names) for word in re.findall(r"\w+", matcher))
        example = "|".join(dict.fromkeys(filter(None, meant))) or known[0]
        reason, fix = "names none of its tools", f"use bare tool names, such as {example}"
    else:
        return None
    reason = f"the matcher `{matcher}` {reason}, so the hook never runs"
    return Problem(Code.BAD_CONFIG, reason, fix, fact=matchers.fact)


def _names_no_tool(matcher: str, own: Sequence[str]) -> bool:
    """Whether each alternative is a tool as others spell it, a permission rule, or no name."""
    familiar = {name.lower() for name in (*own, *_STANDARD_TOOLS)}
    for part in _ALTERNATIVE.findall(matcher):
        name, _, rest = part.partition("(")
        is_misspelt = name.lower() in familiar and not rest.startswith("?") and part[-1] not in "?*"
        if not is_misspelt and not _NO_TOOL.fullmatch(part):
            return False
    return True


def _tool_meant(word: str, own: Sequence[str], tool_names: Mapping[str, str]) -> str | None:
    return tool_names.get(word) or next((one for one in own if one.lower() == word.lower()), None)


@lru_cache(512)
def _compiled(matcher: str, is_javascript: bool) -> tuple[re.Pattern[str] | None, str]:
    """Give the pattern, or why the harness refuses it, or neither where that is not known."""
    if foreign := (_NOT_JAVASCRIPT if is_javascript else _NOT_RUST).search(matcher):
        return None, f"`{foreign[0]}` is not supported"
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher)), ""
    except re.error as error:
        return None, error.msg if error.msg.startswith(_SURE_ERRORS) else ""
    except (RecursionError, OverflowError):
        return None, ""
