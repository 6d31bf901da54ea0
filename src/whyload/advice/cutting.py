"""Take sections out of a file, and leave in the place of each what is to stay."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from whyload import paths
from whyload.advice.documents import pointer_line
from whyload.advice.homes import Home, Move
from whyload.advice.links import anchors_of
from whyload.advice.makeup import makeup_of
from whyload.advice.sections import Section, headings_of, joins_neighbours, lines_of
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal, WhyloadError
from whyload.formats.frontmatter import BOM
from whyload.formats.lines import line_end
from whyload.placement.placing import editing

Line = tuple[int | None, str]  # its number in the file as it was, if it had one, and its text


class Cut(Struct, frozen=True):
    section: Section
    left: tuple[Line, ...] = ()


def cuts_for(workspace: Workspace, move: Move, twins: Sequence[Section]) -> list[Cut]:
    parts = (move.section, *twins)
    cuts = [Cut(part, tuple(_left_by(workspace, move, part))) for part in parts]
    return [*cuts, *map(Cut, move.further)]


def _left_by(workspace: Workspace, move: Move, section: Section) -> Iterator[Line]:
    if move.home not in (Home.SKILL, Home.DOCUMENT):
        return
    # With no heading it would become part of the section above, and move when that does.
    if section.level:
        number = None if joins_neighbours(section) else section.start
        yield number, f"{'#' * section.level} {section.title}"
    if not move.document:
        yield None, f"Use the `{move.name}` skill."
        return
    if section.level:
        yield None, ""
    yield None, pointer_line(move.description, move.document, section.path, workspace.env.root)
    if move.keeps_rules:
        yield from _rules_of(workspace, section)


def _rules_of(workspace: Workspace, section: Section) -> list[Line]:
    """A document may go unread, so the rules among its text stay in every request too."""
    makeup = makeup_of(workspace.tree, section.path)
    if (numbers := makeup.lines_to_keep(section)) is None:
        first = next(rule.line for rule in makeup.rules_in(section) if not rule.lines)
        reason = (
            f"{workspace.env.display(section.path)}:{first} is a rule, and a document may go unread"
        )
        raise Refusal(reason, "give the rule a paragraph of its own first, which then stays")
    lines, kept, last = lines_of(section.text), list[Line](), 0
    headings = headings_of(section.text)
    peers = {section.start + at - 1 for at, level, _ in headings if level <= section.level}
    peers = {number for number in peers if lines[number - section.start].startswith("#")}
    for number in numbers:
        line, previous = lines[number - section.start], kept[-1][1] if kept else "."
        is_next_row = (
            line.startswith("|")
            and previous.startswith("|")
            and not _heads(lines[number - section.start + 1 :][:1])
        )
        if number != last + 1 and previous.strip() and not is_next_row:
            kept.append((None, ""))
        # The heading of a joined neighbour goes below the one that now stands for them all.
        kept.append((number, f"#{line}" if number in peers else line))
        last = number
    while kept and not kept[-1][1].strip():
        kept.pop()
    return kept


def _heads(following: list[str]) -> bool:
    """Say whether the row before these lines is the head of a table."""
    return bool(following) and "-" in following[0] and not following[0].strip("|-: \r\n")


def cut_out(plan: Plan, path: str, cuts: Sequence[Cut]) -> list[Line]:
    """Make all the cuts in one file, and return the lines that it has afterwards."""
    name = paths.relative(path, plan.root)
    with editing(plan, name, keep_empty=True) as file:
        old: list[Line] = list(enumerate(lines_of(file.text), 1))
        new, position, end = list[Line](), 0, line_end(file.text)
        for cut in sorted(cuts, key=lambda cut: cut.section.start):
            section = cut.section
            if section.start <= position:
                where = f"{name}:{section.start}"
                raise Refusal(f"two of the moves hold {where}", "name only the larger section")
            if text_of(old[section.start - 1 : section.end]) != section.text:
                raise WhyloadError(f"{name} is not valid UTF-8 in that section", "save it as UTF-8")
            new += old[position : section.start - 1]
            is_paragraph = bool(cut.left) and bool(section.level or section.end > section.start)
            if is_paragraph and not section.level and new and new[-1][1].strip():
                new.append((None, end))  # or the pointer would join the text above it
            new += [(number, line.rstrip("\r\n").lstrip(BOM) + end) for number, line in cut.left]
            if is_paragraph and section.end < len(old):
                new.append((None, end))
            position = section.end
        new += old[position:]
        file.text = BOM * file.text.startswith(BOM) + text_of(new).removeprefix(BOM)
    return new


def text_of(lines: Sequence[Line]) -> str:
    return "".join(line for _, line in lines)


def anchors_by_old_line(lines: Sequence[Line]) -> dict[int, str]:
    anchors = anchors_of(text_of(lines))
    return {old: anchors[new] for new, (old, _) in enumerate(lines, 1) if old and new in anchors}
