"""Why a harness does not read a file at all, in terms of the places where it does look."""

from functools import cache, cached_property, partial

from msgspec.structs import replace

from whyload import paths
from whyload.engine import outside
from whyload.engine.not_text import NotText, why_not_text
from whyload.engine.pointers import Pointer, how_to_load, pointed_at
from whyload.engine.survey import skill_holding
from whyload.engine.whereabouts import whereabouts
from whyload.globs import glob_matcher
from whyload.mechanisms.locations import ROOT
from whyload.mechanisms.session import Session
from whyload.model import (
    SETTINGS_KINDS,
    TEXT_KINDS,
    Candidate,
    Cause,
    Code,
    Decision,
    Kind,
    Problem,
    Status,
    StepKind,
    Tier,
)
from whyload.runs.ledger import blaming, silenced
from whyload.runs.naming import PLURALS, SKILL_FILE, name_in
from whyload.spec.harness import Harness, Place
from whyload.wording import nearest, series

_TYPO_LIKENESS = 0.88  # one or two wrong letters in a usual path
_ASK_THE_HARNESS = "run `whyload probe` to see what the real agent sends"


class Unread:
    def __init__(self, harness: Harness, session: Session) -> None:
        self.harness, self.session, self.run = harness, session, session.run
        # A monorepo has the same name, such as AGENTS.md, in hundreds of folders.
        self._places = cache(partial(_places_for, harness))
        self._where = cache(partial(_where, harness))
        self._near_miss = cache(partial(_near_miss, harness))

    def decide(self, candidate: Candidate) -> Decision:
        if bundled := self._as_bundled(candidate):
            return bundled
        run, item = self.run, candidate.item
        # Any file that someone asks about comes as an instruction file, for want of a better kind.
        is_guess = candidate.kind is Kind.INSTRUCTION and not candidate.owner
        form = why_not_text(run.tree, candidate.path) if is_guess else None
        own = self.session.why_unread(replace(candidate, kind=Kind.RESOURCE) if form else candidate)
        if not paths.is_within(candidate.path, run.env.root):
            if found := outside.launch_that_finds(run, candidate):
                problem = outside.out_of_reach(run, candidate, found[0], own)
                return replace(silenced(item, problem), folder=found[0], if_launched=found[1])
            own = self._outside(candidate, own, form)
        problem = own or (self._not_text(candidate, form) if form else self._wrong_place(candidate))
        is_text = candidate.kind is Kind.INSTRUCTION and not form
        if is_text and (pointer := self._pointers.get(candidate.path)):
            problem = self._only_pointed_at(candidate, pointer, problem)
        return silenced(item, blaming(item, problem))

    def _as_bundled(self, candidate: Candidate) -> Decision | None:
        run = self.run
        if candidate.kind is not Kind.RESOURCE:
            return None
        holder = skill_holding(run.tree, candidate.path, run.env.root)
        if not holder or not (skill := run.ledger.best(holder)):
            return None
        bundled = replace(skill, path=candidate.path, kind=Kind.RESOURCE, name=None, via=None)
        if skill.status is Status.SILENT:
            reason = f"its skill is silent: {skill.reason}"
            causes = skill.causes or (Cause(holder),)
            return replace(bundled, reason=reason, causes=causes, text="", if_launched=None)
        steps = run.scenario.steps
        is_read = any(s.kind is StepKind.READ and s.target == candidate.path for s in steps)
        reason = f"bundled with {run.show(holder)}; it arrives only if the model reads it"
        return Decision(
            path=candidate.path,
            kind=Kind.RESOURCE,
            status=Status.LOADED if is_read else Status.ELIGIBLE,
            reason="the agent reads it in this run" if is_read else reason,
            tier=Tier.ON_DEMAND,
            text=run.tree.text(candidate.path) or "",
        )

    def _outside(self, candidate: Candidate, own: Problem | None, form: NotText | None) -> Problem:
        """`own` is the harness's account, which comes first unless a variable is to blame."""
        run = self.run
        if moved := outside.moved_away(run, candidate):
            return own if own and moved.reason.partition(" ")[0] in own.reason else moved
        where = whereabouts(run.tree, run.env, candidate.owner or paths.parent(candidate.path))
        if own:
            is_bare = where and own.code is Code.NOT_READ and not own.reason.startswith("it is ")
            return replace(own, reason=f"it is {where}, and {own.reason}") if is_bare else own
        if form:
            return self._not_text(candidate, form)
        if personal := outside.in_personal_folder(run, candidate):
            return personal
        if not self._places(candidate.kind):
            return self._wrong_place(candidate)
        target = self._places(candidate.kind)[0].path_for(name_in(candidate.path))
        fix = f"if the project needs it, put a copy or its text in {target}"
        if where:
            reason = f"it is {where}, and nothing that this launch reads leads to it"
            return Problem(Code.NOT_READ, reason, fix)
        reason = "whyload does not know why: no folder, import or setting that it knows leads there"
        return Problem(Code.UNEXPLAINED, reason, f"{_ASK_THE_HARNESS}; {fix}")

    def _not_text(self, candidate: Candidate, form: NotText) -> Problem:
        path, root = candidate.path, self.run.env.root
        if form is NotText.BINARY:
            reason = "it is a binary file, not instruction text"
            return Problem(Code.NOT_READ, reason, "put what the model needs of it in Markdown")
        if form is NotText.CODE:
            reason = "it is a script or source code, and whyload sees no hook that runs it"
            fix = "name it in the instructions, so that the model can open or run it"
            if hooks := self._places(Kind.HOOK):
                fix = f"if it is a hook, declare it in {hooks[0].path_for(name_in(path))}"
            return Problem(Code.NOT_READ, reason, fix)
        kinds = (Kind.SETTINGS, Kind.MCP, Kind.HOOK)
        files = [place.path_for("*") for kind in kinds for place in self._places(kind)]
        plain = [file for file in files if "*" not in file]
        for meant in nearest(paths.relative(path, root), plain, cutoff=_TYPO_LIKENESS):
            return Problem(
                Code.MISPLACED, f"the path must be exactly {meant}", f"move it to {meant}"
            )
        reason = f"it is {paths.suffix(path)[1:].upper()} data, not instruction text"
        if not files:
            return Problem(Code.NOT_READ, reason, "put what the model needs of it in Markdown")
        reason += (
            f", and a project's settings come from {series(dict.fromkeys(files), most=4)} only"
        )
        return Problem(Code.NOT_READ, reason, f"if it holds settings, put them in {files[0]}")

    def _wrong_place(self, candidate: Candidate) -> Problem:
        kind, env = candidate.kind, self.run.env
        places = self._places(kind)
        if not places:
            home = next((place.pattern for place in self._places(Kind.INSTRUCTION)), "its files")
            fix = f"if {self.harness.name} needs the text, put it in {home}"
            return Problem(Code.NOT_READ, f"it reads no {PLURALS[kind]} from a project", fix)
        written = paths.relative(candidate.path, candidate.owner or env.root)
        if candidate.owner and (slip := self._near_miss(written, kind)):
            target = paths.child(candidate.owner, slip[1].path_for(name_in(candidate.path)))
            is_taken = self.run.tree.resolve(target) not in (None, candidate.path)
            fix = f"move {'its text into' if is_taken else 'it to'} {self.run.show(target)}"
            return Problem(Code.MISPLACED, slip[0], fix, (Cause(candidate.path),))
        if candidate.owner and any(glob_matcher(place.pattern)(written) for place in places):
            return self._in_right_form(candidate, written)
        fix = _relocation(candidate, places[0], self.harness.scope_key)
        if kind is Kind.INSTRUCTION:
            host = places[0].pattern
            can_import = self.harness.can_import(host, candidate.path)
            fix = f"import it from {host}" if can_import else f"put its text in {host}"
        return Problem(
            Code.NOT_READ, f"it reads {PLURALS[kind]} from {self._where(kind)} only", fix
        )

    def _in_right_form(self, candidate: Candidate, written: str) -> Problem:
        """The path fits a place, and yet neither a launch in its folder nor a read brings it."""
        harness, env, owner = self.harness, self.run.env, candidate.owner or self.run.env.root
        declared = [one.roots for one in harness.collections.values()]
        declared += [one.files for one in (harness.settings, harness.hooks, harness.servers) if one]
        own = (one for some in declared for one in some if one.anchor.in_project)
        anchors = {one.anchor for one in own if written.startswith(one.path.partition("*")[0])}
        at_root = f"move it to {written} at the project root"
        if anchors == {ROOT} and owner != env.root:
            return Problem(Code.NOT_READ, "such a file counts at the project root only", at_root)
        where = whereabouts(self.run.tree, env, owner)
        reason = (
            f"whyload does not know why: it {f'is {where} and ' if where else ''}has a path of the "
            "right form, yet neither a launch in its folder nor work on files there brings it"
        )
        fix = _ASK_THE_HARNESS + (f", or {at_root}" if owner != env.root else "")
        return Problem(Code.UNEXPLAINED, reason, fix)

    @cached_property
    def _pointers(self) -> dict[str, Pointer]:
        """The files that loaded instructions point to, each with the first pointer."""
        found: dict[str, Pointer] = {}
        for decision in self.run.ledger.all():
            arrives = decision.status in (Status.LOADED, Status.PARTIAL)
            if arrives and decision.kind in TEXT_KINDS:
                for target, pointer in pointed_at(self.run.tree, decision.path, self.run.env.root):
                    found.setdefault(target, pointer)
        return found

    def _only_pointed_at(self, candidate: Candidate, pointer: Pointer, problem: Problem) -> Problem:
        source = self.run.show(pointer.source)
        causes = (*problem.causes, Cause(pointer.source, pointer.line))
        if candidate.owner:
            reason = f"{problem.reason}, and {source}:{pointer.line} merely points to it"
            return replace(problem, reason=reason, causes=causes)
        reason = f"{source}:{pointer.line} has {pointer.style.value} for it, which loads nothing"
        how = how_to_load(self.harness, pointer, candidate.path) or f"move its text into {source}"
        fix = f"if it must always apply, {how}"
        fact = problem.fact if problem.code is Code.LINK_ONLY else None
        return Problem(
            Code.LINK_ONLY, f"{reason}; the model may open it, or not", fix, causes, fact
        )


