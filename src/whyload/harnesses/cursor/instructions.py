"""Instruction files, and why a file that an `@name` mentions does not come with them."""

from collections.abc import Iterable

from msgspec.structs import replace

from whyload.harnesses._documented import Mentions
from whyload.harnesses._editors import IN_CONTEXT, EditorNearMisses
from whyload.harnesses.cursor.config import CLAUDE_FILES, OF_CLAUDE
from whyload.harnesses.cursor.facts import FACTS, HELP_PAGE, RULES_PAGE
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.chain import Chain, Instructions, Nested, Text
from whyload.mechanisms.locations import LAUNCH_FOLDER
from whyload.model import Candidate, Code, Fact, Item, Problem
from whyload.regexes import regex
from whyload.runs.reading import blank

_ROOT_FILES = FACTS.documented(
    "instructions",
    "The workspace folder's AGENTS.md, CLAUDE.md and .cursorrules are all always on.",
    RULES_PAGE,
    HELP_PAGE,
)
_NESTED = FACTS.documented(
    "nested files",
    "A subfolder's AGENTS.md joins its ancestors for work on a file beneath it. Older docs say "
    "the same of a subfolder's .cursor/rules.",
    RULES_PAGE,
)

_COPIES = FACTS.documented(
    "instructions",
    "Root files with the same text are counted once each.",
    RULES_PAGE,
    "inkeep/agents#1953",
    doubt="a second-hand account of Cursor 3.26 says that a copy of AGENTS.md is sent only once",
)
_LINKS = FACTS.documented(
    "instructions",
    "A root file that is a link to another is counted once.",
    "a second-hand account of the release notes of 3.26",
    doubt="users of earlier versions report that a link to AGENTS.md is sent twice",
)
_MENTIONS = FACTS.documented(
    "imports",
    "An @file mention tells the agent where to look, and does not bring the file's text.",
    f"{RULES_PAGE}, as quoted in November 2026",
    doubt="older copies of Cursor's docs say that a file which a rule mentions is included",
)

INSTRUCTIONS = Chain(
    fact=_ROOT_FILES,
    names=("AGENTS.md", "CLAUDE.md", ".cursorrules"),
    folders=LAUNCH_FOLDER,
    nested=Nested(fact=_NESTED, on=IN_CONTEXT),
    merges_links=_LINKS,
)


class CursorInstructions(Instructions):
    def enter(self, folder: str) -> None:
        """A subfolder has only the first name, and its file is sent even if it is a link."""
        self.names = self.declared.names[:1]
        self.first_paths.clear()
        super().enter(folder)

    def folders_down_to(self, folder: str) -> list[str]:
        return [folder]  # the session enters each folder on the way, once

    def texts(self, files: Iterable[str], fact: Fact, wrapper: Wrapper) -> list[Text]:
        found = super().texts(files, fact, wrapper)
        bodies = [self.run.tree.text(one.item.path) for one in found]
        return [
            replace(one, fact=_COPIES) if bodies.count(body) > 1 else one
            for one, body in zip(found, bodies, strict=True)
        ]

    def read(self, item: Item) -> str | None:
        """A byte order mark stays in the text."""
        if (text := self.run.read(item)) is not None and not text.strip():
            self.run.reject(item, blank())
            return None
        return text


class CursorNearMisses(EditorNearMisses, Mentions):
    mention = regex(r"(?<![^\s(])@([\w./-]*\w)")
    mention_fact = _MENTIONS

    def why_unread(self, candidate: Candidate) -> Problem | None:
        if candidate.path.endswith(tuple(f"/{name}" for name in CLAUDE_FILES)):
            reason = "it takes only hooks from Claude Code's settings, and finds none here"
            return Problem(Code.NOT_READ, reason, "none is needed", fact=OF_CLAUDE)
        return super().why_unread(candidate)
