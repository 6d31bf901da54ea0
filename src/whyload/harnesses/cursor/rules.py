"""The rules in `.cursor/rules`, and their four modes."""

import re
from collections.abc import Iterator

from whyload import paths
from whyload.formats.frontmatter import why_missing
from whyload.harnesses import _line_header as header
from whyload.harnesses.cursor.facts import FACTS, HELP_PAGE, RULES_PAGE, USER_REPORTS
from whyload.harnesses.cursor.folders import Nesting, in_both, scoping
from whyload.mechanisms.collection import Clash, Collection, Definition
from whyload.mechanisms.rules import Rules
from whyload.model import Code, Item, Kind, Problem, Scope, Tier
from whyload.regexes import regex
from whyload.runs.reading import blank
from whyload.runs.walking import walk
from whyload.wording import nearest

_DISCOVERY = FACTS.documented(
    "rules",
    "Rules are .mdc files at any depth in .cursor/rules, in the project or the home folder. "
    "A .md file there never loads.",
    RULES_PAGE,
    HELP_PAGE,
)
_MODES = FACTS.documented(
    "rules",
    "`alwaysApply: true` loads a rule at the start; otherwise `globs` scopes it; otherwise a "
    "`description` lets the model ask for it; otherwise only an @mention brings it.",
    RULES_PAGE,
)
_GLOBS = FACTS.documented(
    "rules",
    "Globs are separated by commas and anchored at the project root, so `*.ts` covers root files "
    "only. Lists are undocumented but common, and are taken to match.",
    RULES_PAGE,
)
_IN_CONTEXT = FACTS.documented(
    "rules",
    "A rule with globs arrives once a matching file is attached, mentioned or open. Users report "
    "that a file which the agent reaches by itself does not count.",
    RULES_PAGE,
    *USER_REPORTS,
)

_SCOPING = scoping("globs", _GLOBS)
RULES = Collection(
    roots=in_both(".cursor/rules"),
    files="**/*.mdc",
    fact=_DISCOVERY,
    header=header.declared(_MODES),
    clash=Clash.BOTH_COUNT,
    scoping=_SCOPING,
)

_KEYS = ("description", _SCOPING.key, "alwaysApply")
_FOREIGN_KEYS = ("paths", "applyTo")
_TYPO_LIKENESS = 0.85
_STRAY_KEY = regex(r"^(alwaysApply|globs):", re.MULTILINE)
_STRAY_KEY_CHARACTERS = 2000  # how far into a file with no frontmatter one is looked for


class CursorRules(Nesting, Rules):
    def files_in(self, root: str) -> Iterator[str]:
        for path in walk(self.run, root, order=str):
            if path.endswith(".mdc"):
                yield path
            elif path.endswith(".md") and paths.name(path) != "README.md":
                reason = "only .mdc files load from .cursor/rules"
                fix = f"rename it to {paths.stem(path)}.mdc"
                problem = Problem(Code.MISPLACED, reason, fix, fact=_DISCOVERY)
                self.run.reject(Item(path, Kind.RULE), problem)

    def send(self) -> None:
        self.bind_all(self.active)

    def enter(self, folder: str) -> None:
        self.bind_all(self.found_below(folder, self.declared.roots[:1]))

    def bind(self, rule: Definition) -> None:
        self._check_keys(rule)
        if header.is_true(rule.page, "alwaysApply"):
            self.send_rule(rule, None)
        elif scope := self.scope_under(_SCOPING.key, rule):
            self.wait(rule, scope, _GLOBS)
        elif rule.description:
            self.run.offer(rule.item, rule.description, rule.body, _MODES)
        else:
            how = f"with no alwaysApply, globs or description, only @{paths.stem(rule.path)} "
            self.run.hold(rule.item, rule.body, how + "brings it", _MODES)

    def send_rule(self, rule: Definition, scope: Scope | None) -> None:
        run = self.run
        is_nested = rule.root.folder not in (run.env.cwd, run.env.home)
        tier = Tier.SCOPED if scope or is_nested else Tier.ALWAYS
        if rule.body.strip():
            run.send(rule.item, rule.body, tier, _IN_CONTEXT if scope else _MODES, scope=scope)
        else:
            run.reject(rule.item, blank())
        if scope and rule.page.text(_SCOPING.key)[0] in "\"'":
            reason = "users report that quotes may stay in a glob, so it may not match"
            problem = Problem(Code.UNPREDICTABLE, reason, "remove the quotes")
            run.notice(rule.path, scope.line, problem)

    def _check_keys(self, rule: Definition) -> None:
        run, page = self.run, rule.page
        if page.header is None and _STRAY_KEY.search(page.body[:_STRAY_KEY_CHARACTERS]):
            reason, fix = why_missing(page.body)
            problem = Problem(Code.FRONTMATTER, f"{reason}, so it is a manual rule", fix)
            run.notice(rule.path, 1, problem)
        for key in (key for key in page.fields if page.text(key) and key not in _KEYS):
            if problem_with_key := _why_idle(rule, key):
                run.notice(rule.path, page.lines[key], problem_with_key)


def _why_idle(rule: Definition, key: str) -> Problem | None:
    """Explain a key that Cursor does not know, where the author plainly meant one that it does."""
    if key in _FOREIGN_KEYS:
        if header.patterns(rule.page, _SCOPING.key):
            return None
        reason = f"`{key}` is another vendor's key, and does not scope it"
        return Problem(Code.FOREIGN_KEY, reason, f"use `{_SCOPING.key}`")
    unset = [known for known in _KEYS if not rule.page.text(known)]
    if meant := nearest(key, unset, cutoff=_TYPO_LIKENESS):
        return Problem(Code.UNKNOWN_KEY, f"`{key}` has no effect", f"rename it to `{meant[0]}`")
    return None
