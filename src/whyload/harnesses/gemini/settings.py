"""The layers of settings.json, and what they add up to."""

import re
from collections.abc import Callable
from typing import Any

from whyload.formats.settings import dig, parse_jsonc, strings
from whyload.formats.shapes import LIST, STRINGS, Shape
from whyload.harnesses.gemini.env_file import OWN_FILE, nearest_env_file, value_in
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.harnesses.gemini.trust import distrust
from whyload.mechanisms.locations import LAUNCH_FOLDER, MACHINE, PERSONAL, Location, MachineFolder
from whyload.mechanisms.settings import Layers, Settings, deciding
from whyload.regexes import regex
from whyload.runs.run import StartFailure

LAYERS = FACTS.observed(
    "settings",
    "Settings come from ~/.gemini/settings.json, then .gemini/settings.json in the launch folder "
    "only. Comments are allowed, and the project's value replaces the user's.",
    "file-name-scopes",
    "settings-as-strings",
)
MACHINE_WIDE = FACTS.documented(
    "settings",
    "/etc/gemini-cli/system-defaults.json lies under those two and settings.json there over them, "
    "if root owns the folder. Any settings file that is not valid JSON stops the start.",
    SOURCE,
)
TYPES = FACTS.observed(
    "settings",
    "A value of the wrong type draws only a warning, but one in `context.fileName` or `tools.core` "
    "stops the start. An included directory that does not exist stops a headless run.",
    "settings-wrong-types",
)

FACTS.documented(
    "settings",
    "The machine's folder is /Library/Application Support/GeminiCli on macOS, and "
    "C:/ProgramData/gemini-cli on Windows.",
    "google-gemini/gemini-cli: docs/reference/configuration.md",
)

_MACHINE = MachineFolder(
    linux="etc/gemini-cli",
    macos="Library/Application Support/GeminiCli",
    windows="ProgramData/gemini-cli",
)
PROJECT_FILE = ".gemini/settings.json"
_VARIABLE = regex(r"\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})")

_CRASH_UNLESS: dict[tuple[str, ...], Shape] = {
    ("context", "fileName"): lambda value: None if isinstance(value, str) else STRINGS(value),
    ("tools", "core"): LIST,
}


SETTINGS = Layers(
    files=(
        Location(MACHINE, _MACHINE.path("system-defaults.json"), "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
        Location(PERSONAL, "settings.json"),
        Location(LAUNCH_FOLDER, PROJECT_FILE),
        Location(MACHINE, _MACHINE.path("settings.json"), "GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
    ),
    parse=parse_jsonc,
    syntax="JSON with comments",
    is_fatal=True,
    fact=LAYERS,
)


class GeminiSettings(Settings):
    def settle(self) -> None:
        keys = "security", "folderTrust", "enabled"
        switch = deciding([layer for layer in self.layers if not layer.in_project], keys)
        is_checked = not (switch and _is_false(dig(switch.table, *keys)))
        if is_checked and (problem := distrust(self.run)):
            self.withhold_project(problem)
        self._check_types()

    def expand(self, value: Any) -> Any:
        return expand(value, self.variable)

    def variable(self, name: str) -> str | None:
        """Look in the process, and then in the nearest .env file of a trusted folder."""
        run = self.run
        if (value := run.env.variables.get(name)) is not None or self.distrust:
            return value
        skips_plain = self._as_written("advanced", "ignoreLocalEnv") is True
        if not (path := nearest_env_file(run, skips_plain=skips_plain)):
            return None
        is_excluded = name in strings(self._as_written("advanced", "excludedEnvVars"))
        is_taken = path.endswith(OWN_FILE) or not is_excluded
        return value_in(run.tree.text(path) or "", name) if is_taken else None

    def _as_written(self, *keys: str) -> Any:
        layer = self.source(*keys)
        return layer and dig(layer.table, *keys)

    def is_off(self, *keys: str) -> bool:
        return _is_false(self.value(*keys))

    def _check_types(self) -> None:
        for keys, shape in _CRASH_UNLESS.items():
            if (value := self.value(*keys)) and (wrong := shape(value)):
                (cause,) = self.causes(*keys)
                why = f"in {self.run.show(cause.path)}, `{'.'.join(keys)}` is not {wrong.expected}"
                raise StartFailure.because(why, f"make it {wrong.expected}", cause, TYPES)


def _is_false(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value.lower() == "false")


def expand(value: Any, variable: Callable[[str], str | None]) -> Any:
    """`value` with `$NAME`, `${NAME}` and `${NAME:-default}` filled in, where they are known."""

    def fill(match: re.Match[str]) -> str:
        known = variable(match[1] or match[2])
        if match[3] is not None:
            return known or match[3]
        return match[0] if known is None else known

    if isinstance(value, list):
        return [expand(item, variable) for item in value]
    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value
