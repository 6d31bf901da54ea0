"""Read the always-on files, and pick the stretches of each that could have a cheaper home."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.advice import documents, neighbours, reference
from whyload.advice.caveats import unhelped
from whyload.advice.homes import Fit, Home, Move, stay
from whyload.advice.makeup import Makeup, makeup_of
from whyload.advice.move_intent import lines_in
from whyload.advice.names import Ids
from whyload.advice.neighbours import Piece
from whyload.advice.overflow import overflow_of
from whyload.advice.prose import coverage, is_named_step, is_prohibition, is_step, read, slug
from whyload.advice.reference import Genre
from whyload.advice.repeats import by_precedence, repeated_file
from whyload.advice.scopes import scope_fit
from whyload.advice.sections import (
    Hierarchy,
    Section,
    headings_of,
    lines_of,
    loose_tags,
    sections,
    tagged_spans,
)
from whyload.advice.source_map import SourceMap
from whyload.advice.standing import StandingFile, standing_files
from whyload.advice.tasks import describe, task_fit
from whyload.engine.workspace import Workspace
from whyload.formats.frontmatter import BOM
from whyload.formats.outline import prose_lines
from whyload.model import Kind, Trace
from whyload.regexes import regex
from whyload.runs.naming import name_in
from whyload.spec.harness import Harness
from whyload.wording import series

_IMPORT = regex(r"(?:^|\s)@[\w./~-]+\.\w+")
_INSISTS = regex(r"\b(?:IMPORTANT|CRITICAL|MUST|MANDATORY|ALWAYS|[Aa]lways (?:follow|use|run))\b")
_READ_ON = "Read it before starting a task, as these instructions go on there."
_LONE_IMPORT = regex(r"\s*(?:[-*] )?@([\w./-]+)\s*")


class Option(Struct, frozen=True):
    move: Move
    evidence: tuple[str, ...]
    genre: Genre | None = None


class Candidate(Struct, frozen=True, kw_only=True):
    id: str
    file: StandingFile
    section: Section
    options: tuple[Option, ...]  # the best first
    reason: str  # why it stays, if it has no option


class Candidates:
    def __init__(
        self, workspace: Workspace, harnesses: Sequence[Harness], traces: Sequence[Trace]
    ) -> None:
        self._workspace = workspace
        self._harnesses = {harness.id: harness for harness in harnesses}
        self.files = by_precedence(standing_files(workspace, traces))
        self._nesting = {file.path: Hierarchy(sections_of(file)) for file in self.files}
        above = {s: up for nested in self._nesting.values() for s, up in nested.ancestors.items()}
        self.ids = Ids(workspace.env, above)
        decisions = (decision for trace in traces for decision in trace.decisions)
        self.skills = {d.name for d in decisions if d.kind is Kind.SKILL and d.name}
        self.layout = SourceMap(workspace.tree, workspace.env.root, workspace.survey.folders)
        self._names_given: set[str] = set()
        self.all = [candidate for file in self.files for candidate in self._of_file(file)]

    @cached_property
    def overflows(self) -> list[Candidate]:
        """List the ends that are cut off. Each overlaps some of `all`, and is a last resort."""
        return list(filter(None, map(self._overflow, self.files)))

    def _overflow(self, file: StandingFile) -> Candidate | None:
        section = overflow_of(file)
        if not section or file.has_other_job or _imports(section.text) or loose_tags(section.text):
            return None
        # A harness that gets the whole file must go on getting its rules on every request.
        keeps_rules = any(harness not in file.cut_by for harness in file.arrived)
        if keeps_rules and not self._makeup(file).is_english(section):
            return None
        name = self._name(
            replace(section, title=f"{paths.stem(file.path)} continued"), Home.DOCUMENT
        )
        titles = [title for _, level, title in headings_of(section.text) if level == section.level]
        move = Move(
            section=section,
            home=Home.DOCUMENT,
            name=name,
            description=_READ_ON + coverage(titles, section.text),
            document=documents.document_path(self._workspace, name),
            keeps_rules=keeps_rules,
        )
        option = Option(move, (f"{series(file.cut_by)} does not get the end of the file",))
        return Candidate(id=name, file=file, section=section, options=(option,), reason="")

    def _of_file(self, file: StandingFile) -> Iterator[Candidate]:
        nesting = self._nesting[file.path]
        pieces = [piece for top in nesting.outermost for piece in self._choose(file, top)]
        repeats = [piece for piece in pieces if piece.fit.home is Home.DELETE]
        is_plain = all(piece.fit.home in (Home.STAY, Home.DOCUMENT) for piece in pieces)
        if is_plain and (whole := self._as_link(file)):
            yield whole
            return
        for piece in neighbours.joined(self._with_manuals(file, pieces), nesting):
            if piece.fit.home is not Home.DELETE:
                yield self._candidate(file, piece)
            elif piece is repeats[0]:
                yield self._deletion(file, repeats)

    def _with_manuals(self, file: StandingFile, pieces: list[Piece]) -> list[Piece]:
        """Take documentation that was pasted between tags, such as <api_docs>, as one piece."""
        nesting = self._nesting[file.path]
        for tag, start, end in tagged_spans(file.text):
            title = re.sub(r"[_-]+", " ", tag).capitalize()
            if not reference.names_a_manual(title):
                continue
            tops = nesting.largest(Section(file.path, title, 0, start, end, "").holds)
            fit = Fit(Home.DOCUMENT, (Genre.REFERENCE.value,))
            run = [Piece(top, (top,), fit, Genre.REFERENCE) for top in tops]
            if len(run) < 2 or any(a.end + 1 != b.start for a, b in pairwise(tops)):
                continue
            manual = neighbours.join(run, title)
            whole, below = manual.section, [s for top in tops for s in (top, *nesting.below(top))]
            is_free = not (file.managed.touches(start, end) or _imports(whole.text))
            if is_free and reference.can_leave(whole, self._makeup(file), below):
                others = (piece for piece in pieces if not whole.holds(piece.section))
                pieces = [piece for piece in others if not piece.section.holds(whole)]
                pieces = sorted([*pieces, manual], key=lambda piece: piece.section.start)
        return pieces

    # Sections

    def _choose(self, file: StandingFile, section: Section) -> list[Piece]:
        """Take the section whole if its parts agree on a home, or else take its parts."""
        nesting = self._nesting[file.path]
        if copy := self._under_another_title(file, section):
            return [copy]
        parts = [piece for part in nesting.parts[section] for piece in self._choose(file, part)]
        if file.managed.touches(section.start, section.end) or not file.readers(section):
            return parts
        whole = self._read(file, section)
        moving = [part for part in parts if part.fit.home is not Home.STAY]
        if whole.fit.home is Home.STAY:
            is_title = file.is_entry and nesting.is_whole_file(section)
            return parts if moving or (parts and is_title) else [whole]
        strays = [part for part in moving if not self._goes_with(part, whole)]
        return parts if strays and whole.fit.home is not Home.DELETE else [whole]

    def _under_another_title(self, file: StandingFile, section: Section) -> Piece | None:
        """A copy of a whole file often has a title of its own, which then stays."""
        if not self._nesting[file.path].is_whole_file(section) or self._repeated(file, section):
            return None
        title, _, text = section.text.partition("\n")
        body = Section(file.path, section.title, 0, section.start + 1, section.end, text)
        is_own = title.lstrip(BOM).startswith("#") and not file.managed.touches(
            body.start, body.end
        )
        other = self._repeated(file, replace(body, title="")) if is_own else None
        return Piece(body, (section,), self._repeat_of(other)) if other else None

    def _repeat_of(self, other: StandingFile) -> Fit:
        place = self._workspace.env.display(other.path)
        return Fit(Home.DELETE, (f"{place} says the same word for word, to the same agents",))

    def _goes_with(self, part: Piece, whole: Piece) -> bool:
        """A rule can hold any of its parts but one that is for other files."""
        inner, outer = part.fit, whole.fit
        if inner.home is Home.RULE and outer.home is Home.RULE:
            return self.layout.covered(inner.globs) <= self.layout.covered(outer.globs)
        if outer.home is Home.DOCUMENT:
            is_surer = whole.genre is Genre.OTHER and part.genre is not Genre.OTHER
            return inner.home in (Home.DOCUMENT, Home.SKILL) and not is_surer
        return inner.home in (outer.home, Home.DELETE, Home.DOCUMENT) or outer.home is Home.RULE

    def _read(self, file: StandingFile, section: Section) -> Piece:
        if fit := self._settled(file, section):
            return Piece(section, (section,), fit)
        genre = self._genre(file, section)
        # Neither a skill nor a scoped rule is sure to arrive in time to forbid something.
        fit = None if is_prohibition(section.text) else self._by_wording(file, section)
        is_a_page = not (file.is_agents_own or _is_hidden(file, self._workspace.env.root))
        if genre and not is_a_page and (not fit or fit.home is Home.STAY):
            fit = Fit(Home.DOCUMENT, (genre.value,))
        holds_rules = self._makeup(file).rules_in(section)
        reason = (
            "it holds rules, which any task may need" if holds_rules else "any task may need it"
        )
        return Piece(section, (section,), fit or stay(reason), genre)

    def _by_wording(self, file: StandingFile, section: Section) -> Fit | None:
        prose = read(section.text)
        base = paths.relative(paths.parent(file.path), self._workspace.env.root)
        # A rule arrives for certain and a skill does not, so a rule is the first choice.
        fit = scope_fit(section, prose, self.layout, base if file.is_entry else "")
        readers = [self._harnesses[harness] for harness in file.readers(section)]
        if fit and (unscoped := unhelped(fit.globs, readers)):
            return stay(f"it is for some files only, but {series(unscoped)} cannot scope it")
        fit = fit or task_fit(section, prose)
        # A procedure says "make sure" as it goes. One that insists is a rule for every task.
        is_needed = _INSISTS.search(section.text) or reference.is_everyday(section)
        return None if fit and fit.home is Home.SKILL and is_needed else fit

    def _settled(self, file: StandingFile, section: Section) -> Fit | None:
        """Decide on a section whose wording does not matter, or return None."""
        nesting = self._nesting[file.path]
        if file.has_other_job:
            return stay("its file has other readers")
        if "@" in section.text and _imports(section.text):
            return stay("it imports a file, and the import would not work from another home")
        if loose_tags(section.text):
            return stay("it holds one half of a pair of tags")
        if other := self._repeated(file, section):
            return self._repeat_of(other)
        if documents.holds_pointer(section.text):
            return stay("it points to text that has moved")
        # A file that is cut may have no headings to split it at.
        is_solid = (
            file.cut_by and not nesting.parts[section] and 2 * len(section.text) > len(file.text)
        )
        if file.is_entry and not is_solid and (not section.level or nesting.is_whole_file(section)):
            return stay("it introduces the project")
        is_chapter = all(map(nesting.is_whole_file, nesting.ancestors[section]))
        if is_named_step(section.title) or (is_step(section.title) and not is_chapter):
            return stay("it is one of a numbered series")
        if any(text in " ".join(section.text.split()) for text in self._expected):
            return stay("an expectation in whyload.toml names some of its text")
        return None

    def _genre(self, file: StandingFile, section: Section) -> Genre | None:
        nesting = self._nesting[file.path]
        above = [outer for outer in nesting.ancestors[section] if not nesting.is_whole_file(outer)]
        genre = reference.genre_of(section, self._makeup(file), above, nesting.below(section))
        is_headless = not section.level or (file.is_entry and nesting.is_whole_file(section))
        return Genre.OTHER if genre and is_headless and file.is_agents_own else genre

    def _makeup(self, file: StandingFile) -> Makeup:
        return makeup_of(self._workspace.tree, file.path)

    def _repeated(self, file: StandingFile, section: Section) -> StandingFile | None:
        earlier = self.files[: self.files.index(file)] if file.is_agents_own else []
        return repeated_file(section, file.readers(section), earlier) if earlier else None

    @cached_property
    def _expected(self) -> list[str]:
        return [" ".join(one.text.split()) for one in self._workspace.config.expect if one.text]

    # Moves

    def _candidate(self, file: StandingFile, piece: Piece) -> Candidate:
        section, fit, options = piece.section, piece.fit, []
        identity = self.ids.of[piece.parts[0]]
        if fit.home is Home.STAY:
            return Candidate(
                id=identity, file=file, section=section, options=(), reason=fit.evidence[0]
            )
        name = self._name(section, fit.home)
        if fit.home is not Home.DOCUMENT:
            description = describe(section, fit.home)
            move = Move(
                section=section.without_break() if fit.home is Home.SKILL else section,
                home=fit.home,
                name=name,
                globs=fit.globs,
                description=description,
            )
            options.append(Option(move, fit.evidence))
        if piece.genre and fit.home in (Home.DOCUMENT, Home.SKILL):
            parts = piece.parts if piece.parts[1:] else self._nesting[file.path].parts[section]
            move = Move(
                section=section.without_break(),
                home=Home.DOCUMENT,
                name=name,
                description=reference.when_to_read(piece.genre, section, parts),
                document=documents.document_path(self._workspace, name),
            )
            options.append(Option(move, (piece.genre.value,), piece.genre))
        return Candidate(id=identity, file=file, section=section, options=(*options,), reason="")

    def _deletion(self, file: StandingFile, repeats: list[Piece]) -> Candidate:
        """All that a file repeats is one proposal."""
        first, *further = (piece.section for piece in repeats)
        other = self._repeated(file, first if first.level else replace(first, title=""))
        move = Move(
            section=first,
            home=Home.DELETE,
            name=slug(first.title),
            further=tuple(further),
            document=other.path if other else None,
        )
        evidence = tuple(dict.fromkeys(piece.fit.evidence[0] for piece in repeats))
        parts = [piece.section for piece in repeats]
        gaps = sum(one.end + 1 != following.start for one, following in pairwise(parts))
        is_patchy = gaps > 2 and sum(len(part.text) for part in parts) < 0.8 * len(file.text)
        options = () if is_patchy else (Option(move, evidence),)
        reason = "its file is a copy that has drifted: merge the two by hand"
        return Candidate(
            id=self.ids.of[repeats[0].parts[0]],
            file=file,
            section=first,
            options=options,
            reason=reason,
        )

    def _as_link(self, file: StandingFile) -> Candidate | None:
        """An imported file that is all reference needs no new home: a link replaces the import."""
        nesting, lines = self._nesting[file.path], self._lone_imports.get(file.path, [])
        if (
            len(lines) != 1
            or len(nesting.outermost) != 1
            or file.is_agents_own
            or _imports(file.text)
        ):
            return None
        whole = nesting.outermost[0]
        genre = self._genre(file, whole)
        if not genre or self._makeup(file).rules:
            return None
        move = Move(
            section=lines[0],
            home=Home.DOCUMENT,
            name=slug(whole.title),
            description=reference.when_to_read(genre, whole, self._nesting[file.path].parts[whole]),
            document=file.path,
            by_import=True,
        )
        options = (Option(move, (genre.value, "a link can replace its import"), genre),)
        return Candidate(
            id=self.ids.of[whole], file=file, section=whole, options=options, reason=""
        )

    @cached_property
    def _lone_imports(self) -> dict[str, list[Section]]:
        """Map each imported file to the lines that hold nothing but its import."""
        found: dict[str, list[Section]] = {}
        for host in (file for file in self.files if "@" in file.text):
            lines = lines_of(host.text)
            for number, line in prose_lines(host.text):
                if named := _LONE_IMPORT.fullmatch(line):
                    path = paths.join(paths.parent(host.path), named[1])
                    section = Section(host.path, "", 0, number, number, lines[number - 1])
                    found.setdefault(self._workspace.tree.resolve(path) or path, []).append(section)
        return found

    def _name(self, section: Section, home: Home) -> str:
        """Choose a name that no skill, rule, document or other candidate has."""
        short = slug(reference.heading_subject(section.title) or "reference")
        digest = self.ids.of.get(section, f"-{section.start}").rpartition("-")[2]
        names = (short, f"{short}-notes", f"{short}-{digest}")
        taken = self._names_given if home is Home.DOCUMENT else self._names_given | self._taken
        name = next((n for n in names if n not in taken and self._is_free(n, section)), names[-1])
        self._names_given.add(name)
        return name

    def _is_free(self, name: str, section: Section) -> bool:
        path = documents.document_path(self._workspace, name)
        if (text := self._workspace.tree.text(path)) is not None:
            # A move that was interrupted may have written it.
            return lines_in(section.text).keys() <= lines_in(text).keys()
        return not documents.is_special(self._workspace, path)

    @cached_property
    def _taken(self) -> set[str]:
        kinds = (Kind.SKILL, Kind.RULE, Kind.PROMPT, Kind.AGENT)
        found = (one.path for one in self._workspace.survey.candidates if one.kind in kinds)
        return self.skills | {name_in(path).partition(".")[0] for path in found}


def sections_of(file: StandingFile) -> list[Section]:
    return [file.managed.trim(s).without_outer_tags() for s in sections(file.path, file.text)]


def _is_hidden(file: StandingFile, root: str) -> bool:
    return paths.relative(file.path, root).startswith(".")


def _imports(text: str) -> bool:
    return any(_IMPORT.search(re.sub(r"`[^`]*`", "", line)) for _, line in prose_lines(text))
