"""The skills and commands that the harness ships, whose names the user's must share."""

from whyload.harnesses.claude import changes
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS

TAKEN_NAMES = FACTS.observed(
    "skills",
    "Built-in commands hold their names though most are not listed: a nested skill named debug, "
    "review or verify gets its folder as a prefix, and one with `paths` is never listed.",
    "skill-built-in-names",
)
REVIEW = FACTS.observed(
    "agents",
    "The bundled code-review skill runs in a general subagent, unless bundled skills are off.",
    "skill-bundled-fork",
    "skill-bundled-off",
)

RESERVATION = FACTS.observed(
    "skills",
    "A project's skill or command named claude-api or workflow-authoring, by its path or by a "
    "skill's `name` and in any letter case, is dropped. A personal one is not.",
    "skill-reserved-names",
    "skill-reserved-names-personal",
)

# The length of each listed entry's line. A skill of the same name takes its place.
BUNDLED = {
    "dataviz": 1447,
    "update-config": 707,
    "keybindings-help": 248,
    "code-review": 1075,
    "simplify": 188,
    "fewer-permission-prompts": 191,
    "loop": 344,
    "claude-api": 1186,
    "workflow-authoring": 252,
    "run": 368,
    "plugin-authoring": 275,
    "init": 67,
    "security-review": 90,
}
_EARLIER = {
    "deep-research": 487,
    "verify": 260,
    "code-review": 361,
    "loop": 314,
    "claude-api": 1082,
    "review": 78,
    **{name: BUNDLED[name] for name in ("update-config", "keybindings-help", "simplify", "run")},
    **{name: BUNDLED[name] for name in ("fewer-permission-prompts", "init", "security-review")},
}
ALIASES = {"review": "code-review"}
FORKING = ("code-review",)
RESERVED = ("claude-api", "workflow-authoring")
HIDING_OVERRIDES = ("off", "user-invocable-only")
_NEVER_OFF = "plugin-authoring"
_COMMANDS_TOO = ("init", "security-review")  # these keep their names with bundled skills off

# Found by trying likely names, so a rare one may be missing.
_UNLISTED = """
    add-dir agents autocompact background batch branch btw bug cd clear color compact config context
    copy debug deep-research diff doctor effort exit export fast feedback focus fork goal heapdump
    help hooks ide insights keybindings list-agents login logout mcp memory mobile model
    output-style passes permissions plan plugin powerup recap release-notes reload-plugins
    reload-skills rename resume rewind run-skill-generator sandbox scroll-speed skills status
    statusline stickers subtask tasks team-onboarding terminal-setup theme tui usage verify
    workflows
"""
_UNLISTED_ALIASES = """
    allowed-tools android bashes bg checkpoint checkup continue cost ios marketplace name new peers
    plugins proactive quit reset settings share stats undo
"""
_COMMAND_NAMES = frozenset([*_UNLISTED.split(), *_COMMANDS_TOO])
BUILT_IN = _COMMAND_NAMES.union(BUNDLED, ALIASES, _UNLISTED_ALIASES.split())


def shipped(config: Config) -> dict[str, int]:
    return BUNDLED if config.harness.has(changes.SHIPS_MORE_SKILLS) else _EARLIER


def offered(config: Config) -> set[str]:
    """Return the bundled skills that the settings leave to the model."""
    names = set(shipped(config))
    if config.value("disableBundledSkills") is True:
        names &= {_NEVER_OFF}
    return {name for name in names if config.overrides.get(name) not in HIDING_OVERRIDES}


def is_own_name(config: Config, name: str) -> bool:
    """Whether a built-in is called this, and not merely by an alias."""
    is_bundled = name in shipped(config) and config.value("disableBundledSkills") is not True
    return is_bundled or name in _COMMAND_NAMES
