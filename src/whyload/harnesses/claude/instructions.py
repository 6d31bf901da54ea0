"""Which instruction files and rules load at launch, and which on touching a file."""

from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.harnesses.claude import agents_md, scopes, worktrees
from whyload.harnesses.claude.agents_md import Mode
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.denials import Denials
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.hooks import preview
from whyload.harnesses.claude.imports import IMPORTS
from whyload.harnesses.claude.reader import LINKS, Entry, Reader, Visit, within_limit
from whyload.model import Code, Fact, Item, Kind, Problem, Scope, Step, StepKind, Tier

LAUNCH = FACTS.observed(
    "instruction files",
    "Personal files load first, then each folder from the top of the disk down to the launch "
    "folder: CLAUDE.md, .claude/CLAUDE.md, unscoped rules, CLAUDE.local.md. Git plays no part.",
    "startup-order",
    "ancestors-above-git-root",
    "file-name-case",
)
NESTED = FACTS.observed(
    "nested files",
    "A read, edit or write below the launch folder brings the files of each folder on the way "
    "down, ignored or not, once a session. A file outside the launch folder brings nothing.",
    "nested-on-read",
    "nested-on-edit-and-write",
    "nested-in-ignored-folders",
    "launch-from-subfolder",
    "linked-folder-read",
    "step-order",
    "nested-dot-links",
)

_SHARED, _LOCAL = ("CLAUDE.md", ".claude/CLAUDE.md"), "CLAUDE.local.md"
_SWITCH = "CLAUDE_CODE_DISABLE_CLAUDE_MDS"
_BLOCK_WRAPPER, _LAUNCH_WRAPPER, _NESTED_WRAPPER = 230, 67, 52

Scoped = list[tuple[Entry, Scope]]


class _Brought(Struct):
    """What touching one file calls for, whether or not the model has it already."""

    visit: Visit
    files: list[tuple[Entry, Scope | None]] = []
    agents_files: list[Entry] = []


