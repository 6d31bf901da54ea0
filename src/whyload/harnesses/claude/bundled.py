"""The skills and commands that the harness ships, whose names the user's must share."""

from whyload.harnesses.claude.facts import FACTS

TAKEN_NAMES = FACTS.observed(
    "skills",
    "Built-in commands hold their names though most are not listed: a nested skill named debug, "
    "review or verify gets its folder as a prefix, and one with `paths` is never listed.",
    "skill-built-in-names",
)
REVIEW = FACTS.observed(
    "agents", "The bundled code-review skill runs in a general subagent.", "skill-bundled-fork"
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
ALIASES = {"review": "code-review"}
FORKING = ("code-review",)

# Found by trying likely names, so a rare one may be missing.
_UNLISTED = """
    add-dir agents allowed-tools android autocompact background bashes batch bg branch btw bug cd
    checkpoint checkup clear color compact config context continue copy cost debug deep-research
    diff doctor effort exit export fast feedback focus fork goal heapdump help hooks ide insights
    ios keybindings list-agents login logout marketplace mcp memory mobile model name new
    output-style passes peers permissions plan plugin plugins powerup proactive quit recap
    release-notes reload-plugins reload-skills rename reset resume rewind run-skill-generator
    sandbox scroll-speed settings share skills stats status statusline stickers subtask tasks
    team-onboarding terminal-setup theme tui undo usage verify workflows
"""
BUILT_IN = frozenset([*BUNDLED, *ALIASES, *_UNLISTED.split()])
