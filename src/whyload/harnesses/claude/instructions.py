"""Which instruction files and rules load at launch, and which on touching a file."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.claude import agents_md, changes, imports, notes, scopes
from whyload.harnesses.claude.agents_md import Mode
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import DOWN_FROM_TOP, MANAGED, is_parked
from whyload.harnesses.claude.header import Page
from whyload.harnesses.claude.hook_rules import preview
from whyload.harnesses.claude.imports import IMPORTS
from whyload.harnesses.claude.modes import TEXT_KEY, Modes
from whyload.harnesses.claude.reader import CAPS, LINKS, Entry, Reader, Visit, within_limit
from whyload.harnesses.claude.rules import ClaudeRules, Scoped
from whyload.mechanisms.base import Row, Wrapper
from whyload.mechanisms.chain import Chain, Instructions, Nested
from whyload.mechanisms.compaction import Conversation
from whyload.mechanisms.locations import PERSONAL, Location
from whyload.model import Code, Fact, Item, Kind, Problem, Scope, Step, StepKind, Tier
from whyload.runs.run import Run
from whyload.spec.harness import is_private_name
from whyload.spec.versions import by_version

LAUNCH = FACTS.observed(
    "instruction files",
    "Personal files load first, then each folder from the top of the disk down to the launch "
    "folder: CLAUDE.md, .claude/CLAUDE.md, unscoped rules, CLAUDE.local.md. Git plays no part. "
    "~/.claude does not count on that way down, even where CLAUDE_CONFIG_DIR is set.",
    "config-dir-above-project",
    "startup-order",
    "ancestors-above-git-root",
    "file-name-case",
)
NESTED = FACTS.observed(
    "nested files",
    "A read, edit or write below the launch folder brings the files of each folder on the way "
    "down, ignored or not, once a session. A file outside the launch folder brings nothing.",
    "nested-on-read",
    "nested-in-github-folder",
    "nested-on-edit-and-write",
    "nested-in-ignored-folders",
    "launch-from-subfolder",
    "linked-folder-read",
    "step-order",
    "nested-dot-links",
)


class _Chain(Chain, frozen=True, kw_only=True):
    def rows(self) -> Iterator[Row]:
        choice = "all, but `AGENTS.md` only where there is no `CLAUDE.md`"
        for row in super().rows():
            is_choice = row.value == self.choice.value
            yield Row(row.label, choice, agents_md.FALLBACK) if is_choice else row


_OWN_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_ON_TOUCH = Nested(fact=NESTED, on=scopes.BRINGING, wrapper=Wrapper(52, paths=1))
CHAIN = _Chain(
    fact=LAUNCH,
    names=by_version(
        _OWN_NAMES, {changes.READS_AGENTS_MD.version: (*_OWN_NAMES, *agents_md.NAMES)}
    ),
    folders=DOWN_FROM_TOP,
    personal=(Location(MANAGED, "CLAUDE.md"), Location(PERSONAL, "CLAUDE.md")),
    nested=_ON_TOUCH,
    imports=imports.DECLARED,
    merges_links=LINKS,
    cap=CAPS,
    wrapper=Wrapper(67, paths=1),
    frame=231,
)


class _Brought(Struct):
    """What touching one file calls for, whether or not the model has it already."""

    visit: Visit
    files: list[tuple[Entry, Scope | None]] = []


class ClaudeInstructions(Instructions):
    """Make it only once the model is chosen, since that sets the size limit of late files."""

    kinds = (Kind.INSTRUCTION, Kind.RULE)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.config = config = run.use(Config)
        self._reader, self._rules = run.use(Reader), run.use(ClaudeRules)
        own = [name for name in self.names if name not in agents_md.NAMES]
        self._private = [name for name in own if is_private_name(name)]
        self._shared = [name for name in own if name not in self._private]
        self._mode, self._mode_causes = agents_md.chosen_mode(config)
        self._visit = Visit()
        self._at_launch: list[Entry] = []
        self._rivals: list[str] = []  # the launch files that turn AGENTS.md off
        self._personal_rules: Scoped = []
        self._personal_files: dict[str, str] = {}  # every later pass meets these first
        self._project_rules: Scoped = []
        self._known: set[str] = set()  # what the model has had already
        self._known_to_plugin: set[str] = set()
        self._agents_files_due: list[Entry] = []
        self.held: set[str] = set()  # the files that it has had unaltered, after the launch
        # The files that a compaction may send again or name, and those that the model has changed.
        self._restorable: dict[str, tuple[Entry, Scope | None] | None] = {}
        self._changed: list[str] = []
        self._named_again: list[str] = []  # by a compaction, which brings their files a step later
        if self.is_wanted:
            self._find_personal()
            self._find_in_project()

    def _find_personal(self) -> None:
        visit = self._visit
        visit.outside = visit.is_personal = True
        for location in self.declared.personal:
            [folder] = location.anchor.folders(self.run)
            self._at_launch += self._files(folder, [location.path], visit)
            self._at_launch += self._policy_text() if location.anchor is MANAGED else []
            before, scoped = set(visit.seen), self._personal_rules
            self._at_launch += self._rules.read_folder(location.anchor, folder, visit, scoped)
            self._personal_files |= {real: visit.seen[real] for real in visit.seen.keys() - before}
        visit.is_personal = False

    def _policy_text(self) -> list[Entry]:
        layer = self.run.use(Modes).policy(TEXT_KEY)
        if not layer or not isinstance(text := layer.table[TEXT_KEY], str) or not text.strip():
            return []
        item = Item(layer.path, Kind.INSTRUCTION, TEXT_KEY)
        return [Entry(item, Page(text), text, layer.path, None)]

    def _find_in_project(self) -> None:
        config, visit = self.config, self._visit
        visit.outside = config.project_state.get("hasClaudeMdExternalIncludesApproved") is True
        found = {folder: self._launch_folder(folder) for folder in DOWN_FROM_TOP.folders(self.run)}
        project = [entry for entries in found.values() for entry in entries]
        # A link among the personal files does not stand in for the AGENTS.md that it leads to.
        visit.seen = {
            real: path
            for real, path in visit.seen.items()
            if real == path or not paths.is_within(path, config.folders.personal)
        }
        for folder, entries in found.items():
            is_other = config.folders.is_other_checkout(folder)
            fallback = [] if is_other else self._agents_files(folder, self._rivals, visit)
            self._at_launch += entries + agents_md.unlike(fallback, project, visit)
        self._at_launch = [entry for entry in self._at_launch if self._loads_at_launch(entry)]
        for entry in self._at_launch:
            scopes.check_at_launch(self.run, entry.item, entry.page, entry.importer)
        self._know_launch_files()

    def _know_launch_files(self) -> None:
        known = self._at_launch if self.harness.has(changes.KNOWS_LAUNCH_FILES) else []
        self._known = {entry.known_as for entry in known}
        self._known_to_plugin = {entry.known_as for entry in self._at_launch}

    def has_sent(self, path: str) -> bool:
        return path in self._known

    def send(self) -> None:
        self.run.frame(self.declared.frame if self._at_launch else 0)
        for entry in self._at_launch:
            self.run.send(
                entry.item,
                javascript.trim(entry.text),
                Tier.ALWAYS,
                IMPORTS if entry.importer else LAUNCH,
                trigger=self._trigger(entry),
                wrapper=self.declared.wrapper.around(entry.item.path),
            )
        self._merge_twins(self._visit)
        if self.is_wanted:
            notes.send_auto_memory(self.config)

    def withhold(self, problem: Problem) -> None:
        for entry in self._at_launch:
            self.run.reject(entry.item, problem)
        self._merge_twins(self._visit)

    def touch(self, step: Step) -> None:
        """The AGENTS.md files that a read brings wait for `send_agents_files`."""
        if step.kind is StepKind.WRITE:
            self._known.add(step.target)  # its old text is gone
        if self.declared.nested and step.kind in self.declared.nested.on:
            is_read = step.kind is StepKind.READ
            self._send_nested(
                self._brought(paths.parent(step.target), step.target, is_read=is_read)
            )
        self._known.add(step.target)
        self._restorable.setdefault(step.target, None)
        if step.kind is not StepKind.READ:
            self._changed.append(step.target)

    def glance(self, file: str) -> None:
        """Send what a read of `file` brings, but for AGENTS.md files, which take the Read tool."""
        self._send_nested(self._brought(paths.parent(file), file, is_read=False))
        self._known.add(file)
        self._restorable.setdefault(file, None)

    def compact(self) -> None:
        """Where it has more files than it restores, only those that the model changed are sure."""
        if not self.harness.compaction or not (caps := self.harness.compaction.files):
            return
        before, most = self._restorable, caps.count
        changed = list(dict.fromkeys(self._changed[::-1]))[:most]
        self._restorable = before if len(before) <= most else {p: before[p] for p in changed}
        self._changed = changed[::-1]
        self._know_launch_files()
        self.held.clear()
        self._named_again = [path for path, late in self._restorable.items() if not late]
        for entry, scope in filter(None, self._restorable.values()):
            if self.run.tree.size(entry.item.path) <= caps.each:
                self._known.add(entry.known_as)
                self._send_late(entry, scopes.GLOBS if scope else NESTED, scope)
            else:
                too_long = f"it is over the {caps.each:,} characters that are sent again at once"
                self._reword_loss(entry, f" until the next tool's result, as {too_long}")
        if len(changed) < most < len(before):
            doubt = f"only if it is among the {most} files that changed last is it sent at once"
            for entry, _ in filter(None, before.values()):
                self._reword_loss(entry, f" until the next work on a file that brings it; {doubt}")

    def follow_compaction(self) -> None:
        named, self._named_again = self._named_again, []
        for file in named:
            self._send_nested(self._brought(paths.parent(file), file, is_read=False))

    def _reword_loss(self, entry: Entry, what_then: str) -> None:
        reason = self.run.use(Conversation).reason(what_then)
        for decision in self.run.ledger.at(entry.item.path):
            if decision.code is Code.COMPACTED:
                self.run.ledger.overrule(replace(decision, reason=reason))

    def enter(self, folder: str) -> None:
        self._send_nested(self._brought(folder, None))
        self.send_agents_files()

    def mention(self, files: list[str]) -> None:
        """Send what files named with @ bring. The model has those files themselves."""
        if not self.harness.has(changes.MENTIONS_MISSING_FILES):
            files = [*filter(self.run.tree.is_file, files)]
        self._known.update(files)
        self._restorable = dict.fromkeys(files) | self._restorable
        self._known_to_plugin.update(files)
        brought = []
        for path in files:
            brought.append(self._brought(paths.parent(path), path))
            self.send_agents_files()
        for found in brought:
            self._send_nested(found)

    def send_agents_files(self) -> None:
        """A plugin sends these, and keeps its own record of what it has sent."""
        new = [one for one in self._agents_files_due if one.known_as not in self._known_to_plugin]
        self._agents_files_due = []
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

    def _brought(self, folder: str, file: str | None, *, is_read: bool = True) -> _Brought:
        """Find what work in a folder calls for. With no `file`, no scoped rule matches."""
        cwd, found = self.run.env.cwd, _Brought(Visit(seen=dict(self._personal_files)))
        is_below = self.is_wanted and paths.is_within(folder, cwd)
        if not is_below or self.config.folders.leads_outside(file or folder):
            return found
        fallback, others = [], list(self._at_launch)
        found.files += _matching(self._personal_rules, file)
        for below in self.folders_down_to(folder):
            is_skipped = is_parked(below) and self.harness.has(changes.SKIPS_PARKED_WORKTREES)
            own = [] if is_skipped else self._nested_folder(below, file, found)
            others += own
            if is_read:
                fallback += self._agents_files(below, self._rivals or _roots(own), found.visit)
        found.files += _matching(self._project_rules, file)
        self._agents_files_due = agents_md.unlike(fallback, others, found.visit)
        return found

    def _nested_folder(self, folder: str, file: str | None, found: _Brought) -> list[Entry]:
        """Add a folder's files and rules to `found`, and return the files."""
        own = self._files(folder, self._shared + self._private, found.visit)
        scoped: Scoped = []
        rules = self._rules.read_folder(DOWN_FROM_TOP, folder, found.visit, scoped)
        found.files += [(entry, None) for entry in own + rules]
        found.files += _matching(scoped, file)
        return own

    def _send_nested(self, found: _Brought) -> None:
        for entry, scope in found.files:
            if entry.known_as not in self._known:
                self._known.add(entry.known_as)
                self._restorable[entry.known_as] = entry, scope
                self._send_late(entry, scopes.GLOBS if scope else NESTED, scope)
                is_unaltered = entry.page.header is None and entry.text == entry.page.body
                if is_unaltered and self.harness.has(changes.HOLDS_NESTED_FILES):
                    self.held.add(entry.known_as)
        self._merge_twins(found.visit)

    def _send_late(self, entry: Entry, fact: Fact, scope: Scope | None) -> None:
        if self._reader.withholds(entry, is_late=True):
            return
        text, cut = within_limit(self.config, entry.text)
        self.run.send(
            entry.item,
            text,
            Tier.SCOPED,
            fact,
            trigger=self._trigger(entry),
            wrapper=_ON_TOUCH.wrapper.around(entry.item.path),
            cut=cut,
            scope=scope,
        )

    def _launch_folder(self, folder: str) -> list[Entry]:
        visit = self._visit
        shared, rules = [], []
        if folder == self.run.env.home != self.run.env.cwd:  # whose .claude is never a project's
            shared = self._files(folder, [name for name in self._shared if "/" not in name], visit)
        elif not self.config.folders.is_other_checkout(folder):
            shared = self._files(folder, self._shared, visit)
            rules = self._rules.read_folder(DOWN_FROM_TOP, folder, visit, self._project_rules)
        elif not self.harness.has(changes.SKIPS_MAIN_RULES):
            self._rules.read_folder(DOWN_FROM_TOP, folder, Visit(), self._project_rules)
        local = self._files(folder, self._private, visit)
        self._rivals += _roots(shared + local)
        return shared + rules + local

    def _files(self, folder: str, names: Iterable[str], visit: Visit) -> list[Entry]:
        entries = []
        for name in names:
            if self.counts(path := paths.child(folder, name)):
                entries += self._reader.file(Item(path, Kind.INSTRUCTION), visit)
        return entries

    def _agents_files(self, folder: str, rivals: list[str], visit: Visit) -> list[Entry]:
        can_read = self.harness.has(changes.READS_AGENTS_MD)
        if can_read and (self._mode is Mode.BOTH or (self._mode is Mode.FALLBACK and not rivals)):
            return self._files(folder, agents_md.NAMES, visit)
        for path in (paths.child(folder, name) for name in agents_md.NAMES):
            if not self.counts(path) or not (real := self.run.tree.resolve(path)):
                continue
            item = Item(path, Kind.INSTRUCTION)
            if real in visit.seen:
                visit.twins.append((item, visit.seen[real]))
            elif not can_read:
                self.run.reject(item, agents_md.not_yet_read(self.run, path))
            elif self._mode is Mode.FALLBACK:
                self.run.reject(
                    item, agents_md.displaced(self.run, path, rivals, self._mode_causes)
                )
            else:
                self.run.reject(item, agents_md.switched_off(self._mode, self._mode_causes))
        return []

    def _loads_at_launch(self, entry: Entry) -> bool:
        if self._reader.withholds(entry):
            return False
        managed = self.config.folders.managed
        if self._mode is not Mode.MANAGED_ONLY or paths.is_within(entry.item.path, managed):
            return True
        self.run.reject(entry.item, agents_md.switched_off(self._mode, self._mode_causes))
        return False

    def _trigger(self, entry: Entry) -> str | None:
        if not entry.importer:
            return None
        return f"{self.run.trigger}, imported by {self.run.show(entry.importer.path)}"

    def _merge_twins(self, visit: Visit) -> None:
        for item, twin in visit.twins:
            if item.path != twin:
                self.run.merge(item, twin, self.declared.merges_links)


def _roots(entries: list[Entry]) -> list[str]:
    return [entry.item.path for entry in entries if not entry.importer]


def _matching(rules: Scoped, file: str | None) -> Scoped:
    return [(entry, scope) for entry, scope in rules if scope.matches(file)] if file else []
