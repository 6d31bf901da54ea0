"""Rule files: `.github/instructions` and `.claude/rules`."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.settings import strings
from whyload.harnesses.copilot import changes, scope_faults, scopes
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.imports import unexpanded
from whyload.harnesses.copilot.instructions import NESTED, Reminders
from whyload.harnesses.copilot.layout import RULE_FOLDERS_VARIABLE, Layout
from whyload.harnesses.copilot.text import CopilotHeader, cause_at, read_text
from whyload.mechanisms import locations
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.collection import Clash, Collection, Definition
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import PERSONAL, Anchor, Location, Spot, at
from whyload.mechanisms.rules import Rules
from whyload.model import Cause, Code, Item, Kind, Piece, Problem, Scope, Status, Step, Tier
from whyload.runs.run import Run
from whyload.runs.walking import walk
from whyload.spec.harness import Place

DISCOVERY = FACTS.observed(
    "scoped rules",
    "Rule files are .github/instructions/**/*.instructions.md and .claude/rules/**/*.md, in the "
    "root and the launch folder, and those in ~/.copilot/instructions. Hidden files, linked "
    "folders and the folders between root and launch folder give none.",
    "instructions-file-names",
    "claude-rules",
    "symlinks",
    "middle-folders",
)
INDEX = FACTS.observed(
    "scoped rules",
    "A scoped rule gets a table row at the start, and arrives whole when a matching file is read, "
    "not when one is edited or created. One that a read finds in a subfolder gets no row, "
    "and from then on waits for a match anywhere in the root.",
    "nested-rule-matches-elsewhere",
    "apply-to-index-then-body",
    "apply-to-edit-and-write",
    "nested-instructions-folder",
)
LINKS = FACTS.observed(
    "scoped rules", "A rule file counts once, however many links lead to it.", "rule-links"
)
EXCLUDED = FACTS.observed(
    "scoped rules",
    "`excludeAgent` with coding-agent or cloud-agent removes a rule file; code-review does not.",
    "exclude-agent",
)

SUFFIX, _OWN_FOLDER = ".instructions.md", ".github/instructions"
CLAUDE_RULES = Place(Kind.RULE, ".claude/rules/**/*.md")
FOLDERS = {_OWN_FOLDER: SUFFIX, CLAUDE_RULES.folder: ".md"}  # with the ending that counts in each
_LABEL = f"root and launch folder, as is `{CLAUDE_RULES.pattern}`"
_ENDS = Anchor(_LABEL, lambda run: run.use(Layout).ends, in_project=True)
_EXTRA = Anchor("extra folders", lambda run: run.use(Layout).listed_in(RULE_FOLDERS_VARIABLE))
_INDEX_FRAME, _ROW_WRAPPER = 499, 11  # characters


RULES = Collection(
    roots=(*at(PERSONAL, "instructions"), *at(_ENDS, _OWN_FOLDER), *at(_EXTRA, _OWN_FOLDER)),
    files=f"**/*{SUFFIX}",
    fact=DISCOVERY,
    header=CopilotHeader(fact=scopes.INVALID_YAML, fallback=scopes.read_by_line),
    with_hidden=False,
    clash=Clash.BOTH_COUNT,
    scoping=scopes.SCOPING,
    opt_out=("excludeAgent", "coding-agent"),
    wrapper=Wrapper(2),
)


class CopilotRules(Rules):
    def __init__(self, run: Run) -> None:
        self._root, self._reminders = run.use(Layout).root, run.use(Reminders)
        self._first_names: dict[str, str] = {}  # of the launch's files, by real path
        self._links: dict[str, str] = {}  # their other names
        self._has_settled = False
        super().__init__(run)
        self._has_settled = True  # whatever is found from now on, a read has brought
        self._index = list(self.waiting.values())

    def roots(self) -> Iterable[Spot]:
        roots: list[Location] = []
        for root in self.declared.roots:
            roots += at(root.anchor, *FOLDERS) if root.path == _OWN_FOLDER else [root]
        # An extra folder is searched once as a project, and then as a whole.
        return [*locations.spots(self.run, roots), *locations.spots(self.run, at(_EXTRA, ""))]

    def files_in(self, root: str) -> Iterable[str]:
        ending = ".md" if root.endswith(f"/{CLAUDE_RULES.folder}") else SUFFIX
        found = walk(self.run, root, hidden=self.declared.with_hidden, links=False, order=str)
        return (path for path in found if path.lower().endswith(ending))

    def page_of(self, item: Item) -> Page | None:
        if problem := self._why_not_yet_read(item.path):
            self.run.reject(item, problem)
            return None
        counts = self._reminders.admits(item) if self._has_settled else self._is_first_name(item)
        return super().page_of(item) if counts else None

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        """A rule is sent with its frontmatter."""
        whole = read_text(self.run, item) or ""
        return Definition(item, page, root, page.text("description"), whole)

    def fault(self, item: Item, page: Page) -> Problem | None:
        agents = page.fields.get("excludeAgent")
        if not agents or {"coding-agent", "cloud-agent"}.isdisjoint(strings(agents)):
            return None
        reason = "its excludeAgent names the coding agent, which covers the CLI"
        causes = cause_at(item, page, "excludeAgent")
        return Problem(Code.DISABLED, reason, "remove that value", causes, EXCLUDED)

    def settle(self, found: list[Definition]) -> None:
        self.active = [rule for rule, scope in self._scoped(found) if not scope]

    def send(self) -> None:
        run = self.run
        for rule in self.active:
            self.send_rule(rule, None)
        run.frame(_INDEX_FRAME if self._index else 0)
        for rule, scope in self._index:
            row = " ".join([",".join(scope.patterns), run.show(rule.path), rule.description])
            run.mention(rule.item, row, Tier.SCOPED, wrapper=_ROW_WRAPPER)
        self._merge_links()

    def touch(self, step: Step) -> None:
        super().touch(step)
        self._merge_links()

    def enter(self, folder: str, file: str | None = None) -> None:
        """Find this one folder's rules, and send those that apply to all files or to `file`."""
        roots = (Spot(paths.child(folder, one.path), folder, one) for one in at(_ENDS, *FOLDERS))
        for rule, scope in list(self._scoped(one for root in roots for one in self.found_in(root))):
            if not scope:
                self._reminders.add(rule.item, [Piece(rule.path, rule.body)], NESTED)
            elif file and scope.matches(file):
                self.send_rule(rule, scope)

    def send_rule(self, rule: Definition, scope: Scope | None) -> None:
        if not scope:
            super().send_rule(rule, None)
        elif self.harness.has(changes.SENDS_SCOPED_RULES):
            self._reminders.add(rule.item, [Piece(rule.path, rule.body)], INDEX, scope)

    def scope_of(self, rule: Definition) -> Scope | None:
        return scopes.scope_of(rule.page, self._root)

    def _why_not_yet_read(self, path: str) -> Problem | None:
        has, cwd, version = self.harness.has, self.run.env.cwd, f"version {self.harness.version}"
        if not has(changes.READS_CLAUDE_RULES) and f"/{CLAUDE_RULES.folder}/" in path:
            reason = f"{version} does not read {CLAUDE_RULES.folder}"
            fix, fact = f"put it in {_OWN_FOLDER} as NAME{SUFFIX}", changes.READS_CLAUDE_RULES.fact
            return Problem(Code.NOT_READ, reason, fix, (), fact)
        if has(changes.READS_LAUNCH_FOLDER_RULES) or cwd == self._root:
            return None
        if not any(paths.is_within(path, paths.child(cwd, folder)) for folder in FOLDERS):
            return None
        reason = f"{version} reads the root's rules at the launch, and not the launch folder's"
        fix, fact = "move it to the root", changes.READS_LAUNCH_FOLDER_RULES.fact
        return Problem(Code.NOT_READ, reason, fix, (), fact)

    def _is_first_name(self, item: Item) -> bool:
        real = self.run.tree.resolve(item.path) or item.path
        is_first = real not in self._first_names
        if (first := self._first_names.setdefault(real, item.path)) != item.path:
            self._links[item.path] = first
        return is_first

    def _merge_links(self) -> None:
        for path, first in self._links.items():
            self.run.merge(Item(path, self.kind), first, LINKS)

    def _scoped(self, rules: Iterable[Definition]) -> Iterator[tuple[Definition, Scope | None]]:
        """Pair each rule with its scope, and let those that have one wait."""
        for rule in rules:
            try:
                scope = self.scope_of(rule)
            except LimitError as error:
                self.run.give_up(rule.item, error)
                continue
            self._review(rule, scope)
            if scope:
                self.waiting[rule.path] = rule, scope
            yield rule, scope

    def _review(self, rule: Definition, scope: Scope | None) -> None:
        run = self.run
        if "/.claude/" not in rule.path:  # there, an import is written for Claude Code
            for _, problem in unexpanded(run, rule.path, rule.body, self._root):
                run.notice(rule.path, problem.causes[0].line, problem)
        if scope is None:
            scope_faults.check_unscoped(run, rule.item, rule.page)
        elif hopeless := scope_faults.check_patterns(run, rule.item, scope, self._root):
            run.reject(rule.item, replace(hopeless, causes=(Cause(rule.path, scope.line),)))
        elif self.harness.has(changes.SENDS_SCOPED_RULES):
            run.wait(rule.item, rule.body, scope, INDEX)
        else:
            reason = "this version only lists it; the model decides whether to read it"
            fact, status = changes.SENDS_SCOPED_RULES.fact, Status.ELIGIBLE
            run.accept(rule.item, reason, fact, status=status, tier=Tier.SCOPED, text=rule.body)
