"""Compare the traces before and after a repair: is the problem gone, and is any text lost?"""

from collections import defaultdict

from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import Code, Decision, Kind, Problem, Status, Trace
from whyload.repair.subject import Repair, Subject

_NO_FLAW = (Code.UNCOUNTED, Code.UNPREDICTABLE)
_RANKS = {status: rank for rank, status in enumerate(Status)}


class Judge:
    def __init__(self, subject: Subject, repair: Repair) -> None:
        self._subject, self._repair = subject, repair
        self._path = repair.new_path(subject.path)

    def sees_the_problem(self, trace: Trace) -> bool:
        return any(map(self._is_the_problem, _problems(trace, self._subject.path)))

    def approves(self, before: Trace, after: Trace) -> bool:
        return self._is_cured(before, after) and not self._loses_text(before, after)

    def _is_the_problem(self, problem: Problem) -> bool:
        asked = self._subject.problem
        # A rule of `check` may put the launch folder before a reason.
        return problem.code is asked.code and problem.reason in asked.reason

    def _is_cured(self, before: Trace, after: Trace) -> bool:
        old, new = _problems(before, self._subject.path), _problems(after, self._path)
        known = {problem.code for problem in old if not self._is_the_problem(problem)}
        left = {problem.code for problem in new} - {*_NO_FLAW, Code.USER_ONLY}
        if any(map(self._is_the_problem, new)) or not left <= known:
            return False
        was = {(d.kind, d.name): d for d in before.decisions if d.path == self._subject.path}
        arrived = [d for d in after.decisions if d.path == self._path and _arrives(d)]
        if self._subject.problem.code is Code.BROKEN_IMPORT and any(map(_arrives, was.values())):
            # The import stands in this file, and it is the imported one that has to load.
            return bool(arrived) and bool(_arrivals(after) - _arrivals(before))
        return any(_is_gain(was.get((d.kind, d.name)), d) for d in arrived) or (
            bool(arrived) and bool(_arrivals(after) - _arrivals(before))
        )

    def _loses_text(self, before: Trace, after: Trace) -> bool:
        now: defaultdict[tuple[str, str | None], list[Decision]] = defaultdict(list)
        for decision in after.decisions:
            now[decision.path, _entry(decision)].append(decision)
        for old in before.decisions:
            # A file that only a launch elsewhere brings is not lost by launching elsewhere.
            is_had = old.tier or (self._repair.changes and old.if_launched)
            if not is_had or (old.path == self._subject.path and not _entry(old)):
                continue
            if not any(
                _keeps(old, new) for new in now[self._repair.new_path(old.path), _entry(old)]
            ):
                return True
        return False


def _problems(trace: Trace, path: str) -> list[Problem]:
    decisions = [d for d in trace.decisions if d.path == path]
    decisions += [d.if_launched for d in decisions if d.if_launched]
    noticed = (notice.problem for notice in trace.notices if notice.path == path)
    return [*filter(None, (decision.problem for decision in decisions)), *noticed]


def _arrives(decision: Decision) -> bool:
    """Say whether it gets as near the model as its kind can, as a listed skill does."""
    is_command = decision.kind is Kind.PROMPT and decision.status is Status.MANUAL
    return is_command or decision.status in (Status.LOADED, Status.ELIGIBLE)


def _arrivals(trace: Trace) -> set[tuple[str, str | None]]:
    return {(d.path, _entry(d)) for d in trace.decisions if _arrives(d) and not d.via}


def _entry(decision: Decision) -> str | None:
    """Only a settings file defines several primitives, which their names tell apart."""
    return decision.name if decision.path.endswith(SETTINGS_SUFFIXES) else None


def _is_gain(old: Decision | None, new: Decision) -> bool:
    return not old or (old.status, old.tier, old.text) != (new.status, new.tier, new.text)


def _keeps(old: Decision, new: Decision) -> bool:
    if not old.tier:
        old, new = old.if_launched or old, new.if_launched or new
    is_cut_further = new.status is Status.PARTIAL and len(new.text) < len(old.text)
    is_as_near = _arrives(new) or _RANKS[new.status] >= _RANKS[old.status]
    was_whole = new.status is Status.PARTIAL and _arrives(old)
    return bool(new.tier) and is_as_near and not (is_cut_further or was_whole)