def _places_for(harness: Harness, kind: Kind) -> list[Place]:
    return [place for place in harness.places if place.kind is kind]


def _relocation(candidate: Candidate, place: Place, scope_key: str | None) -> str:
    target = place.path_for(name_in(candidate.path))
    if candidate.kind is Kind.SETTINGS:
        return f"none is needed if it is for another agent; this one's settings go in {target}"
    if paths.name(candidate.path) == paths.name(target) == SKILL_FILE:
        # Bundled files go with it, and not every harness follows a link to the file alone.
        return f"move or link its folder to {paths.parent(target)}"
    if _is_in_form_for(candidate, target):
        return f"move or link it to {target}"
    scope = f", with its scope under `{scope_key}`" if candidate.kind is Kind.RULE else ""
    return f"rewrite it in the format of {target}{scope if scope_key else ''}"


def _is_in_form_for(candidate: Candidate, target: str) -> bool:
    """Vendors' keys differ, so a file that is merely moved may be rejected or lose its scope."""
    if paths.suffix(candidate.path) != paths.suffix(target):
        return False
    if candidate.kind in (Kind.RULE, Kind.AGENT):
        return paths.name(candidate.path) == paths.name(target) and not candidate.owner
    return candidate.kind not in SETTINGS_KINDS


def _where(harness: Harness, kind: Kind) -> str:
    places = _places_for(harness, kind)
    shown = (f"{place.folder}/" if "*" in place.pattern else place.pattern for place in places)
    return series(dict.fromkeys(shown), most=5)


