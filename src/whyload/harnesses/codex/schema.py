"""The settings that bear on loading: their types, their old names, and where they count."""

from collections.abc import Callable
from typing import Any

from whyload.formats.settings import Table, dig, line_of
from whyload.harnesses.codex.facts import FACTS
from whyload.harnesses.codex.hook_shape import malformed
from whyload.harnesses.codex.keys import CONFIG_KEYS
from whyload.model import Code, Problem
from whyload.session import Run, StartFailure
from whyload.wording import nearest, series

STRICT = FACTS.observed(
    "settings",
    "A config.toml that does not parse, or that gives a setting the wrong type, stops the start. "
    "An unknown key is passed over.",
    "idle-settings",
)

TRANSPORTS = ("command", "url")

Shape = tuple[str, Callable[[Any], bool]]


def _list_of(kind: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(isinstance(v, kind) for v in value)


def _one_of(*words: str) -> Shape:
    return series(words, "or"), lambda value: value in words


def _are_switches(value: Any) -> bool:
    return _list_of(dict)(value) and all(isinstance(v.get("enabled"), bool) for v in value)


TEXT: Shape = "a string", lambda value: isinstance(value, str)
COUNT: Shape = "a whole number", lambda value: type(value) is int and value >= 0
SWITCH: Shape = "true or false", lambda value: isinstance(value, bool)
TABLE: Shape = "a table", lambda value: isinstance(value, dict)
TEXTS: Shape = "a list of strings", _list_of(str)

_SHAPES = {
    "project_doc_max_bytes": COUNT,
    "project_doc_fallback_filenames": TEXTS,
    "project_root_markers": TEXTS,
    "developer_instructions": TEXT,
    "instructions": TEXT,
    "model_instructions_file": TEXT,
    "model": TEXT,
    "model_context_window": COUNT,
    "model_reasoning_effort": TEXT,
    "sandbox_mode": _one_of("read-only", "workspace-write", "danger-full-access"),
    "web_search": _one_of("disabled", "cached", "indexed", "live"),
    "tools": TABLE,
    "permissions": TABLE,
    "plugins": TABLE,
    "agents.enabled": SWITCH,
    "mcp_servers": TABLE,
    "agents": TABLE,
    "hooks": TABLE,
    "projects": TABLE,
    "features": TABLE,
    "features.omit_skill_descriptions": SWITCH,
    "features.hooks": SWITCH,
    "skills": TABLE,
    "skills.config": ("a list of tables that each set `enabled`", _are_switches),
    "skills.max_context_tokens": COUNT,
    "skills.include_instructions": SWITCH,
    "skills.bundled": TABLE,
    "skills.bundled.enabled": SWITCH,
}
_TOP_LEVEL = [key for key in _SHAPES if "." not in key]
_RENAMED = {
    "experimental_instructions_file": "model_instructions_file",
    "mcpServers": "mcp_servers",
}
# Written below a [table] header, these belong to that table and do nothing.
_EASILY_NESTED = (
    "project_doc_max_bytes",
    "project_doc_fallback_filenames",
    "project_root_markers",
    "developer_instructions",
    "model_instructions_file",
)


def vet(run: Run, path: str, table: Table, *, in_project: bool) -> None:
    """Report the settings that do nothing. Raises StartFailure."""
    if mistake := wrong_type(table):
        key, expected = mistake
        raise fatal(run, path, key.split("."), f"`{key}` is not {expected}", f"make it {expected}")
    if flaw := malformed(table.get("hooks", {})):
        raise fatal(run, path, ["hooks", flaw.event], flaw.reason, flaw.fix)
    if "profile" in table and not in_project:
        fix = "move the profile's settings to NAME.config.toml, and pass --profile NAME"
        raise fatal(run, path, ["profile"], "`profile` is no longer supported", fix)
    text = run.tree.text(path) or ""
    for keys, problem in run.tree.remember((vet, path), lambda: _idle_keys(table)):
        run.notice(path, line_of(text, *keys), problem)
    for keys in (("project_root_markers",), ("projects",), ("skills", "config")):
        if in_project and dig(table, *keys):
            reason = f"`{'.'.join(keys)}` has no effect in a project's config"
            problem = Problem(Code.BAD_CONFIG, reason, "move it to ~/.codex/config.toml")
            run.notice(path, line_of(text, *keys), problem)


def wrong_type(table: Table) -> tuple[str, str] | None:
    """The first setting of the wrong type, and what it should be."""
    for key, (expected, fits) in _SHAPES.items():
        if (value := dig(table, *key.split("."))) is not None and not fits(value):
            return key, expected
    return None


def fatal(run: Run, path: str, keys: list[str], what: str, fix: str) -> StartFailure:
    causes = (run.place(path, *keys),)
    reason = f"it does not start: in {run.show(path)}, {what}"
    return StartFailure(Problem(Code.FATAL_CONFIG, reason, fix, causes, STRICT))


def _idle_keys(table: Table) -> list[tuple[tuple[str, ...], Problem]]:
    found: list[tuple[tuple[str, ...], Problem]] = []
    for key, value in table.items():
        if key not in CONFIG_KEYS:
            near = [_RENAMED[key]] if key in _RENAMED else nearest(key, _TOP_LEVEL, cutoff=0.88)
            for meant in near:
                reason, fix = f"`{key}` is no setting, and has no effect", f"rename it to `{meant}`"
                found.append(((key,), Problem(Code.UNKNOWN_KEY, reason, fix, (), STRICT)))
        for nested in _EASILY_NESTED:
            if key != "profiles" and _holds(value, nested):
                reason = f"`{nested}` stands under [{key}], where it has no effect"
                fix = "move it above the file's first [table] header"
                found.append(((nested,), Problem(Code.UNKNOWN_KEY, reason, fix, (), STRICT)))
    return found


def _holds(value: Any, key: str) -> bool:
    if isinstance(value, dict):
        return key in value or _holds(list(value.values()), key)
    return isinstance(value, list) and any(_holds(item, key) for item in value)
