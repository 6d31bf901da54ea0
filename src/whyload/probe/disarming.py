"""Take credentials, other endpoints and, unless it may run, all code out of a scratch copy."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import Table
from whyload.model import Kind, Trace
from whyload.probe.settings_files import rewritten
from whyload.session import Command, Output, Shell
from whyload.session.driving import DUMMY_KEY, Hazards, SettingsRule
from whyload.tree import DiskTree

_SECRET_NAME = re.compile(
    r"(?i)(token|secret|password|passwd|credentials?|authorization|cookie|api.?key|[_-](key|pat))$"
)
_HEADER = re.compile(r"\A\ufeff?\s*---.*?\n---", re.DOTALL)


def disarm(box: str, hazards: Hazards, *, run_hooks: bool, named: Iterable[str] = ()) -> None:
    """`named` are settings files under names of the user's choosing."""
    chosen = set(named)
    for path in list(DiskTree().walk(box)):
        real = Path(os.path.realpath(path))
        if not real.is_file() or not paths.is_within(paths.from_native(real), box):
            continue
        rules = [r for r in hazards.settings if _ends_as(path, r.files) or path in chosen]
        if not run_hooks and _ends_as(path, hazards.code_files):
            real.unlink()
        elif rules or path.lower().endswith(".md") or _ends_as(path, hazards.templates):
            text = before = real.read_bytes().decode(errors="surrogateescape")
            for rule in rules:
                text = _cleaned(path, text, rule, run_hooks)
            if not run_hooks:
                text = _without_code(path, text, hazards)
            if text != before:
                real.write_bytes(text.encode(errors="surrogateescape"))


def _ends_as(path: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(path.lower(), f"*/{pattern.lower()}") for pattern in patterns)


def _cleaned(path: str, text: str, rule: SettingsRule, run_hooks: bool) -> str:
    def clean(table: Table) -> None:
        for key in rule.always if run_hooks else (*rule.always, *rule.code):
            _drop(table, key.split("."))
        if rule.trim:
            rule.trim(table, run_hooks)
        _blank_secrets(table)

    return rewritten(path, text, clean, parse=rule.parse)


def _drop(table: Any, keys: list[str]) -> None:
    names = [name for name in table if fnmatchcase(name, keys[0])] if type(table) is dict else []
    for name in names:
        if keys[1:]:
            _drop(table[name], keys[1:])
        else:
            del table[name]


def _blank_secrets(node: Any) -> None:
    if isinstance(node, dict):
        for key, value in node.items():
            if isinstance(value, str) and _SECRET_NAME.search(key):
                node[key] = DUMMY_KEY
    for inner in node.values() if isinstance(node, dict) else node if type(node) is list else ():
        _blank_secrets(inner)


def _without_code(path: str, text: str, hazards: Hazards) -> str:
    if _ends_as(path, hazards.templates):
        text = re.sub(hazards.shell_mark, " ", text)
    if hazards.header_keys and path.lower().endswith(".md"):
        text = _HEADER.sub(lambda header: _without_keys(header[0], hazards.header_keys), text)
    return text


def _without_keys(header: str, keys: Sequence[str]) -> str:
    entry = rf"^[\"']?(?:{'|'.join(keys)})[\"']?[ \t]*:.*\n(?:(?:[ \t#]|- ).*\n|\r?\n)*"
    header = re.sub(entry, "", header, flags=re.MULTILINE)
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        fields = yaml.safe_load(header.lstrip("\ufeff").removesuffix("---"))
        if isinstance(fields, dict) and fields.keys() & set(keys):  # in flow style, or merged in
            kept = {key: value for key, value in fields.items() if key not in keys}
            return f"---\n{yaml.safe_dump(kept, sort_keys=False)}---"
    return header


class Tripwire(Shell):
    """Stands in for the shell in a disarmed copy, where nothing should ask for it."""

    def __init__(self) -> None:
        super().__init__({})
        self._asked: list[str] = []

    def run_all(self, commands: Sequence[Command]) -> list[Output]:
        self._asked += [command.line for command in commands]
        return [Output(0, "", "", 0.0) for _ in commands]

    def check(self, prediction: Trace) -> None:
        """Refuse to go on if the prediction still has the harness run something."""
        show = prediction.environment.display
        servers = [d for d in prediction.decisions if d.kind is Kind.MCP and d.tier]
        live = [
            *(f"{show(hook.path)}: {hook.command}" for hook in prediction.hooks),
            *(f"{show(server.path)}: the server {server.name}" for server in servers),
            *self._asked,
        ]
        if live:
            message = f"{prediction.harness} would run code that probe cannot switch off"
            raise WhyloadError(message, "pass --run-hooks to allow it", dict.fromkeys(live))