def _near_miss(harness: Harness, written: str, kind: Kind) -> tuple[str, Place] | None:
    """Find the place that the file is at, but for letter case, a typo, its depth or its suffix."""
    places = _places_for(harness, kind)
    if any(glob_matcher(place.pattern)(written) for place in places):
        return None
    for place in places:
        if glob_matcher(place.pattern, ignore_case=True)(written):
            return f"letter case counts on this file system: it must be {place.pattern}", place
    for place in places:
        if "*" not in place.pattern:
            is_near = "/" not in written or (place.folder and written.startswith(place.folder))
            same_name = paths.name(written) == paths.name(place.pattern) and is_near
            if same_name or nearest(written, [place.pattern], cutoff=_TYPO_LIKENESS):
                return f"the path must be exactly {place.pattern}", place
        elif written.startswith(f"{place.folder}/"):
            return f"only {place.pattern} counts there", place
    return _folder_slip(written, places)


def _folder_slip(written: str, places: list[Place]) -> tuple[str, Place] | None:
    folder = "/".join(written.split("/")[:2])
    for place in (place for place in places if "*" in place.pattern):
        if _singular(folder) == _singular(place.folder):
            return f"the folder must be {place.folder}, not {folder}", place
        if written.rpartition(".")[0] == place.folder:
            return f"{place.folder} must be a folder that holds the files", place
    return None


@cache
def _singular(folder: str) -> str:
    return "/".join(name.removesuffix("s") for name in folder.split("/"))
