"""The layers of settings.json, and what they add up to."""

import re
from collections.abc import Mapping
from typing import Any

from whyload import paths
from whyload.formats.settings import dig, parse_jsonc, strings
from whyload.formats.shapes import LIST, STRINGS, Shape
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.harnesses.gemini.trust import distrust
from whyload.model import Cause, Item, Kind
from whyload.session import Run, StartFailure
from whyload.session.layers import Layer, deciding

LAYERS = FACTS.observed(
    "settings",
    "Settings come from ~/.gemini/settings.json, then .gemini/settings.json in the launch folder "
    "only. Comments are allowed, and the project's value replaces the user's.",
    "file-name-scopes",
    "settings-as-strings",
)
MACHINE = FACTS.documented(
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

PROJECT_FILE = ".gemini/settings.json"
_VARIABLE = re.compile(r"\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})")

_CRASH_UNLESS: dict[tuple[str, ...], Shape] = {
    ("context", "fileName"): lambda value: None if isinstance(value, str) else STRINGS(value),
    ("tools", "core"): LIST,
}


class Settings:
    def __init__(self, run: Run) -> None:
        self.run = run
        variables = run.env.variables
        self.home = paths.join(run.env.cwd, variables.get("GEMINI_CLI_HOME") or run.env.home)
        self.user_folder = paths.child(self.home, ".gemini")
        self.project_folder = paths.child(run.env.cwd, ".gemini")
        machine = paths.child(run.env.system, "etc/gemini-cli")
        user_file = paths.child(self.user_folder, "settings.json")
        project_file = paths.child(run.env.cwd, PROJECT_FILE)
        files = [
            self._moved("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", f"{machine}/system-defaults.json"),
            user_file,
            project_file,
            self._moved("GEMINI_CLI_SYSTEM_SETTINGS_PATH", f"{machine}/settings.json"),
        ]
        self.layers = [layer for path in dict.fromkeys(files) if (layer := self._read(path))]
        own = [
            layer
            for layer in self.layers
            if layer.path != project_file or project_file == user_file
        ]
        switches = [dig(layer.table, "security", "folderTrust", "enabled") for layer in own]
        is_checked = not _is_false(next((s for s in reversed(switches) if s is not None), True))
        self.distrust = distrust(run, self.user_folder) if is_checked else None
        if self.distrust and len(own) < len(self.layers):
            self.layers = own
            run.overrule(Item(project_file, Kind.SETTINGS), self.distrust)
        self._check_types()

    def withholds(self, item: Item) -> bool:
        """Reject a file of the project's if the folder is untrusted, and say whether it was."""
        if self.distrust:
            self.run.reject(item, self.distrust)
        return bool(self.distrust)

    def value(self, *keys: str) -> Any:
        """The value in the strongest layer that has one."""
        layer = deciding(self.layers, keys)
        return layer and expand(dig(layer.table, *keys), self.run.env.variables)

    def is_off(self, *keys: str) -> bool:
        return _is_false(self.value(*keys))

    def causes(self, *keys: str) -> tuple[Cause, ...]:
        layer = deciding(self.layers, keys)
        return (layer.cause(*keys),) if layer else ()

    def union(self, *keys: str) -> dict[str, Layer]:
        """The strings of a list that the layers add to, each with the layer that gave it."""
        return {
            expand(word, self.run.env.variables): layer
            for layer in self.layers
            for word in strings(dig(layer.table, *keys))
        }

    def locate(self, written: str) -> str:
        """A path from a setting or a variable, which may start with `~`."""
        if written == "~" or written.startswith("~/"):
            return paths.join(self.home, "." + written[1:])
        return paths.join(self.run.env.cwd, written)

    def _check_types(self) -> None:
        for keys, shape in _CRASH_UNLESS.items():
            if (value := self.value(*keys)) and (wrong := shape(value)):
                (cause,) = self.causes(*keys)
                why = f"in {self.run.show(cause.path)}, `{'.'.join(keys)}` is not {wrong.expected}"
                raise StartFailure.because(why, f"make it {wrong.expected}", cause, TYPES)

    def _moved(self, variable: str, default: str) -> str:
        return paths.join(self.run.env.cwd, self.run.env.variables.get(variable) or default)

    def _read(self, path: str) -> Layer | None:
        table = self.run.read_settings(path, parse_jsonc, LAYERS, fatal=True)
        return None if table is None else Layer(path, table, self.run.tree.text(path) or "")


def _is_false(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value.lower() == "false")


def expand(value: Any, variables: Mapping[str, str]) -> Any:
    """`value` with `$NAME`, `${NAME}` and `${NAME:-default}` filled in, where they are known."""

    def fill(match: re.Match[str]) -> str:
        known = variables.get(match[1] or match[2])
        if match[3] is not None:
            return known or match[3]
        return match[0] if known is None else known

    if isinstance(value, list):
        return [expand(item, variables) for item in value]
    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value
