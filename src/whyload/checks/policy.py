"""Decide whether each fault counts, and at what severity. Nothing else filters findings."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from whyload import config, paths
from whyload.checks.audit import Audit
from whyload.checks.findings import EVERYTHING, Fault, Focus, Rule, Severity
from whyload.checks.relevance import weighed
from whyload.checks.rules import RULES
from whyload.checks.rules.suppressions import silencers_of
from whyload.config.validation import error_at
from whyload.engine.workspace import Workspace
from whyload.errors import LimitError, WhyloadError
from whyload.globs import Matcher, expand_braces, place_matcher
from whyload.wording import nearest


def focus_on(
    workspace: Workspace,
    written: Iterable[str] = (),
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
) -> Focus:
    """Make a focus of paths and rule names as the user typed them, or say which one is wrong."""
    located = (_located(workspace, path) for path in written)
    return Focus(tuple(sorted(set(located))), rule_ids(select), rule_ids(ignore))


def rule_ids(lists: Iterable[str]) -> tuple[str, ...]:
    """Each item may hold several names, with commas."""
    names = (name.strip() for some in lists for name in some.split(","))
    return tuple(sorted({rule_named(name).id for name in names}))


def rule_named(name: str) -> Rule:
    if name not in RULES:
        guess = "".join(f"the nearest rule is {one}; " for one in nearest(name, RULES, cutoff=0))
        raise WhyloadError(f"unknown rule {name!r}", f"{guess}`whyload rule` lists them")
    return RULES[name]


def _located(workspace: Workspace, written: str) -> str:
    path = workspace.locate(written)
    if not workspace.tree.entry(path):
        hint = "name a file or folder; one that is personal, or that git ignores, needs --personal"
        raise WhyloadError(f"{written} is not in the project", hint)
    root = workspace.env.root
    if not paths.is_within(path, root) and workspace.tree.entry(paths.child(path, ".git")):
        raise WhyloadError(f"{written} is another project", f"run `whyload check -C {written}`")
    return path


class Judged(NamedTuple):
    counted: list[Fault]  # at the severities that the team has set
    excused: list[Fault]  # by an exception or a comment


class Policy:
    def __init__(self, audit: Audit, focus: Focus = EVERYTHING) -> None:
        self._audit, self._settings = audit, audit.workspace.config
        self._rules = _rules_that_are_on(self._settings.check, focus)
        self._paths = {*focus.paths, *map(audit.real, focus.paths)}
        self._exceptions = [(one, _matchers(one)) for one in self._settings.exception]

    def judge(self, faults: Iterable[Fault]) -> Judged:
        judged = Judged([], [])
        for fault in faults:
            if fault.rule.id in self._rules and self._is_in_focus(fault):
                side = judged.excused if self._is_excused(fault) else judged.counted
                side.append(self._rated(weighed(self._audit, fault)))
        return judged

    def covers(self, path: str) -> bool:
        if not self._paths:
            return True
        above = (*paths.upward(path), *paths.upward(self._audit.real(path)))
        return not self._paths.isdisjoint(above)

    def _is_in_focus(self, fault: Fault) -> bool:
        return self.covers(fault.path) or any(self.covers(cause.path) for cause in fault.causes)

    def _is_excused(self, fault: Fault) -> bool:
        return bool(silencers_of(self._audit, fault)) or any(
            exception.rule == fault.rule.id
            and (
                not (named := exception.harnesses)
                or fault.harness in self._audit.workspace.ids_meant_by(named)
            )
            and any(matches(self._audit.show(fault.path)) for matches in matchers)
            for exception, matchers in self._exceptions
        )

    def _rated(self, fault: Fault) -> Fault:
        """A note under a graver rule tells of something harmless, so no setting raises it."""
        level = self._settings.check.severity.get(fault.rule.id, "off")
        is_harmless = fault.level is Severity.NOTE and fault.rule.severity is not Severity.NOTE
        return fault if level == "off" or is_harmless else replace(fault, severity=Severity(level))


def _rules_that_are_on(settings: config.CheckSettings, focus: Focus) -> set[str]:
    off = {*settings.ignore, *(name for name, to in settings.severity.items() if to == "off")}
    configured = set(RULES if settings.select is None else settings.select) - off
    return (set(focus.select) or configured).difference(focus.ignore)


def validate_policy(workspace: Workspace) -> None:
    settings = workspace.config
    for keys, name in _mentions_of_rules(settings):
        try:
            rule_named(name)
        except WhyloadError as error:
            message = f"{'.'.join(keys)}: {error}"
            raise error_at(settings, (*keys, name), message, error.hint or "") from error
    for exception in settings.exception:
        try:
            _matchers(exception)
        except LimitError as limit:
            keys, message = ("exception", "path", exception.path), f"exception.path: {limit}"
            raise error_at(settings, keys, message, "simplify it") from limit


def _mentions_of_rules(settings: config.Config) -> Iterator[tuple[tuple[str, ...], str]]:
    yield from ((("check", "select"), name) for name in settings.check.select or ())
    yield from ((("check", "ignore"), name) for name in settings.check.ignore)
    yield from ((("check", "severity"), name) for name in settings.check.severity)
    yield from ((("exception", "rule"), exception.rule) for exception in settings.exception)


def _matchers(exception: config.Exemption) -> list[Matcher]:
    return [place_matcher(glob) for glob in expand_braces(exception.path)]
