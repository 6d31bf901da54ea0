"""Propose the moves that are worth making, each with the saving that its trace shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.advice.candidates import Candidate, Candidates, Option
from whyload.advice.caveats import caveat
from whyload.advice.homes import Home, Proposal
from whyload.advice.makeup import makeup_of
from whyload.advice.prose import slug
from whyload.advice.reference import Genre
from whyload.advice.rehearsal import Outcome, Rehearsal, listed_files
from whyload.advice.repeats import Repeat, find_repeats
from whyload.advice.standing import bare_lines
from whyload.engine.limits import limits_passed
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import Kind, Notice, Scenario
from whyload.spec.harness import Harness
from whyload.wording import plural, series

# A move is worth a new file, and the risk of a miss, from a tenth of the always-on text on. That
# tenth is held between these bounds, by home or by the kind of text that a document takes.
_BOUNDS: dict[Home | Genre, tuple[int, int]] = {
    Home.DELETE: (10, 100),
    **dict.fromkeys((Home.RULE, Home.PROMPT, Home.AGENT), (50, 250)),
    Home.SKILL: (80, 250),
    **dict.fromkeys((Genre.TROUBLE, Genre.HISTORY, Genre.GUIDE, Genre.OTHER), (200, 250)),
    Genre.REFERENCE: (200, 300),
    Genre.LAYOUT: (300, 400),  # a short map is how an agent finds its way
    Genre.DESCRIPTION: (500, 600),
}
_MOST_TRIED = 12
_WORTH_IT_ANYWAY = 800  # tokens, for a lesser move that does not end a cut
_MOST_LISTED = 40  # in a longer listing a new entry is easily missed, and may push another out
_NEARLY_ALL = 0.7


class Advice(Struct, frozen=True, kw_only=True):
    proposals: tuple[Proposal, ...]  # in file order; they never overlap
    repeats: tuple[Repeat, ...]
    files: tuple[str, ...]  # those that it covers, with links resolved
    saved: dict[str, int]  # by harness: the tokens that all the moves save on each request
    cut: dict[str, tuple[str, ...]]  # by file: the harnesses that cut it short today
    still_cut: dict[str, tuple[str, ...]]  # the same, after all the moves
    limits: tuple[Notice, ...]  # those of whyload's that the project is past

    @property
    def moves(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.home is not Home.STAY]

    @property
    def unhelped(self) -> dict[str, tuple[str, ...]]:
        """Map each proposal's id to the harnesses for which it saves nothing."""
        ids = {m.id: tuple(h for h, saved in m.savings.items() if not saved) for m in self.moves}
        return {name: harnesses for name, harnesses in ids.items() if harnesses}

    def about(self, path: str) -> "Advice":
        own = replace(
            self,
            proposals=tuple(p for p in self.proposals if p.section.path == path),
            repeats=tuple(r for r in self.repeats if path in (r.path, r.other)),
            files=(path,),
            cut={file: ids for file, ids in self.cut.items() if file == path},
            still_cut={file: ids for file, ids in self.still_cut.items() if file == path},
        )
        return own if own.moves == self.moves else replace(own, saved=_summed(own.moves))


def advise(workspace: Workspace, harnesses: Sequence[Harness], model: str | None = None) -> Advice:
    """Propose moves for these harnesses, or for the usual ones if none is in use."""
    return Adviser(workspace, harnesses or workspace.assumed, model).advice()


class _Tried(Struct, frozen=True):
    candidate: Candidate
    option: Option
    outcome: Outcome


