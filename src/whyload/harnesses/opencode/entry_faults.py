"""Entries of `instructions` that bring nothing, or nothing that whyload can count."""

import re

from whyload import paths
from whyload.harnesses.opencode import entries
from whyload.harnesses.opencode.facts import FACTS, SOURCE
from whyload.harnesses.opencode.layout import Layout
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.regexes import regex
from whyload.runs.run import Run

REMOTE = FACTS.documented(
    "instruction files",
    "A URL under `instructions` is fetched at each request, within 5 seconds, and comes last.",
    SOURCE,
)
_HOME_VARIABLE = regex(r"(\$HOME|\$\{HOME\}|%USERPROFILE%)/")
_MISWRITTEN = (
    (r"^/+", "", "a leading / means the top of the file system"),
    (r"^@", "", "the @ is taken as part of the name"),
    (r"\\", "/", "a backslash is an escape, and separates no folders"),
    (r"\*\.md$", "*.mdc", "the files there end in .mdc"),
)


def remote(run: Run, layer: Layer, url: str) -> None:
    reason = f"it fetches {url}, which whyload does not, so that text is not counted"
    problem = Problem(Code.UNPREDICTABLE, reason, "keep a copy in the project", fact=REMOTE)
    run.notice(layer.path, layer.cause(url).line, problem)


def empty_entry(run: Run, layout: Layout, layer: Layer, entry: str) -> None:
    """Say why an entry brings nothing, and blame it for the files that it aimed at."""
    cause = layer.cause("instructions", entry)
    if entry.startswith("!"):
        _negation(run, layout, cause, entry)
        return
    if slip := _slip(run, layout, layer, entry):
        why, fix, meant = slip
    elif entries.has_wildcards(entry) or not paths.is_within(layer.path, run.env.root):
        return  # a pattern or a personal entry may be waiting for files to come
    else:
        why, fix, meant = "there is no such file", "correct the path, or remove the entry", []
    reason = f"the `instructions` entry {entry} brings nothing: {why}"
    fact = entries.ABSOLUTE if entries.is_rooted(entry) else entries.RELATIVE
    problem = Problem(Code.BROKEN_IMPORT, reason, fix, (cause,), fact)
    run.notice(cause.path, cause.line, problem)
    for path in meant:
        run.reject(Item(path, Kind.INSTRUCTION), problem)


def inlined_entry(run: Run, layer: Layer, file: str) -> None:
    reason = "{file:} under `instructions` turns the file's text into a path, which names nothing"
    fix = "list the path itself, without {file:}"
    run.broken_import(layer.cause("instructions", "{file:"), file, reason, fix, entries.RELATIVE)


def _negation(run: Run, layout: Layout, cause: Cause, entry: str) -> None:
    reason = f"the `instructions` entry {entry} leaves nothing out: entries only add files"
    problem = Problem(
        Code.BAD_GLOB, reason, "narrow the other patterns", (cause,), entries.RELATIVE
    )
    for path in entries.files_named(run, layout, entry[1:]):
        run.notice(path, None, problem)


def _slip(run: Run, layout: Layout, layer: Layer, entry: str) -> tuple[str, str, list[str]] | None:
    """Give a likely misunderstanding behind an entry, its fix, and the files that were meant."""
    tree, beside = run.tree, paths.parent(layer.path)
    if variable := _HOME_VARIABLE.match(entry):
        right = f"~/{entry[variable.end() :]}"
        return (
            "variables are not expanded",
            f"write {right}",
            entries.files_named(run, layout, right),
        )
    for pattern, replacement, why in _MISWRITTEN:
        right = re.sub(pattern, replacement, entry)
        if right not in ("", entry) and (meant := entries.files_named(run, layout, right)):
            return why, f"write {right}", meant
    if tree.is_folder(folder := layout.locate(entry, layout.root)):
        meant = entries.matches(tree, folder, "*.md")
        return "it names a folder", f"write {entry.rstrip('/')}/*.md", meant
    if entries.is_rooted(entry):
        if not entries.has_wildcards(entry.rpartition("/")[0]):
            return None
        top = paths.upward(path := layout.locate(entry, beside))[-1]
        why = "an absolute or ~/ entry takes wildcards in its last segment only"
        return why, "give each folder its own entry", entries.matches(tree, top, path[len(top) :])
    if beside not in layout.chain and (meant := entries.matches(tree, beside, entry)):
        why = "it is matched from the project's folders, not from the config file's"
        return why, f"write {run.show(paths.join(beside, entry))}", meant
    return None
