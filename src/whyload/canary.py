"""Mark each context file with a token, find the tokens in any log, and take them out again.

A token is WHYLOAD-, a hash of the file's path, a number for this planting, and a letter that says
which line ends came with it. So the files themselves are the only record that is needed.
"""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

from msgspec import Struct

from whyload import paths
from whyload.changes import Plan
from whyload.errors import WhyloadError
from whyload.formats.frontmatter import FENCED
from whyload.load.survey import project_files
from whyload.load.workspace import Workspace
from whyload.model import Kind, Part, Trace
from whyload.session import Harness

_STEM = r"WHYLOAD-[0-9A-F]{8}-[0-9A-F]{4}"
TOKEN = re.compile(rf"{_STEM}[TENS]")
_TOKEN_LENGTH = 22
_PLANTED = re.compile(
    rf"(?:\A|(?<=\n)|(?<=\A\xef\xbb\xbf)){_STEM}T(?:\r?\n){{0,2}}"  # at the top
    rf"|(?<=\n)(?:\r?\n)?{_STEM}E(?:\r?\n|\Z)"  # at the end
    rf"|(?:\r?\n){{1,2}}{_STEM}N(?=\r?\n|\Z)"  # at an end that had no line end
    rf"|{_STEM}S ?"  # in a TOML string
    rf"|{TOKEN.pattern}"  # moved since
)
_BOM = "\xef\xbb\xbf"  # files are read as Latin-1, so that any bytes survive
_TOML_TEXT = re.compile(
    r"(?m)^[ \t]*(?:prompt|developer_instructions)[ \t]*=[ \t]*"
    r"""(?:(?:\"{3}|'{3})(?:\r?\n)?|["'])"""
)
_MARKED = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL, Kind.AGENT, Kind.PROMPT, Kind.RESOURCE)
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_CHUNK = 1 << 20


class Planting(Struct, frozen=True):
    plan: Plan
    tokens: dict[str, str]  # by file, those from before included
    skipped: dict[str, str]  # by file, the reason


def plant(workspace: Workspace, harnesses: list[Harness]) -> Planting:
    """A token goes at the top of the body, where no cap cuts it and no open comment hides it.

    The load model then checks each file. Where the token is lost or changes what loads, the end
    of the file is tried, and after that the file is left alone.
    """
    before = _outcomes(workspace, harnesses)
    present, number = planted(workspace), secrets.token_hex(2).upper()
    files = [file for file in context_files(workspace, harnesses) if file not in present]
    twins = _twins(workspace, harnesses)
    stems = {file: f"{_path_mark(workspace, twins.get(file, file))}-{number}" for file in files}
    skipped = {file: reason for file in files if (reason := _obstacle(workspace, file))}
    at_top = {file: True for file in files if file not in skipped}
    while True:
        plan = Plan(workspace.tree, workspace.env.root)
        for file, is_top in at_top.items():
            plan.set(file, _with_token(file, _read(workspace, file), stems[file], is_top))
        after = _outcomes(workspace.over(plan.overlay()), harnesses)
        if not (upset := _upset(workspace, before, after, at_top)):
            break
        for file, harness_id in upset.items():
            if at_top.pop(file):
                at_top[file] = False
            else:
                skipped[file] = f"a token would be lost, or change what {harness_id} loads"
    return Planting(plan, planted(workspace.over(plan.overlay())), skipped)


def remove(workspace: Workspace) -> Plan:
    plan = Plan(workspace.tree, workspace.env.root)
    for file in planted(workspace):
        plan.set(file, _PLANTED.sub("", _read(workspace, file)).encode("latin-1"))
    return plan


def planted(workspace: Workspace) -> dict[str, str]:
    """Each marked file's token. An import may have been taken out since, so all prose is read."""
    others = (f for f in project_files(workspace.tree, workspace.survey) if _is_prose(f))
    context = set(_own(workspace, (c.path for c in workspace.survey.candidates)))
    files = sorted(context.union(_own(workspace, others)))
    found = {file: TOKEN.search(workspace.tree.text(file) or "") for file in files}
    return {
        file: token[0]
        for file, token in found.items()
        # A log or a note that quotes a token was not planted in.
        if token and (file in context or _path_mark(workspace, file) in token[0])
    }


def expected(workspace: Workspace, harnesses: list[Harness]) -> dict[str, str]:
    """What to look for, by file. Once the tokens are removed, the part that a path gives."""
    files = context_files(workspace, harnesses)
    return planted(workspace) or {file: _path_mark(workspace, file) for file in files}


def scan(log: IO[bytes]) -> Counter[str]:
    """Every token in a stream of any size, whether it is text, UTF-16 or a database."""
    counts, rest = Counter[str](), ""
    while chunk := log.read(_CHUNK):
        text = rest + chunk.replace(b"\0", b"").decode("latin-1")
        counts.update(TOKEN.findall(text))
        rest = text[1 - _TOKEN_LENGTH :]
    return counts


