"""Notices about files that do not do what their author meant."""

import re
from collections.abc import Collection
from itertools import takewhile

from whyload import paths
from whyload.formats import frontmatter
from whyload.formats.outline import prose_lines
from whyload.formats.settings import table_at
from whyload.harnesses.opencode import schema
from whyload.harnesses.opencode.definitions import Merged
from whyload.harnesses.opencode.facts import FACTS
from whyload.harnesses.opencode.layout import Layout
from whyload.harnesses.opencode.upgrade import NEWER_KEYS
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Fact, Problem
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.wording import nearest

VERBATIM = FACTS.observed(
    "imports",
    "There are none: @paths, links and {file:} stay as text, as do comments and frontmatter.",
    "text-verbatim",
)

_SCOPE_KEY = regex(r"^(globs|paths|applyTo):[ \t]*(\S.*|\r?\n\s*- .*)", re.MULTILINE)
_FILE_REFERENCE = regex(r"(?:prompt: *+)?[\s\"'*-]*+\{file:([^{}]++)\}[\s\"']*+")
_CONTEXT_SETTINGS = (
    "instructions",
    "skills",
    "agent",
    "command",
    "mcp",
    "plugin",
    "permission",
    "default_agent",
)
_FOREIGN_SETTINGS = {
    "mcpServers": "mcp",
    "contextPaths": "instructions",
    "rules": "instructions",
    "hooks": "plugin",
}
_EVERYTHING = ("", "*", "**", "**/*", "null")


def config_keys(run: Run, layer: Layer) -> None:
    for key in layer.table:
        meant = _FOREIGN_SETTINGS.get(key) or _misspelt(key, _CONTEXT_SETTINGS)
        if meant and key not in ("agents", "commands", "mode"):
            reason, fix = f"`{key}` is ignored", f"use `{meant}`"
            problem = Problem(Code.UNKNOWN_KEY, reason, fix, fact=NEWER_KEYS)
            run.notice(layer.path, layer.cause(f'"{key}"').line, problem)


def undone_allows(run: Run, layer: Layer) -> None:
    for tool in ("skill", "task"):
        rules = table_at(layer.table, "permission", tool)
        earlier = takewhile("*".__ne__, rules) if rules.get("*") == "deny" else ()
        if name := next((name for name in earlier if rules[name] != "deny"), None):
            reason = (
                f'the last rule wins, so in permission.{tool} "*": deny undoes the one for {name}'
            )
            problem = Problem(Code.BAD_CONFIG, reason, 'put "*" first')
            run.notice(layer.path, layer.cause("permission", tool, '"*"').line, problem)


def file_references(run: Run, path: str, text: str) -> None:
    """Report a {file:} in Markdown that names a file which exists. It works only in a config."""
    for number, line in prose_lines(text) if "{file:" in text else ():
        if found := _FILE_REFERENCE.fullmatch(line):
            meant = run.use(Layout).locate(found[1], paths.parent(path))
            if run.tree.is_file(meant):
                config = run.harness.names["config"]
                reason = f"{{file:}} is filled in only in {config}, and stays as text in Markdown"
                fix = f"put the text itself there, or name the file in {config}"
                run.broken_import(Cause(path, number), meant, reason, fix, VERBATIM)


def agent_fields(run: Run, agent: Merged) -> None:
    for key in agent.fields:
        if meant := _misspelt(key, schema.AGENT_KEYS):
            cause = agent.cause(key)
            reason = f"`{key}` is passed to the provider as an option, and sets nothing here"
            problem = Problem(Code.UNKNOWN_KEY, reason, f"rename it to `{meant}`")
            run.notice(cause.path, cause.line, problem)
    if "instructions" in agent.fields:
        cause = agent.cause("instructions")
        reason = "a subagent has no `instructions`: it is passed to the provider as an option"
        problem = Problem(Code.UNKNOWN_KEY, reason, "use `prompt`, or the top-level `instructions`")
        run.notice(cause.path, cause.line, problem)
    if fault := why_calls_fail(agent):
        cause = agent.cause("model")
        run.notice(cause.path, cause.line, fault)


def why_calls_fail(agent: Merged) -> Problem | None:
    if not (model := agent.fields.get("model")) or "/" in model:
        return None
    reason = f"the model {model} names no provider, so a call to this subagent fails"
    return Problem(Code.BAD_CONFIG, reason, "write PROVIDER/MODEL, or remove `model`")


def scope_keys(run: Run, path: str, text: str, fact: Fact) -> None:
    header = frontmatter.split(text).header or ""
    found = _SCOPE_KEY.search(header)
    if not found or re.search(r"^alwaysApply:\s*true", header, re.MULTILINE):
        return
    if found[2].strip("\"'[]- \r\n") not in _EVERYTHING:
        reason = f"`{found[1]}` scopes nothing here: the file always loads"
        fix = "to scope it, move its text to an AGENTS.md in the folder that it is for"
        line = header.count("\n", 0, found.start()) + 2
        run.notice(path, line, Problem(Code.UNSCOPED, reason, fix, fact=fact))


def _misspelt(key: str, known: Collection[str]) -> str | None:
    return (
        None
        if key in known or key == "name"
        else next(iter(nearest(key, known, cutoff=0.85)), None)
    )
