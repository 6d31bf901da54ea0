"""{file:} and {env:} in Markdown, and the limits on them in a project's files."""

import re

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.harnesses.kilo.facts import FACTS
from whyload.harnesses.kilo.layout import KiloLayout
from whyload.harnesses.opencode.config import BadReference, is_commented_out
from whyload.model import Cause, Code, Item, Piece, Problem
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.tree import READ_LIMIT

FILLED = FACTS.observed(
    "imports",
    "{file:PATH} in an instruction file, a rule, a skill or a subagent is replaced by that file, "
    "one level deep, even in a code block. A missing file leaves nothing. A line that starts with "
    "// is left alone, and @paths and links load nothing.",
    *("references", "imports", "default-agent"),
)
CONFINED = FACTS.observed(
    "trust",
    "A project's file is dropped whole if it has an {env:}, has a {file:} that leaves the project, "
    "or is itself outside the project, even through a link. Without git the project is the launch "
    "folder. Personal files have no such limits.",
    *("references", "invalid-files", "no-git-root"),
)

REFERENCE = regex(r"\{(env|file):([^{}]+)\}")


def is_inside(run: Run, path: str, bound: str) -> bool:
    return paths.is_within(run.tree.resolve(path) or path, run.tree.resolve(bound) or bound)


def check_allowed(run: Run, path: str, found: re.Match[str], bound: str) -> None:
    """Raise BadReference for a reference that a project's file may not have."""
    if found[1] == "env":
        fix = "remove it, or move that text to a personal file"
        raise BadReference(found, "a project's file may not use", fix)
    target = run.use(KiloLayout).locate(found[2], paths.parent(path))
    if run.tree.exists(target) and not is_inside(run, target, bound):
        raise BadReference(found, "is outside the project", "copy that file into the project")


def reject_if_outside(run: Run, item: Item, bound: str | None) -> bool:
    if bound is None or is_inside(run, item.path, bound):
        return False
    reason = f"it reads a project's files only inside {run.show(bound)}, and this one is outside"
    code = Code.LINK_REFUSED if paths.is_within(item.path, bound) else Code.UNTRUSTED
    fix = "copy it into the project, or bring it in through a personal config"
    run.reject(item, Problem(code, reason, fix, fact=CONFINED))
    return True


def filled(run: Run, item: Item, text: str, bound: str | None) -> list[Piece] | None:
    """Fill in `text`, which ends the file. Return None once the file has been rejected."""
    try:
        return _pieces(run, item.path, text, bound)
    except LimitError as error:
        run.give_up(item, error)
    except BadReference as error:
        line = error.line + (run.tree.text(item.path) or text).count("\n") - text.count("\n")
        reason, causes = f"it is dropped whole: it {error.fault}", (Cause(item.path, line),)
        run.reject(item, Problem(Code.BROKEN_IMPORT, reason, error.fix, causes, CONFINED))
    return None


def _pieces(run: Run, path: str, text: str, bound: str | None) -> list[Piece]:
    pieces, start, room = [], 0, READ_LIMIT
    for found in REFERENCE.finditer(text):
        if is_commented_out(found) or (bound and text.endswith("$", 0, found.start())):
            continue
        if bound:
            check_allowed(run, path, found, bound)
        pieces += [Piece(path, text[start : found.start()]), _value_of(run, path, found)]
        start = found.end()
        if (room := room - len(pieces[-1].text)) < 0:
            raise LimitError(f"it inlines more than whyload's limit of {READ_LIMIT:,} bytes")
    return [piece for piece in (*pieces, Piece(path, text[start:])) if piece.text]


def _value_of(run: Run, path: str, found: re.Match[str]) -> Piece:
    if found[1] == "env":
        return Piece(path, run.env.variables.get(found[2], ""))
    target = run.use(KiloLayout).locate(found[2], paths.parent(path))
    if (content := run.tree.text(target)) is None:
        reason = f"{found[0]} names no file, and is replaced by nothing"
        fix = "correct the path, which starts at this file's folder"
        run.broken_import(run.place(path, found[0]), None, reason, fix, FILLED)
    return Piece(target, javascript.trim(content or ""))
