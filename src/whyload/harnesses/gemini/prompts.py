"""What the user's message pulls in: `@path` mentions, and a command's injections."""

import re
import shlex
from collections.abc import Iterator

from whyload import paths
from whyload.errors import ParseError
from whyload.formats import javascript
from whyload.harnesses.gemini.workspace import Workspace
from whyload.model import Item, Piece
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.runs.shell import Command

ARGUMENTS = "{{args}}"
_MENTION = regex(r"""(?<!\\)@(?:"([^"\r\n]*)"|((?:\\.|[^\s,;!?()\[\]{}."'`]|\.(?=\S))+))""")
_MAX_LINES = _MAX_LINE_LENGTH = 2000


def mentioned_files(run: Run, workspace: Workspace, prompt: str) -> list[str]:
    """List the files that the prompt attaches.

    The harness's fuzzy search for a miss is not modelled.
    """
    written = [quoted or re.sub(r"\\(.)", r"\1", bare) for quoted, bare in _MENTION.findall(prompt)]
    found = (_find(run, workspace, word) for word in written)
    files = (path for path in found if path and run.tree.is_file(path))
    return sorted({path for path in files if not workspace.refusal(path, is_read=True)})


def as_read(text: str) -> str:
    """Render a file as the read tool shows it."""
    lines = re.split(r"\r?\n", text.removeprefix("\ufeff"))[:_MAX_LINES]
    return "\n".join(javascript.head(line, _MAX_LINE_LENGTH) for line in lines)


def parts_of(template: str) -> Iterator[tuple[str, str]]:
    """Plain text, `@{…}` and `!{…}` in turn, each after its mark. Raises ParseError."""
    position, opener, brace = 0, re.compile(r"([@!])\{"), re.compile(r"[{}]")
    while opening := opener.search(template, position):
        yield "", template[position : opening.start()]
        depth = 1
        for found in brace.finditer(template, opening.end()):
            depth += 1 if found[0] == "{" else -1
            if not depth:
                break
        else:
            raise ParseError(f"a `{opening[0]}` in its prompt is never closed")
        yield opening[1], template[opening.end() : found.start()].strip()
        position = found.end()
    yield "", template[position:]


def fill(run: Run, workspace: Workspace, item: Item, template: str, arguments: str) -> list[Piece]:
    """Fill in a command's prompt as it is sent. Raises ParseError."""
    pieces: list[Piece] = []
    for mark, text in parts_of(template):
        if mark == "@" and (path := _find(run, workspace, text)):
            pieces += _injected(run, workspace, path)
        elif mark == "!":
            pieces.append(Piece(item.path, _run_shell(run, item, text, arguments)))
        else:
            written = f"@{{{text}}}" if mark else text
            pieces.append(Piece(item.path, written.replace(ARGUMENTS, arguments)))
    return pieces


def _run_shell(run: Run, item: Item, written: str, arguments: str) -> str:
    line = written.replace(ARGUMENTS, shlex.quote(arguments))
    (output,) = run.execute([Command(line, run.env.cwd)], [item])
    if output is None:
        return ""
    # The harness reports even a clean exit, as a signal numbered 0.
    ending = f"exited with code {output.status}" if output.status else "terminated by signal 0"
    return f"{(output.stdout + output.stderr).rstrip()}\n[Shell command '{line}' {ending}]"


def _find(run: Run, workspace: Workspace, written: str) -> str | None:
    for folder in workspace.folders:
        path = paths.join(folder, written)
        if run.tree.exists(path) and not workspace.refusal(path, is_read=False):
            return path
    return None


def _injected(run: Run, workspace: Workspace, path: str) -> Iterator[Piece]:
    is_folder = run.tree.is_folder(path)
    for file in run.tree.walk(path, links=False, order=str) if is_folder else [path]:
        if not workspace.refusal(file, is_read=True) and (text := run.tree.text(file)):
            yield Piece(file, as_read(text))
