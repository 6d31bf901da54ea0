"""Subagents: the Markdown files in .qwen/agents."""

from whyload.harnesses.qwen.facts import FACTS, SOURCE
from whyload.harnesses.qwen.header import NAMED_HEADER
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Agents
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.locations import LAUNCH_FOLDER, PERSONAL, Location
from whyload.model import Code, Problem
from whyload.regexes import regex

FOLDERS = FACTS.observed(
    "agents",
    "Agents come from the launch folder's .qwen/agents, then ~/.qwen/agents, and the first of a "
    "name wins. One with a malformed or reserved name, or almost no prompt, is dropped.",
    "agents",
)
CHILD = FACTS.documented(
    "agents", "A subagent gets its own prompt, then the context files and unscoped rules.", SOURCE
)

AGENTS = Collection(
    roots=(Location(LAUNCH_FOLDER, ".qwen/agents"), Location(PERSONAL, "agents")),
    files="*.md",
    fact=FOLDERS,
    header=NAMED_HEADER,
    naming=Naming.BY_FIELD,
    listing=Listing(fact=FOLDERS, entry="- **{name}**: {description}", wrapper=Wrapper(1)),
)

_NAME = regex(r"[^\W_][\w-]{0,48}[^\W_]")
_RESERVED = ("self", "system", "user", "model", "tool", "config", "default", "main")
_SHORTEST_PROMPT = 10  # characters


class QwenAgents(Agents):
    def admits(self, definition: Definition) -> bool:
        if not _NAME.fullmatch(definition.name) or definition.name.lower() in _RESERVED:
            reason = f"`{definition.name}` is reserved, or is not a valid name"
            fix = "use 2 to 50 letters and digits, with - or _ between them"
        elif len(definition.body) < _SHORTEST_PROMPT:
            reason, fix = f"its prompt is under {_SHORTEST_PROMPT} characters", "write it a prompt"
        else:
            return True
        self.run.reject(definition.item, Problem(Code.FRONTMATTER, reason, fix, fact=FOLDERS))
        return False
