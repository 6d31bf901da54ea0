"""Turn what the user names, a proposal or a section with its new home, into a move."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.advice.advise import Adviser
from whyload.advice.candidates import Candidate
from whyload.advice.documents import document_path
from whyload.advice.homes import Home, Move
from whyload.advice.managed import Managed
from whyload.advice.prose import slug
from whyload.advice.reference import Genre, when_to_read
from whyload.advice.sections import Section, sections
from whyload.advice.tasks import describe
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError, all_of
from whyload.globs import from_root
from whyload.spec.harness import Harness
from whyload.wording import nearest, series


class MoveRequest(Struct, frozen=True, kw_only=True):
    """`whats` are ids of proposals, headings, FILE#HEADING or FILE:LINE. The rest overrides."""

    whats: tuple[str, ...]
    home: Home | None = None
    globs: tuple[str, ...] = ()
    name: str | None = None
    description: str | None = None


def moves_for(
    workspace: Workspace, request: MoveRequest, harnesses: Sequence[Harness]
) -> list[Move]:
    adviser = Adviser(workspace, harnesses)
    whats = [one for what in request.whats for one in _split_ids(adviser, what)]
    if len(set(whats)) > 1 and (request.name or request.description):
        raise WhyloadError("--name and --description are for one section", "move them one by one")
    return all_of(lambda what: _move_for(workspace, adviser, what, request), whats)


def _split_ids(adviser: Adviser, what: str) -> list[str]:
    """Ids may be joined with commas, as agents are. A heading may hold a comma of its own."""
    parts = what.split(",")
    return parts if all(map(adviser.candidates.ids.find, parts)) else [what]


def _move_for(workspace: Workspace, adviser: Adviser, what: str, request: MoveRequest) -> Move:
    section, candidate = _named(workspace, adviser, what)
    home = request.home or (Home.RULE if request.globs else None)
    options = [o for o in (candidate.options if candidate else ()) if home in (None, o.move.home)]
    if candidate and options:
        move = (options[0] if home else adviser.best_option(candidate)).move
    elif home:
        move = _plain_move(section, home)
    else:
        hint = "name its new home with --to, or scope it with --glob"
        raise WhyloadError(f"no move is proposed for {what}", hint)
    globs = from_root(request.globs or move.globs)
    if (move.home is Home.RULE) != bool(globs):
        hint = "give --glob for a rule, with a pattern that leaves some files out"
        raise WhyloadError("a rule needs a scope, and only a rule takes one", hint)
    name = request.name or move.name
    if not re.fullmatch(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*", name):
        hint = "give --name: lower-case ASCII words joined by hyphens, 64 characters at most"
        raise WhyloadError(f"not every agent takes the name {name!r}", hint)
    if move.home is Home.DOCUMENT and not move.by_import:
        move = replace(move, document=document_path(workspace, name))
    description = " ".join((request.description or move.description).split())
    return replace(move, name=name, globs=globs, description=description)


def _plain_move(section: Section, home: Home) -> Move:
    """Build the move to a home that `advise` did not propose."""
    if home is Home.DOCUMENT:
        section = section.without_break()
        description = when_to_read(Genre.OTHER, section, ())
    else:
        description = describe(section, home)
    return Move(section=section, home=home, name=slug(section.title), description=description)


def _named(workspace: Workspace, adviser: Adviser, what: str) -> tuple[Section, Candidate | None]:
    """An id names a proposal, which may join neighbours. A heading names just its section."""
    candidates = adviser.candidates
    if section := candidates.ids.find(what):
        identity = candidates.ids.of[section]
        found = next((one for one in candidates.all if one.id == identity), None)
        return (found.section if found else section), found
    if overflow := next((one for one in candidates.overflows if one.id == what), None):
        return overflow.section, overflow
    section = _section(workspace, what, candidates.all)
    return section, next((one for one in candidates.all if one.section == section), None)


def _section(workspace: Workspace, what: str, proposals: list[Candidate]) -> Section:
    files = list(dict.fromkeys(proposal.section.path for proposal in proposals))
    heading = what
    named = re.fullmatch(r"(.+?)(?:#(.+)|:(\d{1,9}))", what)
    if named and workspace.tree.is_file(path := workspace.locate(named[1])):
        files, heading = [workspace.tree.resolve(path) or path], named[2]
        if not paths.is_within(files[0], workspace.env.root):
            raise WhyloadError(f"{named[1]} is outside the project", "move it by hand")
    every = [s for file in files for s in _sections_of(file, workspace.tree.text(file) or "")]
    if heading is None and named:
        found = [s for s in every if s.start <= int(named[3]) <= s.end][-1:]
    else:
        wanted = heading.lstrip("# ").casefold()
        found = [s for s in every if s.title and wanted in (s.title.casefold(), slug(s.title))]
    if len({section.text for section in found}) > 1:
        places = series((f"{workspace.env.display(s.path)}:{s.start}" for s in found), "or")
        raise WhyloadError(f"{what!r} names more than one section", f"say {places}")
    if not found:
        _check_form(workspace, what, named)
        guesses = nearest(what, [*(p.id for p in proposals), *(s.title for s in every)], most=3)
        guesses = [guess for guess in guesses if guess]
        hint = f"did you mean {series(guesses, 'or')}?" if guesses else "see `whyload advise --all`"
        raise WhyloadError(f"no proposal or section is called {what!r}", hint)
    return found[0]


def _check_form(workspace: Workspace, what: str, named: re.Match[str] | None) -> None:
    """Raise an error if `what` finds no section because of the way that it names a file."""
    if workspace.tree.is_file(workspace.locate(what)):
        raise WhyloadError(
            f"{what} is a whole file", f"name a section: {what}#HEADING or {what}:LINE"
        )
    if named and not workspace.tree.is_file(workspace.locate(named[1])):
        if paths.suffix(named[1]):
            raise WhyloadError(f"there is no file {named[1]}", "check its path and letter case")
    elif named and named[3]:
        raise WhyloadError(
            f"no section of {named[1]} has a line {named[3]}", "name a line of its text"
        )


def _sections_of(path: str, text: str) -> list[Section]:
    managed = Managed.blocks_in(text)
    return [managed.trim(section).without_outer_tags() for section in sections(path, text)]