def context_files(workspace: Workspace, harnesses: list[Harness]) -> list[str]:
    """The project's own, with what they import. Code and data that a skill bundles are left out."""
    found = [
        c.path
        for c in workspace.survey.candidates
        if c.kind in _MARKED and not c.aside and (c.kind is not Kind.RESOURCE or _is_prose(c.path))
    ]
    for trace in map(workspace.surveyed, harnesses):
        loads = [load for load in (*trace.loads, *trace.later_loads) if load.kind in _MARKED]
        found += [piece.path for load in loads for piece in load.pieces if _is_prose(piece.path)]
    aside = {c.path for c in workspace.survey.candidates if c.aside}
    at_launch = {load.path for h in harnesses for load in workspace.surveyed(h).loads}
    return _own(workspace, [f for f in found if f not in aside or f in at_launch])


def _own(workspace: Workspace, files: Iterable[str]) -> list[str]:
    tree, root = workspace.tree, workspace.env.root
    real = {tree.resolve(file) or file for file in files}
    return sorted(file for file in real if paths.is_within(file, root) and tree.is_file(file))


def _is_prose(file: str) -> bool:
    return paths.suffix(file).lower() in _PROSE


def _path_mark(workspace: Workspace, file: str) -> str:
    name = paths.relative(file, workspace.env.root).encode(errors="replace")
    return f"WHYLOAD-{hashlib.sha256(name).hexdigest()[:8].upper()}"


def _twins(workspace: Workspace, harnesses: list[Harness]) -> dict[str, str]:
    """Files that a harness sends once because they are alike must stay alike."""
    real = workspace.tree.resolve
    decisions = (d for harness in harnesses for d in workspace.surveyed(harness).decisions)
    return {real(d.path) or d.path: real(d.via) or d.via for d in decisions if d.via}


def _read(workspace: Workspace, file: str) -> str:
    return workspace.tree.read(file).decode("latin-1")


def _obstacle(workspace: Workspace, file: str) -> str | None:
    try:
        text = _read(workspace, file)
        Plan(workspace.tree, workspace.env.root).set(file, b"")
    except (OSError, WhyloadError):
        return "it cannot be read or changed"
    if "\0" in text:
        return "it is UTF-16 or binary"
    if not text.removeprefix(_BOM).strip():
        return "it is empty"
    if file.endswith(".toml"):
        return None if _TOML_TEXT.search(text) else "it holds no prompt"
    return "it is not prose" if file.endswith((".json", ".jsonc", ".yaml", ".yml")) else None


def _with_token(file: str, text: str, stem: str, is_top: bool) -> bytes:
    end = "\r\n" if "\r\n" in text or text.endswith("\r") else "\n"
    start = len(_BOM) if text.startswith(_BOM) else 0
    header = FENCED.match(text, start)
    has_room = header[0].endswith("\n") if header else not text.startswith("---", start)
    if file.endswith(".toml") and (opening := _TOML_TEXT.search(text)):
        at, addition = opening.end(), f"{stem}S "
    elif is_top and has_room:
        at, addition = header.end() if header else start, f"{stem}T{end}{end}"
    else:
        at = len(text)
        addition = f"{end}{stem}E{end}" if text.endswith("\n") else f"{end}{end}{stem}N"
    return (text[:at] + addition + text[at:]).encode("latin-1")


class _Outcome(Struct, frozen=True):
    """What a token must leave as it is, and the text that must then hold it."""

    state: tuple[object, ...]
    text: str


_Outcomes = dict[tuple[str, str, str | None], _Outcome]


def _outcomes(workspace: Workspace, harnesses: list[Harness]) -> _Outcomes:
    traces = map(workspace.surveyed, harnesses)
    return {key: outcome for trace in traces for key, outcome in _outcomes_in(trace)}


def _outcomes_in(trace: Trace) -> Iterator[tuple[tuple[str, str, str | None], _Outcome]]:
    loads = (*trace.loads, *trace.later_loads)
    # A description that is made from the body's first lines may gain the token, and lose nothing.
    listed = (load for load in loads if load.part is Part.LISTING)
    listings = {load.path: TOKEN.sub("", load.text).split() for load in listed}
    imports = {load.path: load.imports for load in loads if load.part is Part.TEXT}
    for found in trace.decisions:
        decision = found.if_launched or found
        state = (decision.status, decision.tier, decision.code, decision.via)
        extra = (listings.get(found.path), imports.get(found.path))
        yield (trace.harness, found.path, found.name), _Outcome((*state, *extra), decision.text)


def _upset(
    workspace: Workspace, before: _Outcomes, after: _Outcomes, marked: Iterable[str]
) -> dict[str, str]:
    """The marked files that fare differently, each with a harness in which it does."""
    files, upset = set(marked), {}
    for key in sorted(before.keys() | after.keys(), key=str):
        old, new = before.get(key), after.get(key)
        is_same = old and new and old.state == new.state
        is_lost = old and new and old.text.strip() and not TOKEN.search(new.text)
        if (is_lost or not is_same) and (file := workspace.tree.resolve(key[1])) in files:
            upset[file or key[1]] = key[0]
    return upset