class Adviser:
    def __init__(
        self, workspace: Workspace, harnesses: Sequence[Harness], model: str | None = None
    ) -> None:
        self._workspace, self._harnesses = workspace, harnesses
        self._traces = [workspace.trace(h, Scenario(model=model), counted=False) for h in harnesses]
        self.candidates = Candidates(workspace, harnesses, self._traces)
        self._count = workspace.counter.count
        self._cut = {file.path: file.cut_by for file in self.candidates.files if file.cut_by}
        self._chosen: dict[str, _Tried] = {}
        self._reasons: dict[str, str] = {}
        self._tries = 0

    def advice(self) -> Advice:
        every, files = self.candidates.all, self.candidates.files
        self._workspace.counter.count_all(candidate.section.text for candidate in every)
        self._reasons |= {candidate.id: candidate.reason for candidate in every}
        order = {file.path: index for index, file in enumerate(files)}
        movable = [candidate for candidate in every if candidate.options]
        movable.sort(key=lambda candidate: (order[candidate.file.path], -self._tokens(candidate)))
        for candidate in movable:
            self._consider(candidate, for_room=False)
        together = self._make_room(movable)
        if overflows := list(self._move_overflows()):
            together = self._together()
            kept = (c for c in every if not any(c.section.overlaps(o.section) for o in overflows))
            every = sorted([*kept, *overflows], key=lambda c: (order[c.file.path], c.section.start))
        chosen, reasons = self._chosen, self._reasons
        proposals = tuple(
            self._proposal(one, chosen.get(one.id), reasons.get(one.id, "")) for one in every
        )
        moves = [proposal for proposal in proposals if proposal.id in chosen]
        summed = _summed(moves)
        return Advice(
            proposals=proposals,
            repeats=tuple(find_repeats(self._workspace, files)),
            files=tuple(file.path for file in files),
            saved={h: max(0, together.saved[h]) for h in summed} if together else summed,
            cut=self._cut,
            still_cut=together.still_cut if together else self._cut,
            limits=limits_passed(self._traces, self._workspace.survey),
        )

    def best_option(self, candidate: Candidate) -> Option:
        """Return the option that `advice` proposes, or the first if it proposes none."""
        tried = self._try(candidate) if candidate.options[1:] else None
        return tried.option if isinstance(tried, _Tried) else candidate.options[0]

    def _make_room(self, movable: list[Candidate]) -> Outcome | None:
        """Add lesser moves while a harness cuts a file short, and trace all the moves as one."""
        together, added = self._together(), list[Candidate]()
        for candidate in movable:
            is_cut = candidate.file.path in (together.still_cut if together else self._cut)
            if is_cut and self._consider(candidate, for_room=True):
                together, added = self._together(), [*added, candidate]
        still_cut = together.still_cut if together else self._cut
        small = (one for one in added if self._tokens(one) < _WORTH_IT_ANYWAY)
        in_vain = [one for one in small if one.file.path in still_cut]
        for candidate in in_vain:
            self._chosen.pop(candidate.id, None)
            self._reasons[candidate.id] = "its file would still be cut short without it"
        return self._together() if in_vain else together

    def _move_overflows(self) -> Iterator[Candidate]:
        """Where no section of a cut file can move, move the end that is cut off."""
        helped = {tried.candidate.file.path for tried in self._chosen.values()}
        for candidate in self.candidates.overflows:
            path = candidate.file.path
            tried = None if path in helped else self._try(candidate, for_room=True)
            if isinstance(tried, _Tried) and path not in tried.outcome.still_cut:
                self._chosen[candidate.id] = tried
                yield candidate

    def _consider(self, candidate: Candidate, *, for_room: bool) -> bool:
        """Choose a move for the candidate, or note the reason that it stays."""
        if candidate.id in self._chosen:
            return False
        least = min(self._least(option, for_room) for option in candidate.options)
        tried: _Tried | str
        if _is_weak(candidate) and not for_room:
            tried = "any task may need it"
        elif self._tokens(candidate) < least:
            tried = "it is too small to be worth a move"
        elif self._tries >= _MOST_TRIED:
            tried = "larger moves come first: run advise again after them"
        elif twin := next((t for t in self._chosen.values() if _are_alike(candidate, t)), None):
            tried = f"it is a copy, or nearly one, of {twin.candidate.id}"
        else:
            self._tries += 1
            tried = self._try(candidate, for_room)
        if isinstance(tried, str):
            self._reasons[candidate.id] = tried
            return False
        self._chosen[candidate.id] = tried
        return True

    def _try(self, candidate: Candidate, for_room: bool = False) -> _Tried | str:
        """Return the first option that passes the proof and pays, or why the last one fails."""
        reason, cutting = "the listing of skills is long already", candidate.file.cut_by
        for option in self._possible(candidate):
            try:
                outcome = self._rehearsal.outcome([option.move])
            except WhyloadError as error:
                reason = f"move would refuse it: {error}"
                continue
            # A harness that cuts the file pays about as much as before, for text that it lacked.
            dearer = [h for h, saved in outcome.saved.items() if saved < 0 and h not in cutting]
            saved = max(0, *outcome.saved.values())
            makes_room = cutting and option.move.home is not Home.RULE
            if dearer:
                reason = f"as a {option.move.home} it would cost {series(dearer)} more"
            elif not makes_room and saved < self._least(option, for_room):
                reason = f"would save only {plural(saved, 'token')}"
            else:
                return _Tried(candidate, option, outcome)
        return reason

    def _possible(self, candidate: Candidate) -> Iterator[Option]:
        for option in candidate.options:
            is_listed = option.move.home in (Home.SKILL, Home.PROMPT, Home.AGENT)
            if not is_listed or len(self._listed) <= _MOST_LISTED:
                yield option

    def _together(self) -> Outcome | None:
        """Savings do not add up where a harness cuts a file, so the moves are traced as one."""
        while len(self._chosen) > 1:
            try:
                return self._rehearsal.outcome([one.option.move for one in self._chosen.values()])
            except WhyloadError as error:
                last, _ = self._chosen.popitem()
                self._reasons[last] = f"move would refuse it together with the others: {error}"
        return next((tried.outcome for tried in self._chosen.values()), None)

    def _least(self, option: Option, for_room: bool) -> int:
        lowest, highest = _BOUNDS[option.genre or option.move.home]
        if for_room:
            return min(lowest, _BOUNDS[Genre.OTHER][1])
        return max(lowest, min(highest, self._all_tokens // 10))

    @cached_property
    def _all_tokens(self) -> int:
        return sum(map(self._tokens, self.candidates.all))

    def _tokens(self, candidate: Candidate) -> int:
        further = candidate.options[0].move.further if candidate.options else ()
        return sum(self._count(section.text) for section in (candidate.section, *further))

    @cached_property
    def _listed(self) -> set[str]:
        return listed_files(self._traces)

    @cached_property
    def _rehearsal(self) -> Rehearsal:
        workspace, layout = self._workspace, self.candidates.layout
        moves = [option.move for one in self.candidates.all for option in one.options]
        globs = {glob for move in moves for glob in move.globs}
        samples = [paths.join(workspace.env.root, f) for g in globs for f in layout.matching(g)[:3]]
        folders = {folder for sample in samples for folder in paths.upward(sample)}
        nested = (one for one in workspace.survey.candidates if one.kind is Kind.INSTRUCTION)
        needed = [*samples, *(one.path for one in nested if one.owner in folders)]
        needed += [move.document for move in moves if move.document]
        has_entry = any(move.home in (Home.SKILL, Home.PROMPT, Home.AGENT) for move in moves)
        needed += self._listed if has_entry and len(self._listed) <= _MOST_LISTED else ()
        return Rehearsal(workspace, self._harnesses, self._traces, needed)

    def _proposal(self, candidate: Candidate, tried: _Tried | None, reason: str) -> Proposal:
        section = candidate.section
        readers = candidate.file.readers(section if section.level else replace(section, title=""))
        stays = Proposal(
            id=candidate.id,
            section=section,
            home=Home.STAY,
            name=slug(section.title or candidate.id),
            globs=(),
            description="",
            evidence=(reason,),
            caveat=None,
            tokens=self._tokens(candidate),
            saved=0,
            harnesses=readers,
        )
        return self._with_move(stays, tried) if tried else stays

    def _with_move(self, stays: Proposal, tried: _Tried) -> Proposal:
        section, readers, cut_by = stays.section, stays.harnesses, tried.candidate.file.cut_by
        move, saved = tried.option.move, tried.outcome.saved
        served = [one for one in self._harnesses if one.id in readers or saved[one.id] > 0]
        savings = {one.id: max(0, saved[one.id]) for one in served}
        has_rules = move.home is Home.DOCUMENT and not move.by_import
        rules = makeup_of(self._workspace.tree, section.path).rules_in(section) if has_rules else []
        room = [f"it makes room in a file that {series(cut_by)} cuts short"]
        return replace(
            stays,
            home=move.home,
            name=move.name,
            globs=move.globs,
            description=move.description,
            evidence=(*tried.option.evidence, *(room if cut_by else ())),
            caveat=caveat(move, self.candidates.skills, len(rules)),
            saved=max(savings.values()),
            harnesses=tuple(savings),
            savings=savings,
            document=move.document,
            further=move.further,
            by_import=move.by_import,
        )


def _is_weak(candidate: Candidate) -> bool:
    return bool(candidate.options) and candidate.options[0].genre is Genre.OTHER


def _are_alike(one: Candidate, chosen: _Tried) -> bool:
    """A true copy moves with its original, and a near one would make a second, rival home."""
    other = chosen.candidate
    if one.file is other.file or Home.DELETE in (c.options[0].move.home for c in (one, other)):
        return False
    lines = bare_lines(one.section.text)
    return len(lines & bare_lines(other.section.text)) >= _NEARLY_ALL * len(lines)


def _summed(moves: Sequence[Proposal]) -> dict[str, int]:
    totals = Counter[str]()
    for move in moves:
        totals.update(move.savings)
    return dict(totals)
