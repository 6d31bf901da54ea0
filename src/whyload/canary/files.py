"""The files that should get a token, and those that have one."""

from collections.abc import Iterable

from whyload import paths
from whyload.canary.tokens import TOKEN, mark_in, path_mark, planted_in
from whyload.engine.survey import files_in
from whyload.engine.workspace import Workspace
from whyload.model import Kind
from whyload.spec.harness import Harness

_MARKED = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL, Kind.AGENT, Kind.PROMPT, Kind.RESOURCE)
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt")


def context_files(workspace: Workspace, harnesses: list[Harness]) -> list[str]:
    """List the project's context files and their imports, but no code or data of a skill."""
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


def planted(workspace: Workspace) -> dict[str, str]:
    """Find each marked file's token. An import may be gone by now, so all prose is read."""
    others = (f for f in files_in(workspace.tree, workspace.survey.folders) if _is_prose(f))
    context = set(_own(workspace, (c.path for c in workspace.survey.candidates)))
    files = sorted(context.union(_own(workspace, others)))
    texts = ((file, workspace.tree.text(file) or "") for file in files)
    found = {
        file: planted_in(text, path_mark(workspace.env.root, file), is_context=file in context)
        for file, text in texts
        if TOKEN.search(text)
    }
    marks = {path_mark(workspace.env.root, file): file for file in files} if found else {}
    return {
        file: token
        for file, token in found.items()
        # A log can hold nothing but the token of another file.
        if token and (file in context or marks.get(mark_in(token), file) == file)
    }


def twins_among(workspace: Workspace, harnesses: list[Harness], files: list[str]) -> dict[str, str]:
    """Map each file that a harness leaves out as a duplicate to the file that it repeats."""
    real, known = workspace.tree.resolve, set(files)
    decisions = (d for harness in harnesses for d in workspace.surveyed(harness).decisions)
    pairs = ((real(d.path) or d.path, real(d.via) or d.via) for d in decisions if d.via)
    return {file: twin for file, twin in pairs if twin in known and twin != file}


def _own(workspace: Workspace, files: Iterable[str]) -> list[str]:
    tree, root = workspace.tree, workspace.env.root
    real = {tree.resolve(file) or file for file in files}
    return sorted(file for file in real if paths.is_within(file, root) and tree.is_file(file))


def _is_prose(file: str) -> bool:
    return paths.suffix(file).lower() in _PROSE
