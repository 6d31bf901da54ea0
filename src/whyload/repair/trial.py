"""Trace a repair on an overlay, and keep it only if the file then loads and no text is lost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.mechanisms.shell_tool import named_in
from whyload.model import TEXT_KINDS, Candidate, Code, Decision, Kind, Status, Step, StepKind, Trace
from whyload.repair.allowance import Allowance
from whyload.repair.guesses import launching, repairs_of
from whyload.repair.judging import Judge
from whyload.repair.subject import Repair, Subject
from whyload.runs.ledger import progress
from whyload.runs.naming import name_in
from whyload.tree import OverlayTree

MOST_REPAIRS = 4  # that are tried for one problem
_MOST_WITNESSES = 8
_MOST_FILES_SEARCHED = 3000  # for one that a scope matches
_LAUNCH_WORK = 8  # a launch takes about as long as reading this many files
_UNSEARCHED = {".git", "node_modules"}

_EVERY_KIND = frozenset(Kind)
_KINDS_FOR = {
    Kind.INSTRUCTION: frozenset({Kind.INSTRUCTION}),
    Kind.RULE: TEXT_KINDS,
    Kind.SKILL: frozenset({Kind.SKILL, Kind.PROMPT}),
    Kind.PROMPT: frozenset({Kind.SKILL, Kind.PROMPT}),
    Kind.AGENT: frozenset({Kind.AGENT}),
}
_OF_SCENARIO = (Code.WAITING, Code.LAUNCH_FOLDER)
_OF_SETTINGS = (Code.CUT, Code.DISABLED)


def traced_repair(subject: Subject, allowance: Allowance) -> Repair | None:
    """Return the first repair that makes the file load, with the launch or read that it needs."""
    is_of_scenario = subject.problem.code in _OF_SCENARIO
    if not allowance.covers(_Trial(subject, Repair(""), allowance).work()):
        return None  # before any guess, since some need a parser that is slow to import
    for repair in [Repair("")] if is_of_scenario else islice(repairs_of(subject), MOST_REPAIRS):
        if _is_editable(subject, repair) and (found := _Trial(subject, repair, allowance).run()):
            return found
    return None


def _is_editable(subject: Subject, repair: Repair) -> bool:
    """An administrator's file is not the user's to edit, and an install would undo an edit."""
    workspace = subject.workspace
    landings = [subject.tree.landing_place(path) for path in repair.changes]
    if not all(
        subject.is_in_project(p) or paths.is_within(p, workspace.env.home) for p in landings
    ):
        return False
    if not (landings and workspace.has_packages):
        return True
    from whyload.packages.status import owners

    return owners(workspace).keys().isdisjoint(landings)


class _Trial:
    def __init__(self, subject: Subject, repair: Repair, allowance: Allowance) -> None:
        self._subject, self._repair, self._allowance = subject, repair, allowance
        self._path = repair.new_path(subject.path)
        self._kinds = self._kinds_at_stake()
        self._witnesses: list[Candidate] = []

    def run(self) -> Repair | None:
        subject, repair = self._subject, self._repair
        self._witnesses = list(islice(self._bystanders(), _MOST_WITNESSES))
        if not self._allowance.take(self.work()):
            return None
        before = self._trace(subject.workspace.over(subject.tree), subject.candidate, Repair(""))
        judge = Judge(subject, repair)
        if not judge.sees_the_problem(before):
            return None  # a trace that does not show the problem cannot show a cure
        changes = repair.changes
        installed = [one.folder for one in before.plugins if not subject.is_in_project(one.folder)]
        if any(paths.is_within(path, folder) for path in changes for folder in installed):
            return None  # the plugin's next update would undo it
        after = subject.workspace.over(
            OverlayTree(subject.tree, changes) if changes else subject.tree
        )
        candidate = self._moved()
        trace = self._trace(after, candidate, repair) if changes or repair.launch else before
        # A launch elsewhere may still leave the file waiting for a read.
        for _ in _OF_SCENARIO:
            if further := self._with_next_step(after, trace, repair):
                repair, trace = further, self._trace(after, candidate, further)
        is_cured = judge.approves(before, trace)
        confirm = subject.is_answered
        return repair if is_cured and (not confirm or confirm(after, trace, self._path)) else None

    # What is traced

    def _kinds_at_stake(self) -> frozenset[Kind]:
        subject = self._subject
        edits_settings = any(p.endswith(SETTINGS_SUFFIXES) for p in self._repair.changes)
        calls = any(not step.touches_file for step in subject.scenario.steps)
        # Any kind bears on a changed scenario: a main agent may lack the tool to read, say.
        is_other_run = self._repair.launch or subject.problem.code in _OF_SCENARIO
        # A harness looks for its own strays, which no survey finds, only in a whole launch.
        is_stray = subject.problem.code is Code.MISPLACED and not self._is_surveyed()
        if (
            edits_settings
            or subject.problem.code in _OF_SETTINGS
            or calls
            or is_other_run
            or is_stray
        ):
            return _EVERY_KIND
        kinds = {subject.candidate.kind, self._moved().kind}
        return frozenset().union(*(_KINDS_FOR.get(kind, _EVERY_KIND) for kind in kinds))

    def _is_surveyed(self) -> bool:
        subject = self._subject
        tops = {place.pattern.partition("/")[0] for place in subject.harness.places}
        written = paths.relative(subject.path, subject.candidate.owner or "/")
        is_in_own_folder = "/" not in written or written.partition("/")[0] in tops
        return subject.is_in_project(subject.path) and is_in_own_folder

    def _bystanders(self) -> Iterator[Candidate]:
        """Files in other folders that the edit may hide: namesakes, and nested instruction files.

        Folders with the same instruction files fare alike, so one stands for all.
        """
        subject, name = self._subject, name_in(self._path)
        if not self._repair.changes:
            return
        top = subject.candidate.owner or subject.workspace.env.root
        top = subject.workspace.env.root if self._kinds is _EVERY_KIND else top
        by_folder: defaultdict[str, list[Candidate]] = defaultdict(list)
        for other in subject.workspace.survey.candidates:
            if other.kind not in self._kinds or other.aside or other.path == subject.path:
                continue
            if other.kind is not Kind.INSTRUCTION:
                if f"/{name}" in other.path and name_in(other.path) == name:
                    yield other
            elif other.owner and other.owner != top and paths.is_within(other.owner, top):
                by_folder[other.owner].append(other)
        sorts = {tuple(c.path[len(f) :] for c in some): some for f, some in by_folder.items()}
        yield from (other for some in sorts.values() for other in some)

    def work(self) -> int:
        """Estimate one trace: the files at the root, and a launch for each further folder."""
        workspace = self._subject.workspace
        above = set(paths.upward(workspace.env.cwd, workspace.env.root))
        counts = workspace.tree.remember(
            ("kinds above", workspace.env.cwd),
            lambda: Counter(c.kind for c in workspace.survey.candidates if c.owner in above),
        )
        folders = {c.owner for c in (self._subject.candidate, *self._witnesses)} - above
        files = sum(counts[kind] for kind in self._kinds if kind is not Kind.RESOURCE)
        return files + _LAUNCH_WORK * (1 + len(folders))

    def _moved(self) -> Candidate:
        subject = self._subject
        if self._path == subject.path:
            return subject.candidate
        known = subject.workspace.classifier.classify(self._path, subject.workspace.env.root)
        is_inside = subject.is_in_project(self._path)
        return known if known and is_inside else Candidate(self._path, subject.candidate.kind)

    def _trace(self, workspace: Workspace, candidate: Candidate, repair: Repair) -> Trace:
        """`workspace` comes from `over`, and so has no shell: a trial runs no hook."""
        subject = self._subject
        locate = subject.workspace.locate
        steps = [
            replace(step, target=locate(step.target)) if step.touches_file else step
            for step in subject.scenario.steps
        ]
        steps += [Step(StepKind.READ, repair.read)] if repair.read else []
        if repair.launch:
            root = workspace.tree.find_up(repair.launch) or repair.launch
            workspace = workspace.over(workspace.tree)
            workspace.env = replace(workspace.env, cwd=repair.launch, root=root)
        return workspace.trace(
            subject.harness,
            replace(subject.scenario, steps=tuple(steps)),
            [candidate, *self._witnesses],
            kinds=self._kinds,
            counted=False,
        )

    # A changed scenario

    def _with_next_step(self, after: Workspace, trace: Trace, repair: Repair) -> Repair | None:
        decision, subject = _best(trace, self._path), self._subject
        if not decision or decision.status is not Status.SILENT:
            return None
        # A launch elsewhere can cost any kind of text, so only a trace of all kinds can try one.
        may_launch = self._kinds is _EVERY_KIND and not repair.launch
        if decision.code is Code.LAUNCH_FOLDER and decision.folder and may_launch:
            # Where the cap was passed, the finding has named that launch already.
            is_known = subject.problem.code is Code.CUT and not subject.is_for_one_scenario
            step = launching(subject, decision.folder)
            summary = repair.summary if is_known else _then(repair, step)
            return replace(repair, summary=summary, launch=decision.folder)
        is_waiting = decision.code is Code.WAITING and not repair.read
        if is_waiting and (file := self._file_to_read(after, decision)):
            step = f"have the agent read {subject.show(file)}"
            summary = _then(repair, step) if subject.is_for_one_scenario else repair.summary or step
            return replace(repair, summary=summary, read=file)
        return None

    def _file_to_read(self, after: Workspace, decision: Decision) -> str | None:
        """Whoever asks about work on some files is not helped by being sent to another."""
        subject, scope = self._subject, decision.scope
        folder = scope.bases[0] if scope else decision.folder
        asked = [
            subject.workspace.locate(s.target) for s in subject.scenario.steps if s.touches_file
        ]
        named = named_in(subject.workspace.env, subject.scenario)
        asked += [one.path for one in named if after.tree.is_file(one.path)]
        if not folder:
            return None
        # A scope may start at the top of the disk, and the search must stay in the project.
        top = folder if subject.is_in_project(folder) else after.env.root
        for file in asked or islice(_files_below(after, top, decision), _MOST_FILES_SEARCHED):
            brings = scope.matches(file) if scope else paths.is_within(file, folder)
            if brings and file != decision.path and after.tree.is_file(file):
                return file
        return None


def _then(repair: Repair, step: str) -> str:
    return f"{repair.summary}, and {step}" if repair.summary else step


def _files_below(workspace: Workspace, top: str, decision: Decision) -> Iterator[str]:
    """Yield ordinary files, the shallowest first, from where the scope's patterns begin."""
    tree, patterns = workspace.tree, decision.scope.patterns if decision.scope else ()
    starts = (pattern.partition("*")[0].rpartition("/")[0].lstrip("/") for pattern in patterns)
    below = (paths.join(top, start) for start in starts)
    inside = (one for one in below if paths.is_within(tree.resolve(one) or "", top))
    folders = list(dict.fromkeys([*inside, top]))
    for folder in folders:
        for name in sorted(tree.listing(folder).keys() - _UNSEARCHED):
            path = paths.child(folder, name)
            if not tree.is_folder(path):
                yield from () if workspace.classifier.may_be_context(name) else [path]
            elif not (tree.is_link(path) or name.startswith(".")):
                folders.append(path)
                yield path


def _best(trace: Trace, path: str) -> Decision | None:
    return max((d for d in trace.decisions if d.path == path), key=progress, default=None)
