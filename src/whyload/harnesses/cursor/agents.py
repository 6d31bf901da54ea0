"""Subagents and commands."""

from whyload import paths
from whyload.harnesses import _line_header as header
from whyload.harnesses._editors import NamedOnceRead, Offers, Pages
from whyload.harnesses.cursor.facts import FACTS, SKILLS_PAGE
from whyload.harnesses.cursor.folders import in_both
from whyload.mechanisms.callables import Agents, Commands
from whyload.mechanisms.collection import Clash, Collection, Naming
from whyload.mechanisms.locations import Spot

_AGENTS = FACTS.documented(
    "agents",
    "Subagents are Markdown files in .cursor/agents, .claude/agents and .codex/agents. The project "
    "beats the home folder and .cursor beats the others. The body goes to a fresh context.",
    "cursor.com/docs/subagents",
)
_COMMANDS = FACTS.documented(
    "commands",
    "By second-hand accounts, commands are Markdown files at any depth of .cursor/commands, in the "
    "project or the home folder, called as /name. The docs steer them toward skills.",
    SKILLS_PAGE,
)

AGENTS = Collection(
    roots=in_both(".cursor/agents", ".claude/agents", ".codex/agents"),
    files="*.md",
    fact=_AGENTS,
    header=header.declared(_AGENTS),
    naming=Naming.BY_FIELD,
    merges_copies=True,
)
COMMANDS = Collection(
    roots=in_both(".cursor/commands"), files="**/*.md", fact=_COMMANDS, clash=Clash.BOTH_COUNT
)


class CursorAgents(NamedOnceRead, Offers, Agents):
    pass


class CursorCommands(Pages, Commands):
    def name_by_path(self, path: str, root: Spot) -> str:
        return paths.stem(path)
