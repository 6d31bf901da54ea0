"""Take credentials, other endpoints and, unless it may run, all code out of a scratch copy."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import Table
from whyload.model import Trace
from whyload.privacy.credentials import SECRET_NAME, redacted
from whyload.probe.box import matching
from whyload.probe.settings_files import rewritten
from whyload.regexes import regex
from whyload.runs.shell import Command, Output, Shell
from whyload.spec.driving import DUMMY_KEY, Hazards, SettingsRule
from whyload.spec.running import with_marks_broken
from whyload.tree import DiskTree

# Wider than `credentials.redacted`, since a value that is blanked by mistake costs nothing here.
_SECRET = rf"(?:{SECRET_NAME}|_key)"
_SECRET_NAME = regex(rf"{_SECRET}$", re.IGNORECASE)
_INLINE_SECRET = regex(
    rf"({_SECRET}=|Bearer |://[^\s:/@]+:(?=[^\s/@]+@))[\w.~+/%=-]+", re.IGNORECASE
)
# Wider than any harness's frontmatter, so that none is missed.
HEADER = regex(r"\A\ufeff?\s*---.*?\n---", re.DOTALL)


def disarm(
    box: str,
    hazards: Hazards,
    *,
    run_hooks: bool,
    variables: Sequence[str] = (),
    named: Collection[str] = (),
) -> None:
    """`variables` may stay in .env files. `named` are settings files under unusual names."""
    for path in list(DiskTree().walk(box)):
        real = Path(os.path.realpath(path))
        if not real.is_file() or not paths.is_within(paths.from_native(real), box):
            continue
        if not run_hooks and _ends_as(path, hazards.code_files):
            real.unlink()
            continue
        text = before = real.read_bytes().decode(errors="surrogateescape")
        if is_env_file(path):
            text = _only_variables(text, variables)
        for rule in hazards.settings:
            if _ends_as(path, rule.files) or path in named:
                text = _cleaned(path, text, rule, run_hooks)
        if not run_hooks:
            text = _without_code(path, text, hazards)
        if text != before:
            real.write_bytes(text.encode(errors="surrogateescape"))


def is_env_file(path: str) -> bool:
    return paths.name(path).split(".")[:2] == ["", "env"]


def is_settings_file(path: str, hazards: Hazards) -> bool:
    return any(_ends_as(path, rule.files) for rule in hazards.settings)


def _only_variables(text: str, patterns: Iterable[str]) -> str:
    lines = {m[1]: m[0] for m in re.finditer(r"(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=.*", text)}
    return "".join(f"{line}\n" for line in matching(lines, patterns).values())


def _ends_as(path: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(path.lower(), f"*/{pattern.lower()}") for pattern in patterns)


def _cleaned(path: str, text: str, rule: SettingsRule, run_hooks: bool) -> str:
    def clean(table: Table) -> None:
        for key in rule.always if run_hooks else (*rule.always, *rule.code):
            _drop(table, key.split("."))
        if rule.trim:
            rule.trim(table, run_hooks)
        table.update(_without_secrets(table))

    return rewritten(path, text, clean, parse=rule.parse)


def _drop(table: Any, keys: list[str]) -> None:
    names = [name for name in table if fnmatchcase(name, keys[0])] if type(table) is dict else []
    for name in names:
        if keys[1:]:
            _drop(table[name], keys[1:])
        else:
            del table[name]


def _without_secrets(node: Any, name: str = "") -> Any:
    """`name` is the key that holds `node`, or the option before it in a list of arguments."""
    if isinstance(node, dict):
        return {key: _without_secrets(value, key) for key, value in node.items()}
    if isinstance(node, list):
        options = [word if str(word).startswith("-") else "" for word in ["", *node]]
        return [_without_secrets(v, str(option)) for v, option in zip(node, options, strict=False)]
    if not isinstance(node, str):
        return node
    if _SECRET_NAME.search(name):
        return DUMMY_KEY
    return redacted(_INLINE_SECRET.sub(rf"\1{DUMMY_KEY}", node), is_settings=False, mark=DUMMY_KEY)


def _without_code(path: str, text: str, hazards: Hazards) -> str:
    if _ends_as(path, hazards.templates):
        text = with_marks_broken(text)
    if hazards.header_keys and path.lower().endswith(".md"):
        text = HEADER.sub(lambda header: _without_keys(header[0], hazards.header_keys), text)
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
        live = [
            *(f"{show(hook.path)}: {hook.command}" for hook in prediction.hooks),
            *(f"{show(one.path)}: the server {one.name}" for one in prediction.servers),
            *self._asked,
        ]
        if live:
            message = f"{prediction.harness} would run code that probe cannot switch off"
            raise WhyloadError(message, "pass --run-hooks to allow it", dict.fromkeys(live))
