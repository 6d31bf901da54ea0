"""Recognize text for one kind of task: a procedure, a recipe that a person triggers, a role."""

import re

from whyload.advice.homes import Fit, Home
from whyload.advice.prose import (
    Prose,
    as_phrase,
    clause,
    coverage,
    is_named_step,
    is_step,
    lower_first,
    read,
    topic,
    with_article,
)
from whyload.advice.sections import Section
from whyload.regexes import regex
from whyload.wording import clip, plural, series

_FEWEST_STEPS = 3

OCCASIONAL = regex(
    r"\b(?:releas(?:e|es|ing)|publish(?:ing)?|deploy\w*|roll(?:ing )?backs?|backport\w*|hotfix\w*"
    r"|migrat(?:e|ing|ions?)|upgrad(?:e|es|ing)|bump(?:ing)?|rotat(?:e|ing|ion)|regenerat\w+"
    r"|troubleshoot\w*|debugging|profiling|benchmark\w*|bisect\w*|fuzz\w*|reproduc\w+|incidents?"
    r"|flaky|quarantin\w+|disabl\w+|deprecating|onboarding|first[- ]time|runbook|triag\w+"
    r"|(?:add|adding|create|creating) (?:an? new|new|an?)(?: [\w-]+)+|updating dependencies)\b",
    re.IGNORECASE,
)
_STANDING_TITLE = regex(
    r"\b(?:important|required|rules|principles|conventions|guidelines|overview|architecture"
    r"|structure|verif\w+|validat\w+|features?|bugs?|changes?|tasks?$|code)\b",
    re.IGNORECASE,
)
# These hold a section back from a subheading too.
_EVERYDAY_TITLE = regex(
    r"\b(?:critical|mandatory|(?:common|essential|development|build) commands|commits?|committing"
    r"|pull requests?|prs?|lint\w*|formatting|style|running tests)\b"
    r"|^(?:build|building|tests?|testing|commands|development|(?:development )?workflow)$"
    r"|\b(?:build|test|testing|development),? (?:and|&) ",
    re.IGNORECASE,
)
EVERY_TASK = regex(
    r"\b(?:before|after) (?:you |every |each |any )?(?:commit|push|finish|submit|open|mak)\w*"
    r"|\b(?:every|each|any|all) (?:code )?(?:task|change|commit|pr|pull request|session)s?\b",
    re.IGNORECASE,
)
_OCCASION = regex(r"(?:when|whenever|if) [^,:]{8,}", re.IGNORECASE)
_EVERYDAY_OCCASION = regex(
    r"\b(?:(?:writ|chang|edit|modify|mak|implement)\w* (?:any |the )?(?:code|changes?|features?)"
    r"|in this (?:repo|project|codebase)|tests?\b|start|finish|done|unsure|doubt|possible)",
    re.IGNORECASE,
)
_TRIGGER = regex(
    r"\b(?:when|whenever|if) (?:i|the user|a user|someone) (?:says?|types?|writes?|sends?):? "
    r"[\"'`\u201c/][^,:]*",
    re.IGNORECASE,
)
_SLASH_COMMAND = regex(r"`?/[a-z][\w-]*`?(?: command)?$", re.IGNORECASE)
_ROLE = regex(r"\b(?:you are (?:an?|the|our)|act as|take (?:on )?the role of) ", re.IGNORECASE)
_SPECIALIST = regex(
    r"\b(?:reviewer|auditor|tester|triager|researcher|planner|debugger|writer|sub-?agent"
    r"|(?:review|audit|security|qa|triage|research) (?:agent|persona|role|mode))\b",
    re.IGNORECASE,
)


def task_fit(section: Section, prose: Prose) -> Fit | None:
    title = topic(section.title)
    return _role(title, prose) or _recipe(title, prose) or _procedure(title, prose)


def describe(section: Section, home: Home) -> str:
    """Write the line that lists a skill, prompt or subagent. Other homes have none."""
    if home not in (Home.SKILL, Home.PROMPT, Home.AGENT):
        return ""
    prose = read(section.text)
    title = clause(topic(section.title) or prose.opening) or "Project instructions"
    subject = as_phrase(re.sub(r"(?i)^how to ", "", title), section.text)
    if home is Home.PROMPT:
        return f"Runs the project's steps for {subject}."
    if occasion := _occasion(prose):
        return f"Use {lower_first(occasion)}."
    if home is Home.AGENT:
        return f"Use for work that calls for the project's {subject}."
    lead = "you need to" if title.lower().startswith("how to ") else "the task involves"
    return f"Use when {lead} {with_article(subject)}.{coverage(prose.subtitles, section.text)}"


def _role(title: str, prose: Prose) -> Fit | None:
    # Without a specialist in the heading, "You are a…" is the main agent's own persona.
    if _SPECIALIST.search(title) and _ROLE.search(prose.opening):
        return Fit(Home.AGENT, (f'it casts a role: "{clip(prose.opening, 70)}"',))
    return None


def _recipe(title: str, prose: Prose) -> Fit | None:
    if not (prose.steps or prose.commands):
        return None
    if trigger := _TRIGGER.match(prose.opening):
        return Fit(Home.PROMPT, (f'a person triggers it: "{clip(trigger[0], 70)}"', _shape(prose)))
    if _SLASH_COMMAND.match(title) and ("$ARGUMENTS" in prose.text or "command" in title.lower()):
        return Fit(Home.PROMPT, ("its heading is a slash command", _shape(prose)))
    return None


def _procedure(title: str, prose: Prose) -> Fit | None:
    if prose.steps < _FEWEST_STEPS and not prose.commands:
        return None
    parts = [subtitle for subtitle in prose.subtitles if not is_step(subtitle)]
    if _STANDING_TITLE.search(title) or any(map(_EVERYDAY_TITLE.search, (title, *parts))):
        return None
    # "If the cache is cold, the server: 1. reads…" tells how the code behaves.
    if not prose.commands and prose.ordering_steps * 2 < prose.steps:
        return None
    if named := OCCASIONAL.search(title):
        reason = f'its heading names an occasional task: "{named[0]}"'
    elif EVERY_TASK.search(prose.text) or re.search(r"(?i)workflow|development|process", title):
        return None
    elif (occasion := _occasion(prose)) and len(prose.commands) > 1:
        reason = f'it is for one occasion: "{clip(occasion, 70)}"'
    elif len(prose.commands) > 1 and sum(map(is_named_step, prose.subtitles)) >= _FEWEST_STEPS:
        reason = "it is a runbook, with a heading for each step"
    else:
        return None
    if EVERY_TASK.search(prose.opening):
        return None
    return Fit(Home.SKILL, (reason, _shape(prose)))


def _occasion(prose: Prose) -> str | None:
    found = _OCCASION.match(re.sub(r" \([^()]*\)", "", prose.opening))
    return clause(found[0]) if found and not _EVERYDAY_OCCASION.search(found[0]) else None


def _shape(prose: Prose) -> str:
    counts = ((prose.steps, "step"), (len(prose.commands), "command block"))
    return f"it is a procedure of {series(plural(n, noun) for n, noun in counts if n)}"