class Instructions:
    def __init__(self, config: Config, denials: Denials) -> None:
        self.run, self.config = config.run, config
        self._reader = Reader(config, denials)
        self._mode, self._mode_causes = agents_md.chosen_mode(config)
        self._visit = Visit()
        self._at_launch: list[Entry] = []
        self._rivals: list[str] = []  # the launch files that turn AGENTS.md off
        self._personal_rules: Scoped = []
        self._personal_files: dict[str, str] = {}  # every later pass meets these first
        self._project_rules: Scoped = []
        self._known: set[str] = set()  # what the model has had already
        self._known_to_plugin: set[str] = set()
        self.held: set[str] = set()  # the files that it has had unaltered, after the launch

    def find(self) -> None:
        config, cwd, visit = self.config, self.run.env.cwd, self._visit
        for folder, rules in ((config.managed, ".claude/rules"), (config.personal, "rules")):
            visit.outside = visit.is_personal = True
            self._at_launch += self._files(folder, _SHARED[:1], visit)
            before = set(visit.seen)
            self._at_launch += self._rules(f"{folder}/{rules}", cwd, visit, self._personal_rules)
            self._personal_files |= {real: visit.seen[real] for real in visit.seen.keys() - before}
        visit.is_personal = False
        visit.outside = config.project_state.get("hasClaudeMdExternalIncludesApproved") is True
        found = {folder: self._launch_folder(folder) for folder in paths.downward(None, cwd)}
        project = [entry for entries in found.values() for entry in entries]
        # A link among the personal files does not stand in for the AGENTS.md that it leads to.
        visit.seen = {
            real: path
            for real, path in visit.seen.items()
            if real == path or not paths.is_within(path, config.personal)
        }
        for folder, entries in found.items():
            is_other = config.is_other_checkout(folder)
            fallback = [] if is_other else self._agents_files(folder, self._rivals, visit)
            self._at_launch += entries + agents_md.unlike(fallback, project, visit)
        self._at_launch = [entry for entry in self._at_launch if self._is_wanted(entry)]
        for entry in self._at_launch:
            scopes.check_at_launch(self.run, entry.item, entry.page, entry.importer)
        self._known = {entry.known_as for entry in self._at_launch}
        self._known_to_plugin = set(self._known)

    def send_launch_files(self) -> None:
        self.run.frame(_BLOCK_WRAPPER if self._at_launch else 0)
        for entry in self._at_launch:
            self.run.send(
                entry.item,
                javascript.trim(entry.text),
                Tier.ALWAYS,
                IMPORTS if entry.importer else LAUNCH,
                trigger=self._trigger(entry),
                wrapper=_LAUNCH_WRAPPER + len(entry.item.path),
            )
        self._merge_twins(self._visit)

    def withhold_launch_files(self, problem: Problem) -> None:
        for entry in self._at_launch:
            self.run.reject(entry.item, problem)
        self._merge_twins(self._visit)

    def touch(self, step: Step) -> list[Entry]:
        """Send what the step brings. Its AGENTS.md files come later, and so are returned."""
        if step.kind is StepKind.WRITE:
            self._known.add(step.target)  # its old text is gone
        found = self._brought_by(step.target, with_agents=step.kind is StepKind.READ)
        self._send_nested(found)
        self._known.add(step.target)
        return found.agents_files

    def mention(self, files: list[str]) -> None:
        """Send what files named with @ bring. The model has those files themselves."""
        self._known.update(files)
        self._known_to_plugin.update(files)
        brought = [self._brought_by(path, with_agents=True) for path in files]
        for found in brought:
            self.send_agents_files(found.agents_files)
        for found in brought:
            self._send_nested(found)

    def send_agents_files(self, entries: list[Entry]) -> None:
        """A plugin sends these, and keeps its own record of what it has sent."""
        new = [entry for entry in entries if entry.known_as not in self._known_to_plugin]
        self._known_to_plugin.update(entry.known_as for entry in new)
        size = sum(javascript.length(entry.text) for entry in new)
        for entry in new:
            if size <= agents_md.MAX_NESTED:
                self._send_late(entry, agents_md.NESTED, None)
            elif entry is new[0]:
                cut = agents_md.too_long(size)
                self.run.send(entry.item, preview(entry.text), Tier.SCOPED, agents_md.CAP, cut=cut)
            else:
                self.run.reject(entry.item, agents_md.too_long(size))

    def _brought_by(self, target: str, *, with_agents: bool) -> _Brought:
        cwd, found = self.run.env.cwd, _Brought(Visit(seen=dict(self._personal_files)))
        if not paths.is_within(paths.parent(target), cwd) or self._leads_outside(target):
            return found
        found.files += self._matching(self._personal_rules, target)
        for folder in paths.downward(cwd, paths.parent(target))[1:]:
            own = [] if worktrees.is_parked(folder) else self._nested_folder(folder, target, found)
            if with_agents:
                rivals = self._rivals or _roots(own)
                found.agents_files += self._agents_files(folder, rivals, found.visit)
        found.files += self._matching(self._project_rules, target)
        others = self._at_launch + [entry for entry, _ in found.files]
        found.agents_files = agents_md.unlike(found.agents_files, others, found.visit)
        return found

    def _nested_folder(self, folder: str, target: str, found: _Brought) -> list[Entry]:
        """Add a folder's files and rules to `found`, and return the files."""
        own = self._files(folder, (*_SHARED, _LOCAL), found.visit)
        scoped: Scoped = []
        rules = self._rules(paths.child(folder, ".claude/rules"), folder, found.visit, scoped)
        found.files += [(entry, None) for entry in own + rules]
        found.files += self._matching(scoped, target)
        return own

    def _send_nested(self, found: _Brought) -> None:
        for entry, scope in found.files:
            if entry.known_as not in self._known:
                self._known.add(entry.known_as)
                self._send_late(entry, scopes.GLOBS if scope else NESTED, scope)
                if entry.page.header is None and entry.text == entry.page.body:
                    self.held.add(entry.known_as)
        self._merge_twins(found.visit)

    def _send_late(self, entry: Entry, fact: Fact, scope: Scope | None) -> None:
        if not self._is_wanted(entry, nested=True):
            return
        text, cut = within_limit(self.config, entry.text)
        self.run.send(
            entry.item,
            text,
            Tier.SCOPED,
            fact,
            trigger=self._trigger(entry),
            wrapper=_NESTED_WRAPPER + len(entry.item.path),
            cut=cut,
            scope=scope,
        )

    def _leads_outside(self, path: str) -> bool:
        tree, cwd = self.run.tree, self.run.env.cwd
        real = tree.resolve(path) or tree.landing_place(path)
        return not paths.is_within(real, tree.resolve(cwd) or cwd)

    def _launch_folder(self, folder: str) -> list[Entry]:
        visit = self._visit
        shared, rules, place = [], [], paths.child(folder, ".claude/rules")
        if not self.config.is_other_checkout(folder):
            shared = self._files(folder, _SHARED, visit)
            rules = self._rules(place, folder, visit, self._project_rules)
        local = self._files(folder, (_LOCAL,), visit)
        self._rivals += _roots(shared + local)
        return shared + rules + local

    def _files(self, folder: str, names: tuple[str, ...], visit: Visit) -> list[Entry]:
        items = (Item(paths.child(folder, name), Kind.INSTRUCTION) for name in names)
        return [entry for item in items for entry in self._reader.file(item, visit)]

    def _agents_files(self, folder: str, rivals: list[str], visit: Visit) -> list[Entry]:
        if self._mode is Mode.BOTH or (self._mode is Mode.FALLBACK and not rivals):
            return self._files(folder, agents_md.NAMES, visit)
        for path in (paths.child(folder, name) for name in agents_md.NAMES):
            if not (real := self.run.tree.resolve(path)):
                continue
            item = Item(path, Kind.INSTRUCTION)
            if real in visit.seen:
                visit.twins.append((item, visit.seen[real]))
            elif self._mode is Mode.FALLBACK:
                self.run.reject(
                    item, agents_md.displaced(self.run, path, rivals, self._mode_causes)
                )
            else:
                self.run.reject(item, agents_md.switched_off(self._mode, self._mode_causes))
        return []

    def _rules(self, folder: str, base: str, visit: Visit, scoped: Scoped) -> list[Entry]:
        """A folder's unscoped rules. The others are added to `scoped`."""
        if not self.run.wants(Kind.RULE):
            return []
        unscoped = []
        waiting = set()
        for entry, scope in self._with_scopes(self._reader.rules(folder, visit), base):
            if scope is None:
                unscoped.append(entry)
                if entry.importer and entry.importer.path in waiting:
                    scopes.note_leak(self.run, entry.item.path, entry.importer)
                if not entry.importer:
                    scopes.check_unscoped(self.run, entry.item.path, entry.page)
            elif self._is_wanted(entry, nested=True):
                scoped.append((entry, scope))
                waiting.add(entry.item.path)
                scopes.check_negations(self.run, entry.item.path, scope, base)
                if problem := scopes.check_patterns(self.run, entry.item.path, scope):
                    self.run.reject(entry.item, problem)
                else:
                    kept, cut = within_limit(self.config, entry.text)
                    self.run.wait(entry.item, kept, scope, scopes.GLOBS, cut=cut)
        return unscoped

    def _with_scopes(self, entries: list[Entry], base: str) -> Iterator[tuple[Entry, Scope | None]]:
        for entry in entries:
            try:
                yield entry, scopes.scope_of(self.run, entry.item.path, entry.page, base)
            except LimitError as error:
                self.run.give_up(entry.item, error)

    def _matching(self, rules: Scoped, target: str) -> Scoped:
        if self.run.trying is not None:
            return []  # what waits on a glob has its decision already
        return [(entry, scope) for entry, scope in rules if scope.matches(target)]

    def _is_wanted(self, entry: Entry, nested: bool = False) -> bool:
        if self.config.is_on(_SWITCH):
            causes = self.config.cause("env", _SWITCH)
            problem = Problem(Code.DISABLED, f"{_SWITCH} is set", "unset it", causes)
        elif self._mode is Mode.MANAGED_ONLY and not nested:
            if paths.is_within(entry.item.path, self.config.managed):
                return True
            problem = agents_md.switched_off(self._mode, self._mode_causes)
        else:
            return True
        self.run.reject(entry.item, problem)
        return False

    def _trigger(self, entry: Entry) -> str | None:
        if not entry.importer:
            return None
        return f"{self.run.trigger}, imported by {self.run.show(entry.importer.path)}"

    def _merge_twins(self, visit: Visit) -> None:
        for item, twin in visit.twins:
            if item.path != twin:
                self.run.merge(item, twin, LINKS)


def _roots(entries: list[Entry]) -> list[str]:
    return [entry.item.path for entry in entries if not entry.importer]
