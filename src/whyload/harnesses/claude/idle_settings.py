"""Settings that do nothing: misspelt, or in the wrong place."""

from whyload.formats.settings import table_at
from whyload.harnesses.claude import mcp
from whyload.harnesses.claude.config import SETTINGS, Config
from whyload.model import Code, Item, Kind, Problem
from whyload.wording import nearest

# Only the keys that change what loads.
_KEYS = (
    *("hooks", "claudeMdExcludes", "skillOverrides", "outputStyle", "enabledPlugins"),
    *("autoMemoryEnabled", "skillListingBudgetFraction", "skillListingMaxDescChars"),
    *("disableAllHooks", "disableBundledSkills"),
)
_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")


def check_settings(config: Config) -> None:
    for layer in config.layers:
        for key, value in layer.table.items():
            if key == "mcpServers" and value:
                reason, fix = "servers in a settings file never start", "move them to .mcp.json"
            elif key in _EVENTS:
                reason, fix = f"{key} at the top level never runs", "move it under `hooks`"
            elif key not in _KEYS and (meant := nearest(key, _KEYS, cutoff=0.88)):
                reason, fix = f"`{key}` has no effect", f"rename it to `{meant[0]}`"
            else:
                continue
            at = config.run.place(layer.path, key)
            fact = mcp.MCP if key == "mcpServers" else SETTINGS
            problem = Problem(Code.UNKNOWN_KEY, reason, fix, (at,), fact)
            config.run.notice(at.path, at.line, problem)
            if key == "mcpServers":
                for name in table_at(layer.table, key):
                    config.run.reject(Item(layer.path, Kind.MCP, name), problem)
            elif key in _EVENTS:
                config.run.reject(Item(layer.path, Kind.HOOK, key), problem)
