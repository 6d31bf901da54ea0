"""Work out what the user means by a target: a path, a name, or a quoted sentence."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.engine.limits import limits_passed
from whyload.engine.pointers import pointed_at
from whyload.engine.survey import files_in, skill_holding
from whyload.engine.unmodelled import unmodelled_in
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain.sentences import line_holding, normalize
from whyload.model import TEXT_KINDS, Candidate, Cause, Kind, Trace
from whyload.runs.naming import SKILL_FILE, name_in
from whyload.wording import clip, nearest, series

_NAMED_KINDS = (Kind.SKILL, Kind.AGENT, Kind.PROMPT, Kind.MCP)


class TargetKind(StrEnum):
    PATH = "path"
    NAME = "name"
    SENTENCE = "sentence"
    PLUGIN = "plugin"


class Target(Struct, frozen=True):
    text: str
    kind: TargetKind
    places: tuple[Cause, ...]


def bare_name(text: str) -> str:
    """Drop the sign that calls a name in a prompt, and put it in a form that compares."""
    return text.lstrip("/$@").casefold()


def is_package_source(path: str) -> bool:
    return "/.apm/" in path


def as_path(workspace: Workspace, text: str) -> Target | None:
    if not text.strip() or "\0" in text:
        return None
    path, tree = workspace.locate(text), workspace.tree
    if tree.is_folder(path):
        path = paths.child(path, SKILL_FILE)
    return Target(text, TargetKind.PATH, (Cause(path),)) if tree.entry(path) else None


def with_installed_copies(workspace: Workspace, target: Target) -> Target:
    """No harness reads .apm/, so a source there stands for the files that are installed from it."""
    source = target.places[0].path
    if not is_package_source(source) or not workspace.has_packages:
        return target
    from whyload.packages.status import copies_of

    return replace(target, places=(*target.places, *map(Cause, copies_of(workspace, source))))


def is_name(text: str, traces: Sequence[Trace]) -> bool:
    return bare_name(text) in _names(traces, (*_NAMED_KINDS, Kind.RULE))


def as_name_or_sentence(
    workspace: Workspace, text: str, traces: Sequence[Trace], is_quotation: bool = False
) -> Target:
    names = {} if is_quotation else _names(traces, _NAMED_KINDS)
    # A rule that loads would hide a silent skill of the same name, so the skill comes first.
    rules = {} if is_quotation else _names(traces, (Kind.RULE,))
    if found := (rules | names).get(bare_name(text)):
        return Target(text, TargetKind.NAME, tuple(map(Cause, found)))
    files = _context_files(workspace, traces)
    # One word is far more likely a misspelt name than a quotation.
    guesses = _near_names(workspace, text, names, files)
    if (sentence := normalize(text)) and (is_quotation or " " in sentence or not guesses):
        lines = {file: line_holding(_searchable(workspace, file), sentence) for file in files}
        if places := tuple(Cause(file, line) for file, line in lines.items() if line):
            return Target(text, TargetKind.SENTENCE, places)
    error = _not_found(workspace, text, guesses or nearest(clip(text, 200), rules), files)
    for limit in limits_passed(traces, workspace.survey)[:1]:
        error.details.append(
            f"it may be in {workspace.env.display(limit.path)}: {limit.problem.reason}"
        )
    raise error


def _searchable(workspace: Workspace, file: str) -> str:
    """Drop the NULs of UTF-16, so that the verdict can name the encoding."""
    return (workspace.tree.text(file) or "").replace("\0", "")


def candidate_for(workspace: Workspace, path: str) -> Candidate:
    """`path` as a candidate, even if nothing about it looks like context."""
    env = workspace.env
    top = env.root if paths.is_within(path, env.root) else paths.upward(path)[-1]
    if known := workspace.classifier.classify(path, top):
        return known
    is_bundled = skill_holding(workspace.tree, path, env.root) not in (None, f"{env.root}/SKILL.md")
    return Candidate(path, Kind.RESOURCE if is_bundled else Kind.INSTRUCTION)


def _names(traces: Sequence[Trace], kinds: Sequence[Kind]) -> dict[str, dict[str, None]]:
    """Group the files by the name that a harness gives them, and by the one in the path."""
    names: dict[str, dict[str, None]] = {}
    for decision in (d for trace in traces for d in trace.decisions if d.kind in kinds):
        path = decision.path
        for name in (decision.name, None if decision.kind is Kind.MCP else name_in(path)):
            if name:
                names.setdefault(name.casefold(), {})[path] = None
    return names


def _context_files(workspace: Workspace, traces: Sequence[Trace]) -> list[str]:
    """List every file with a decision, and the prose that instruction files point to."""
    tree, root = workspace.tree, workspace.env.root
    kinds = {d.path: d.kind for trace in traces for d in trace.decisions}
    sources = [path for path, kind in kinds.items() if kind in TEXT_KINDS]
    linked = [target for source in sources for target, _ in pointed_at(tree, source, root)]
    prose = [path for path in linked if path.endswith((".md", ".mdc", ".mdx", ".txt", ".rst"))]
    return list(dict.fromkeys([*kinds, *prose]))


def _near_names(
    workspace: Workspace, text: str, names: Iterable[str], files: list[str]
) -> list[str]:
    shown = [workspace.env.display(file) for file in files]
    by_name = [path for path in shown if paths.name(path).casefold() == text.casefold()]
    return by_name[:3] or nearest(clip(text, 200), [*names, *shown], most=3)


def _not_found(
    workspace: Workspace, text: str, guesses: list[str], files: list[str]
) -> WhyloadError:
    message = f"{clip(text, 80)!r} is no file, skill or subagent here, and is in no context file"
    if agents := dict.fromkeys(one.agent for one in unmodelled_in(workspace.tree, workspace.env)):
        message += f" that whyload reads; it does not model {series(agents)}"
    if workspace.tree.is_folder(workspace.locate(text)):
        message = f"{text!r} is a folder"
    if " " in text.strip():
        guesses = guesses or _near_lines(workspace, text, files)
    elif not guesses:
        ending = f"/{paths.name(text)}".casefold()
        every = files_in(workspace.tree, workspace.survey.workable)
        guesses = [workspace.env.display(f) for f in every if f.casefold().endswith(ending)][:3]
    hint = (
        "name a file, a skill or a subagent, or quote a sentence; `whyload show --all` lists them"
    )
    return WhyloadError(message, f"did you mean {series(guesses, 'or')}?" if guesses else hint)


def _near_lines(workspace: Workspace, text: str, files: list[str]) -> list[str]:
    """List the line that shares the most words with a misquotation, if it shares most of them."""
    words = set(normalize(text).split())
    best, most = [], len(words) * 0.6
    for file in files:
        for number, line in enumerate((workspace.tree.text(file) or "").split("\n"), 1):
            shared = len(words.intersection(line.casefold().replace("`", "").rstrip(".").split()))
            if shared > most:
                place = f"{workspace.env.display(file)}:{number}"
                best, most = [f'"{clip(line, 80)}" at {place}'], shared
    return best
