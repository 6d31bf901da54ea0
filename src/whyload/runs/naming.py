"""The name that a primitive's path gives it, whichever vendor's form the path has."""

import re

from whyload import paths
from whyload.model import Kind
from whyload.regexes import regex
from whyload.wording import nearest

SKILL_FILE = "SKILL.md"
PLURALS = {
    Kind.INSTRUCTION: "instructions",
    Kind.RULE: "rule files",
    Kind.SKILL: "skills",
    Kind.RESOURCE: "skills",
    Kind.AGENT: "subagents",
    Kind.PROMPT: "commands",
    Kind.HOOK: "hooks",
    Kind.MCP: "MCP servers",
    Kind.SETTINGS: "settings",
}
_VENDOR_SUFFIX = regex(r"(\.(instructions?|agent|prompt|chatmode))?\.\w+$", re.IGNORECASE)


def is_skill_file(path: str) -> bool:
    """Accept the name in any letter case. Each harness judges the spelling for itself."""
    return paths.name(path).upper() == SKILL_FILE.upper()


def name_in(path: str) -> str:
    """Name a skill by its folder, and any other file by its bare name."""
    if is_skill_file(path):
        return paths.name(paths.parent(path))
    return _VENDOR_SUFFIX.sub("", paths.name(path))


def skill_home(path: str) -> str:
    """Say where a misplaced skill belongs, from the skills folder.

    One that lies loose has no name.
    """
    name = name_in(path)
    return f"{'NAME' if name == 'skills' else name}/{SKILL_FILE}"


def is_allowed_tools_key(key: str) -> bool:
    """Skills and flags say `allowed-tools`, so people write that where an agent takes `tools`."""
    return bool(nearest(key, ["allowedTools", "allowTools"], cutoff=0.84))
