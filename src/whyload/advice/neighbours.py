"""Join neighbouring sections that belong in one document."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload.advice.homes import Fit, Home
from whyload.advice.reference import SIGNATURE, Genre, heading_subject, shared_subject
from whyload.advice.sections import Hierarchy, Section

_FEWEST_ENTRIES = 4
_LONGEST_ENTRY_CHARS, _CHAPTER_CHARS = 2400, 8000
_OWN_PAGE_CHARS = 1500
_MOST_OF_A_CHAPTER = 0.7
_UNTITLED = "Reference"  # of neighbours that have no word in common
_LOOKED_UP = (Genre.REFERENCE, Genre.DESCRIPTION)
_ONE_OF_A_KIND = (Genre.LAYOUT, Genre.TROUBLE, Genre.HISTORY)


class Piece(Struct, frozen=True):
    """A stretch of a file, and the home that its words point to."""

    section: Section
    parts: tuple[Section, ...]  # the section itself, or the neighbours that it joins
    fit: Fit
    genre: Genre | None = None  # if a document could take it


def joined(pieces: Sequence[Piece], nesting: Hierarchy) -> list[Piece]:
    """`pieces` are in the order of the file."""
    related = _runs(pieces, lambda run, piece: _shared_title(run, piece, nesting))
    by_subject = [piece for run, title in related for piece in _strongest(run, title, nesting)]
    # A long row of short entries is a catalogue, though their headings have nothing in common.
    rows = _runs(by_subject, _as_catalogue)
    return [
        piece
        for run, title in rows
        for piece in ([_catalogue(run)] if title and len(run) >= _FEWEST_ENTRIES else run)
    ]


def _strongest(run: list[Piece], title: str | None, nesting: Hierarchy) -> list[Piece]:
    """Join a run, unless that would demote a long part which is worth a move by itself."""
    whole, parts = _weighed(join(run, title), nesting), [_weighed(one, nesting) for one in run]
    long = (one for one in parts if len(one.section.text) >= _OWN_PAGE_CHARS)
    is_better_apart = whole.genre is Genre.OTHER and any(p.genre is Genre.REFERENCE for p in long)
    return parts if is_better_apart else [whole]


def _weighed(piece: Piece, nesting: Hierarchy) -> Piece:
    """Demote a small part of a chapter, since moving it alone makes both harder to read."""
    above = [
        one for one in nesting.ancestors.get(piece.parts[0], ()) if not nesting.is_whole_file(one)
    ]
    is_one_of_many = piece.parts[1:] or SIGNATURE.match(piece.section.title)
    is_loose = piece.genre is Genre.DESCRIPTION or (is_one_of_many and piece.genre in _LOOKED_UP)
    if not above or not is_loose or piece.fit.home is not Home.DOCUMENT:
        return piece
    size = len(piece.section.text)
    is_enough = size >= _MOST_OF_A_CHAPTER * len(above[-1].text) or size >= _CHAPTER_CHARS
    return piece if is_enough else replace(piece, genre=Genre.OTHER)


def _runs(
    pieces: Sequence[Piece], title_with: Callable[[list[Piece], Piece], str | None]
) -> Iterator[tuple[list[Piece], str | None]]:
    """Group documents that follow one another, for as long as `title_with` finds a heading."""
    run, title = list[Piece](), None
    for piece in pieces:
        shared = title_with(run, piece) if run and _follows(run[-1], piece) else None
        if run and not shared:
            yield run, title
            run = []
        run.append(piece)
        title = shared
    if run:
        yield run, title


def _follows(last: Piece, piece: Piece) -> bool:
    is_next = (last.section.end + 1, last.section.level) == (
        piece.section.start,
        piece.section.level,
    )
    return is_next and last.fit.home is Home.DOCUMENT and piece.fit.home is Home.DOCUMENT


def _shared_title(run: list[Piece], piece: Piece, nesting: Hierarchy) -> str | None:
    """Give a heading for `run` with `piece`, or None if they do not belong together."""
    first, section = run[0], piece.section
    if Genre.OTHER in (first.genre, piece.genre) or section not in nesting.ancestors:
        return None
    if first.genre is piece.genre and piece.genre in _ONE_OF_A_KIND:
        return first.section.title
    if word := shared_subject([first.section.title, run[-1].section.title, section.title]):
        return f"{word} reference" if first.genre in _LOOKED_UP else f"{word} guide"
    above = [outer for outer in nesting.ancestors[section] if not nesting.is_whole_file(outer)]
    if above and first.genre in _LOOKED_UP and piece.genre in _LOOKED_UP:
        parent = heading_subject(above[-1].title)
        return f"{parent} {'details' if parent.lower().endswith('reference') else 'reference'}"
    return None


def _as_catalogue(run: list[Piece], piece: Piece) -> str | None:
    pair = (run[-1], piece)
    genres = {one.genre for one in pair}
    are_alike = genres == {Genre.REFERENCE} or genres <= {Genre.DESCRIPTION, Genre.OTHER}
    are_short = all(len(one.section.text) < _LONGEST_ENTRY_CHARS for one in pair)
    return _UNTITLED if are_alike and are_short else None


def _catalogue(run: list[Piece]) -> Piece:
    whole = join(run, _UNTITLED)
    return whole if whole.genre is Genre.REFERENCE else replace(whole, genre=Genre.OTHER)


def join(run: list[Piece], title: str | None) -> Piece:
    if not title:
        return run[0]
    parts = tuple(part for piece in run for part in piece.parts)
    first, text = parts[0], "".join(part.text for part in parts)
    section = Section(first.path, title, first.level, first.start, parts[-1].end, text)
    genres = {piece.genre for piece in run}
    is_reference = len(genres) > 1 and Genre.REFERENCE in genres
    genre = Genre.REFERENCE if is_reference else max(run, key=lambda p: len(p.section.text)).genre
    return Piece(section, parts, run[0].fit, genre)
