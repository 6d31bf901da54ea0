"""Repairs that bring a file in through an import."""

import re
from collections.abc import Iterator
from contextlib import suppress

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats import blocks
from whyload.formats.lines import line_end
from whyload.model import Cause, Kind
from whyload.regexes import regex
from whyload.repair.referring import ways_to
from whyload.repair.subject import Repair, Subject
from whyload.spec.harness import SHARED_FILE, is_private_name
from whyload.wording import plural

_GLUED_IMPORT = regex(r"(?<!\S)(@\S*?\w)([.,;:!?)\]}]+)(?!\S)")
_MENTION = regex(r"(?<!\S)@(?:import |include )?(\S+)")


def imports(subject: Subject) -> Iterator[Repair]:
    """Bring an instruction file in through one that the harness does read."""
    path = subject.path
    if subject.candidate.kind is not Kind.INSTRUCTION or is_private_name(paths.name(path)):
        return
    is_shared_file = paths.name(path) == SHARED_FILE
    owner = subject.candidate.owner or subject.workspace.env.root
    folder = paths.parent(path) if is_shared_file else owner
    ways = ways_to(subject, path)
    usual, *others = ways.instruction_files(folder)
    # A file that exists comes first, since a new one may take its place.
    hosts = dict.fromkeys([*filter(subject.tree.entry, [usual, *others]), usual])
    safe = [usual] if is_shared_file else []
    if safe and _is_read_twice(subject, usual):
        safe[:0] = ways.rule_files(folder)
    for host in dict.fromkeys([*safe[:-1], *hosts]):
        if line := ways.import_line(host):
            yield _import_in(subject, host, line, is_safe=host in safe)


def _is_read_twice(subject: Subject, host: str) -> bool:
    written = paths.relative(host, paths.parent(subject.path))
    return any(
        other.can_import(host, subject.path) and any(p.pattern == written for p in other.places)
        for other in subject.other_readers
    )


def _import_in(subject: Subject, host: str, line: str, is_safe: bool) -> Repair:
    shown = subject.show(host)
    if not subject.tree.entry(host):
        changes = {host: f"{line}\n".encode()}
        return Repair(f"create {shown} with the line {line}", {**changes}, is_safe=is_safe)
    imported = subject.text(subject.path)

    def with_import(text: str) -> str:
        end, text = line_end(text), _without_guide(text, imported)
        ended = text if text.endswith(end) else text + end
        return f"{ended}{end}{line}{end}" if text else line + end

    summary = f"add the line {line} to {subject.show(subject.real(host))}"
    if _without_guide(subject.text(host), imported) != subject.text(host):
        summary += f", in place of its {blocks.GUIDE} block"
    return Repair(summary, subject.edited(host, with_import), is_safe=is_safe)


def _without_guide(host: str, imported: str) -> str:
    """`init` gave the host a block of its own for want of this import, which now brings one."""
    with suppress(WhyloadError):
        own, other = (blocks.find(text, blocks.GUIDE) for text in (host, imported))
        if own and other and not (own.is_edited or other.is_edited):
            return blocks.without_block(host, blocks.GUIDE)
    return host


def glued_lines(subject: Subject, path: str) -> list[int]:
    """List the blamed lines in `path` where punctuation hides the import of a file."""
    lines = subject.text(path).split("\n")
    numbers = sorted({c.line for c in subject.lines if c.path == path and c.line})
    return [
        n
        for n in numbers
        if n <= len(lines) and _spaced(subject, path, lines[n - 1]) != lines[n - 1]
    ]


def _spaced(subject: Subject, path: str, line: str) -> str:
    def spaced(found: re.Match[str]) -> str:
        target = paths.join(paths.parent(subject.real(path)), found[1][1:])
        return f"{found[1]} {found[2]}" if subject.tree.is_file(target) else found[0]

    return _GLUED_IMPORT.sub(spaced, line)


def spaced_imports(subject: Subject) -> Iterator[Repair]:
    for path in subject.blamed:
        if numbers := glued_lines(subject, path):
            yield _with_spaces(subject, path, numbers)


def _with_spaces(subject: Subject, path: str, numbers: list[int]) -> Repair:
    wanted = set(numbers)

    def edit(text: str) -> str:
        lines = enumerate(text.split("\n"), 1)
        return "\n".join(_spaced(subject, path, line) if n in wanted else line for n, line in lines)

    summary = (
        f"put a space between the import at {subject.show(path)}:{numbers[0]} and its punctuation"
    )
    if len(numbers) > 1:
        summary += f", and likewise on {plural(len(numbers) - 1, 'more line')}"
    return Repair(summary, subject.edited(path, edit), is_safe=path == subject.path)


def corrected_imports(subject: Subject) -> Iterator[Repair]:
    """Rewrite an import that names the file in the wrong folder, letter case or syntax."""
    name = paths.name(subject.path).casefold()
    for place in (place for place in subject.lines if place.path != subject.path):
        line = "".join(subject.text(place.path).split("\n")[(place.line or 1) - 1 :][:1])
        right = f"@{paths.relative(subject.path, paths.parent(subject.real(place.path)))}"
        for found in _MENTION.finditer(line):
            if paths.name(found[1]).casefold() == name and found[0] != right:
                yield replacement(subject, place, found[0], right)


def replacement(subject: Subject, place: Cause, old: str, new: str) -> Repair:
    alone = re.compile(rf"(?<![\w-]){re.escape(old)}(?![\w-])")
    changes = subject.with_line(place, lambda line: alone.sub(lambda _: new, line, count=1))
    return Repair(f"change `{old}` to `{new}` at {subject.show_line(place)}", changes)
