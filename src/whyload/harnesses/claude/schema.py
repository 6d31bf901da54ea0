"""The value types that a settings file needs. One wrong value voids the whole file."""

from whyload.formats.shapes import (
    BOOLEAN,
    LIST,
    POSITIVE_COUNT,
    STRING,
    STRINGS,
    one_of,
    shape,
    table,
    table_or,
)

_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
_PERMISSIONS = table(
    {
        **dict.fromkeys(("allow", "ask", "deny"), LIST),  # a bad rule in one is merely skipped
        "additionalDirectories": STRINGS,
        "defaultMode": one_of(*_MODES),
        "disableBypassPermissionsMode": one_of("disable"),
    }
)
_PLUGIN_SWITCH = shape("true or false", lambda value: isinstance(value, bool | list))
_FRACTION = shape(
    "a number above 0 and at most 1", lambda value: type(value) in (int, float) and 0 < value <= 1
)
_STRING_KEYS = "agent apiKeyHelper autoMemoryDirectory language model outputStyle plansDirectory"
_BOOLEAN_KEYS = """
    alwaysThinkingEnabled autoMemoryEnabled disableAllHooks disableBundledSkills
    enableAllProjectMcpServers includeCoAuthoredBy respectGitignore spinnerTipsEnabled
"""
_LIST_KEYS = "claudeMdExcludes companyAnnouncements disabledMcpjsonServers enabledMcpjsonServers"

SETTINGS_FILE = table(
    {
        **dict.fromkeys(_STRING_KEYS.split(), STRING),
        **dict.fromkeys(_BOOLEAN_KEYS.split(), BOOLEAN),
        **dict.fromkeys(_LIST_KEYS.split(), STRINGS),
        **dict.fromkeys(("cleanupPeriodDays", "skillListingMaxDescChars"), POSITIVE_COUNT),
        **dict.fromkeys(("env", "hooks", "worktree"), table({})),
        "attribution": table_or(table({"commit": STRING, "pr": STRING}), BOOLEAN),
        "autoUpdatesChannel": one_of("stable", "latest", "rc"),
        "enabledPlugins": table({}, _PLUGIN_SWITCH),
        "permissions": _PERMISSIONS,
        "sandbox": table({"enabled": BOOLEAN}),
        "skillListingBudgetFraction": _FRACTION,
        "skillOverrides": table({}, one_of("on", "name-only", "user-invocable-only", "off")),
        "statusLine": table(
            {"type": one_of("command"), "command": STRING}, required=("type", "command")
        ),
    }
)
