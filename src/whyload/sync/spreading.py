"""Write the forms that bring each source to the harnesses that lack it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.model import TEXT_KINDS, Candidate, Kind
from whyload.packages.copies import Copy
from whyload.packages.status import owners
from whyload.placement.arrivals import Arrivals, is_doubling
from whyload.placement.placing import place
from whyload.placement.reaching import Obstacle, Reaching, Veto
from whyload.placement.references import References
from whyload.placement.trial import cleared
from whyload.runs.naming import is_skill_file, name_in
from whyload.spec.forms import Form
from whyload.spec.harness import Harness
from whyload.sync.offers import Offers
from whyload.sync.pointers import always_on_veto, is_too_long_for_every_request
from whyload.sync.precedents import Precedents
from whyload.sync.recording import note_form
from whyload.sync.source import Source
from whyload.sync.watching import watched_guides

_MOST_ALWAYS_ON = 16_000  # tokens; above this, with the listings, `check` calls a request heavy
_IGNORED = 200  # added to the cost of a form that colleagues would not get


class Step(Struct, frozen=True):
    """A form that was written for a source, with the harnesses that offered it."""

    source: Source
    form: Form
    harnesses: tuple[str, ...]


class Spreading:
    """Chooses and writes the forms for one source after another.

    No form may harm a harness in `everyone`, or write to a `banned` path.
    """

    def __init__(
        self,
        workspace: Workspace,
        sources: Sequence[Source],
        everyone: Sequence[Harness],
        ours: Sequence[Copy],
        *,
        may_link: bool,
        banned: Collection[str],
    ) -> None:
        self._start = self._now = workspace
        self._root, self._sources, self._everyone = workspace.env.root, sources, everyone
        self._may_link, self._edited = may_link, [copy for copy in ours if copy.is_edited]
        installed = owners(workspace) if workspace.has_packages else {}
        self._banned = {*installed, *banned}
        self._candidates = {c.path: c for c in workspace.survey.candidates if not c.aside}
        self._arrivals: dict[str, Arrivals] = {}
        self._added = Counter[str]()  # the tokens that each harness has been given since
        self._tried_folders: set[str] = set()
        self._precedents = Precedents(everyone)
        self.plan = Plan(workspace.tree, self._root)
        self.steps: list[Step] = []
        self.obstacles: dict[tuple[int, str], str] = {}  # by the source's index and the harness

    def spread(self, targets: Sequence[Harness], also: Mapping[str, Sequence[Harness]]) -> None:
        """Serve `targets`. `also` lists, by source path, the other harnesses that must keep it."""
        for index, source in enumerate(self._sources):
            wanted = {one.id: one for one in (*targets, *also.get(source.path, ()))}.values()
            lacking = self._lacking(source, list(wanted))
            for turn in filter(None, self._in_turns(source, lacking)):
                self._serve(index, source, turn)

    def _in_turns(self, source: Source, lacking: list[Harness]) -> list[list[Harness]]:
        """Write a command as a command first, so that the skill for the others cannot replace it.

        A harness that cannot help reading that skill, as Cursor reads all of Codex's, waits for it.
        """
        if source.resident.kind is not Kind.PROMPT:
            return [lacking]
        folders = {one.id: set(one.folders_for(Kind.SKILL, personal=False)) for one in lacking}
        by_skill = [one for one in lacking if Offers(self._now, source, one).needs_skill()]
        rest = [one for one in lacking if one not in by_skill]
        waiting = [h for h in rest if any(folders[one.id] <= folders[h.id] for one in by_skill)]
        return [[one for one in rest if one not in waiting], by_skill, waiting]

    def _serve(self, index: int, source: Source, lacking: list[Harness]) -> None:
        self._link_folder(source, lacking)
        lacking = self._lacking(source, lacking)
        if source.is_long:
            self._place_long_rule(index, source, lacking)
        elif source.primitive.folder and is_too_long_for_every_request(self._now, source):
            self._place(index, source, lacking, veto=always_on_veto(source))
        else:
            self._place(index, source, self._with_room(index, source, source, lacking))

    def _place_long_rule(self, index: int, rule: Source, lacking: list[Harness]) -> None:
        """Bring the text where it stays scoped, and a pointer to it everywhere else."""
        served = self._place(index, rule, lacking, veto=always_on_veto(rule))
        if rule.pointer and (rest := [one for one in lacking if one.id not in served]):
            rest = self._with_room(index, rule, rule.pointer, rest)
            self._place(index, rule.pointer, rest)

    def _with_room(
        self, index: int, source: Source, sent: Source, lacking: list[Harness]
    ) -> list[Harness]:
        """Leave out the harnesses whose every request `sent` would overfill for a scoped rule."""
        if source.resident.kind is not Kind.RULE or not source.primitive.globs:
            return lacking
        room = _MOST_ALWAYS_ON - self._now.counter.count(sent.primitive.body)
        full = [one for one in lacking if not one.scope_key and self._always_on(one) > room]
        for harness in full:
            self.obstacles[index, harness.id] = (
                f"it has no scopes, and every request would carry over {_MOST_ALWAYS_ON:,} tokens; "
                "a skill would reach it on demand"
            )
        return [one for one in lacking if one not in full]

    def _always_on(self, harness: Harness) -> int:
        texts = (one for one in self._known(harness).all if one.decision.kind in TEXT_KINDS)
        known = sum(self._now.counter.count(one.decision.text) for one in texts if one.is_always)
        return known + self._added[harness.id]

    def stand_in_for_links(self, readers: Mapping[str, Sequence[Harness]]) -> None:
        """Give the `readers` of each removed link its text in a way that no personal file hides."""
        for index, source in enumerate(self._sources):
            if source.primitive.kind in TEXT_KINDS:
                self._place(index, source, list(readers.get(source.path, ())), is_strict=True)

    def _lacking(self, source: Source, harnesses: Sequence[Harness]) -> list[Harness]:
        resident = source.resident
        return [
            harness
            for harness in harnesses
            if not (known := self._known(harness)).has(resident) or known.is_cut(resident)
            if not self._has_edited_copy(source, known) and not known.has_most_of(resident)
            # Only a copy in every request could get a nested file past the harness's limit.
            if self._is_at_root(source) or not known.cut_of(source.path)
            if not (source.pointer and known.has(source.pointer.resident))
        ]

    def _has_edited_copy(self, source: Source, known: Arrivals) -> bool:
        return any(
            not (entry := copy.entry)
            or (
                entry.source_keys == source.keys
                and (copy.is_stale or entry.source_digest == source.digest)
            )
            for copy in self._edited
            if copy.source == source.path and copy.path in known.files
        )

    def _known(self, harness: Harness) -> Arrivals:
        """Return what a harness gets. It is traced again only after `_forget`."""
        if harness.id not in self._arrivals:
            trace = self._now.surveyed(harness, unread=False)
            self._arrivals[harness.id] = Arrivals(self._now.tree, harness, trace)
        return self._arrivals[harness.id]

    def _link_folder(self, source: Source, lacking: list[Harness]) -> None:
        folder = self._folder_of(source)
        if not self._may_link or not folder or folder in self._tried_folders:
            return
        self._tried_folders.add(folder)
        members = [one for one in self._sources if paths.is_within(one.path, folder)]
        offered = {}
        for harness in lacking:
            each = [Offers(self._now, member, harness) for member in members]
            offered[harness.id] = self._allowed(each[0], each[0].folder_links(folder, each))
        # A harness whose folder is taken gets a link to each skill, which may serve the rest too.
        is_taken = any(not offered[one.id] and self._forms(source, one) for one in lacking)
        if any(offered.values()) and not (is_taken and source.resident.kind is Kind.SKILL):
            self._choose(source, Reaching(self._now, source.resident), offered, lacking)
            self._forget()

    def _folder_of(self, source: Source) -> str | None:
        """Return the harness's folder of skills, agents or commands that holds a source."""
        resident = source.resident
        if resident.kind in TEXT_KINDS:
            return None
        names = (
            n for one in self._everyone for n in one.folders_for(resident.kind, personal=False)
        )
        folders = (paths.join(resident.owner, name) for name in names)
        return next((one for one in folders if paths.is_within(source.path, one)), None)

    def _place(
        self,
        index: int,
        source: Source,
        lacking: list[Harness],
        *,
        is_strict: bool = False,
        veto: Veto | None = None,
    ) -> set[str]:
        """Return the ids of the harnesses that get the source afterwards."""
        if not lacking:
            return set()
        workspace, watched = self._with_few_files(source), self._watched(source)
        watched = [one for one in watched if not is_strict or one.owner == source.resident.owner]
        trial = Reaching(workspace, source.resident, watched, is_strict=is_strict, veto=veto)
        offered = {harness.id: self._forms(source, harness) for harness in lacking}
        chosen = self._choose(source, trial, offered, lacking)
        for harness in lacking:
            files = {paths.join(self._root, n) for form in offered[harness.id] for n in form.paths}
            if met := [one for one in trial.obstacles if one.files <= files]:
                self.obstacles[index, harness.id] = self._in_words(met, source, harness)
        is_wide = any(not form.files and not form.links for form in chosen)
        if is_wide and source.resident.kind is Kind.INSTRUCTION and self._is_at_root(source):
            self._forget()
        elif (
            source.primitive.kind in TEXT_KINDS and self._is_at_root(source) and not source.is_long
        ):
            askers = {
                name for step in self.steps if step.source is source for name in step.harnesses
            }
            self._added.update(
                dict.fromkeys(askers, self._now.counter.count(source.primitive.body))
            )
        return {name for name, outcome in trial.outcomes.items() if outcome.copies}

    def _in_words(self, met: list[Obstacle], source: Source, lacking: Harness) -> str:
        """Give the harness's own obstacle, or else one that has a way out."""
        if own := next((one for one in met if one.harness == lacking.id), None):
            return own.reason
        readers = {one.id: one for one in self._everyone if source.path in self._known(one).files}
        if twice := next((o for o in met if o.harness in readers and is_doubling(o.reason)), None):
            file = paths.relative(min(twice.files, key=len), self._root)
            way_out = _one_place_for(readers[twice.harness], lacking, file)
            return f"{twice.harness} would get it twice; {way_out}, which both read"
        return f"for {met[0].harness}, {met[0].reason}"

    def _forget(self) -> None:
        """Drop the traces, after a form that may also have brought other sources."""
        self._arrivals.clear()
        self._added.clear()

    def _is_at_root(self, source: Source) -> bool:
        return source.resident.owner == self._root

    def _forms(self, source: Source, harness: Harness) -> list[Form]:
        offers = Offers(self._now, source, harness)
        if source.is_pointer:
            return self._allowed(offers, offers.copies())
        links = offers.links() if self._may_link else ()
        return self._allowed(offers, (*offers.references(), *links, *offers.copies()))

    def _allowed(self, offers: Offers, forms: Iterable[Form]) -> list[Form]:
        return [
            form
            for form in filter(offers.is_free, forms)
            if self._banned.isdisjoint(paths.join(self._root, name) for name in form.paths)
        ]

    def _with_few_files(self, source: Source) -> Workspace:
        """Hide the files that cannot clash with a source, which makes each trace quick."""
        resident = source.resident
        is_root_guide = resident.kind is Kind.INSTRUCTION and self._is_at_root(source)
        if is_root_guide or resident.kind in (Kind.MCP, Kind.HOOK):
            return self._now
        arrivals = (one for harness in self._everyone for one in self._known(harness).all)
        names, lines = resident.names, resident.lines
        related = {a.real for a in arrivals if a.name in names or not lines.isdisjoint(a.lines)}
        written = (path for path in self.plan.after if name_in(path) in names)
        steps = (s for s in self.steps if not s.source.resident.lines.isdisjoint(resident.lines))
        alike = (paths.join(self._root, name) for step in steps for name in step.form.files)
        ways = (References(self._now, one, source.path, resident.owner) for one in self._everyone)
        hosts = (host for one in ways for host in one.rule_files(resident.owner))
        kept = [source.path, *related, *written, *alike, *hosts]
        base = self._root if resident.kind is Kind.INSTRUCTION else resident.owner
        return cleared(self._now, self._everyone, base, kept)

    def _watched(self, source: Source) -> list[Candidate]:
        if source.primitive.kind not in TEXT_KINDS:
            return []
        new = (self._start.classifier.classify(path, self._root) for path in self.plan.after)
        known = {**self._candidates, **{one.path: one for one in new if one}}
        folder = paths.join(self._root, source.primitive.folder or "")
        own = [known[source.path]] if source.path in known else []
        return [*watched_guides(self._now.tree, self._root, known.values(), folder), *own]

    def _choose(
        self,
        source: Source,
        trial: Reaching,
        offered: Mapping[str, Sequence[Form]],
        lacking: list[Harness],
    ) -> list[Form]:
        forms: list[Form] = []
        for form in (form for some in offered.values() for form in some):
            forms += [form] * (form not in forms)
        ignored = self._now.unshared({paths.join(self._root, n) for f in forms for n in f.paths})
        priced = [
            replace(form, intrusion=form.intrusion + _IGNORED)
            if any(paths.join(self._root, name) in ignored for name in form.paths)
            else form
            for form in forms
        ]
        askers = [one.id for one in lacking if offered[one.id]]
        positions = self._precedents.choose(source, trial, priced, lacking, askers)
        chosen = [forms[at] for at in positions]
        for form in chosen:
            note_form(self.plan, source, form)
            place(self.plan, [form])
            self.steps.append(Step(source, form, tuple(n for n in askers if form in offered[n])))
        if chosen:
            self._now = self._start.over(self.plan.overlay())
        return chosen


def _one_place_for(reader: Harness, lacking: Harness, file: str) -> str:
    """Advise where to keep a source, given a `file` in which both harnesses would find it."""
    own, theirs = (one.folders_for(Kind.SKILL, personal=False) for one in (lacking, reader))
    folder = next((one for one in own if one in theirs), None)
    return (
        f"make it a skill in {folder}" if folder and is_skill_file(file) else f"move it to {file}"
    )
