"""Judge the package scripts, make targets and just recipes that a text calls."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.stale.files import Past
from whyload.checks.stale.mentions import Mention, Stale, when
from whyload.formats.invocations import Runner, Task
from whyload.formats.stances import Stance, calls_it_an_example
from whyload.formats.task_files import FILE_NAMES, Tasks, tasks_in
from whyload.tree.past import History, Revision

_MOST_MANIFESTS, _MOST_INCLUDES = 20, 100
_USUAL_TASKS = ("build", "test", "dev", "start", "lint")


class Lack(Struct, frozen=True):
    """This pairs a task that no manifest has with the manifests that may once have had it."""

    mention: Mention
    task: Task
    manifests: list[str]
    is_sure: bool  # that the text means the first of them


class TaskJudge:
    def __init__(self, audit: Audit) -> None:
        self._audit, self._tree = audit, audit.tree
        self._parsed = cache(tasks_in)
        self._with_includes = cache(self._included_by)

    def is_missing(self, mention: Mention, task: Task) -> bool:
        """Most tasks are in the nearest manifest, and then git is not asked."""
        if mention.source.is_foreign:  # it is a task of the project that installs the text
            return False
        return not any(self._defines(file, task) for file in self._nearest(mention, task))

    def lack_of(self, past: Past, mention: Mention, task: Task) -> Lack | None:
        names = FILE_NAMES[task.runner]
        everywhere = [file for name in names for file in past.present_with(name)]
        gone = [file for name in names for file in past.gone_with(name)]
        if not all(map(self._tree.is_file, everywhere)):
            return None  # a sparse checkout leaves some out
        if task.package:
            meant = [file for file in everywhere if self._is_package(file, task.package)]
            others = []
        else:
            meant = [f for f in self._nearest(mention, task) if f in gone or self._tree.is_file(f)]
            others = [] if task.folder or task.file else [*everywhere, *gone]
        having = [file for file in (*meant, *others) if self._defines(file, task)]
        if any(file in meant or self._is_spoken_of(mention, file) for file in having):
            return None
        suspects = meant if having else [*meant, *others][:_MOST_MANIFESTS]
        files = [one for file in suspects for one in self._with_includes(file, task.runner) or ()]
        return Lack(mention, task, list(dict.fromkeys(files)), bool(meant) and not having)

    def verdict(self, history: History, lack: Lack) -> Stale | None:
        task, reference = lack.task, lack.mention.reference
        if task.name in _USUAL_TASKS and self._is_a_sample(lack.mention):
            return None
        for file in lack.manifests:
            revisions = history.revisions.get(file, [])
            if not (edit := self._removal(file, revisions, task.runner, task.name)):
                continue
            new = self._new_name(file, revisions, task.runner, task.name)
            fate = f"renamed to {new}" if new else "removed"
            is_plain = reference.stance is Stance.PLAIN and not lack.mention.source.is_portable
            is_sure = lack.is_sure and is_plain and file == lack.manifests[0]
            shown, what = self._audit.show(file), f"{task.runner.value} {task.name}"
            is_kept = self._tree.is_file(file)
            loss = f"{shown} has no {what}: it was {fate}"
            loss = loss if is_kept else f"the {what} was deleted along with {shown}"
            return Stale(
                mention=lack.mention,
                subject=(file, task.name if is_kept else ""),
                message=f"{loss} {when(edit.commit)}",
                replacement=new,
                successor=file if new else None,
                last_seen=edit.last_seen,
                witness=None if is_sure else task.name,
            )
        return None

    def _nearest(self, mention: Mention, task: Task) -> list[str]:
        if task.package:
            return []
        names = (task.file,) if task.file else FILE_NAMES[task.runner]
        folders = (paths.join(base, task.folder) for base in mention.source.bases)
        files = (paths.join(folder, name) for folder in folders for name in names)
        return [file for file in dict.fromkeys(files) if self._audit.is_in_project(file)]

    def _is_package(self, manifest: str, wanted: str) -> bool:
        wanted = wanted.strip(".^{}/") or "*"
        name, folder = self._now(manifest, Runner.PACKAGE).package, paths.parent(manifest)
        known = (name, paths.name(name), paths.relative(folder, self._audit.env.root))
        return any(fnmatchcase(one, wanted) for one in known)

    def _is_a_sample(self, mention: Mention) -> bool:
        """Under a heading such as "Example commands", the commands are still meant to work."""
        line = self._audit.line(mention.source.path, mention.reference.line)
        is_example = mention.reference.stance is Stance.EXAMPLE
        return is_example and (mention.source.is_portable or calls_it_an_example(line))

    def _is_spoken_of(self, mention: Mention, manifest: str) -> bool:
        folder = paths.name(paths.parent(manifest))
        # As in "Run the database commands from `apps/desktop/`", which holds past its section.
        advice = rf"(?i)\brun\b[^.\n]{{0,60}} (?:from|in|inside) `[\w./-]*{re.escape(folder)}/?`"
        if re.search(advice, self._audit.text(mention.source.path)):
            return True
        return folder.casefold() in mention.section(self._audit).casefold()

    def _now(self, file: str, runner: Runner) -> Tasks:
        return self._parsed(runner, text) if (text := self._tree.text(file)) else Tasks()

    def _defines(self, manifest: str, task: Task) -> bool:
        if not self._tree.is_file(manifest):
            return False
        if (files := self._with_includes(manifest, task.runner)) is None:
            return True
        found = [self._now(file, task.runner) for file in files]
        if task.may_be_program and any(task.name in one.programs for one in found):
            return True
        is_made = task.runner is Runner.MAKE and self._tree.is_file(
            paths.join(paths.parent(manifest), task.name)
        )
        return is_made or any(one.has(task.name) for one in found)

    def _included_by(self, manifest: str, runner: Runner) -> list[str] | None:
        """List a manifest and all that it includes, or give None if that cannot be told."""
        files = [manifest]
        for file in files:
            folder = paths.parent(manifest if runner is Runner.MAKE else file)
            for written in self._now(file, runner).includes:
                if ".env" in written or written.endswith((".d", "env")):
                    continue  # settings and a compiler's dependencies define no task
                found = list(self._matching(paths.join(folder, written)))
                if not found or len(files) > _MOST_INCLUDES:
                    return None
                files += (one for one in found if one not in files)
        return files

    def _matching(self, pattern: str) -> Iterator[str]:
        folder, name = paths.parent(pattern), paths.name(pattern)
        names = sorted(self._tree.listing(folder)) if "*" in name else [name]
        files = (paths.child(folder, one) for one in names if fnmatchcase(one, name))
        return filter(self._tree.is_file, files)

    def _sides(self, file: str, runner: Runner, edit: Revision) -> tuple[Tasks, Tasks]:
        after = self._now(file, runner) if edit.after is None else self._parsed(runner, edit.after)
        return self._parsed(runner, edit.before), after

    def _removal(
        self, file: str, revisions: list[Revision], runner: Runner, name: str
    ) -> Revision | None:
        # Counting a word is far quicker than parsing hundreds of versions of a large file.
        word = re.compile(rf"{re.escape(name)}(?<![\w:.-]{re.escape(name)})(?![\w-]|:\w)")
        for edit in revisions:
            if len(word.findall(edit.before)) == len(word.findall(edit.after or "")):
                continue
            before, after = self._sides(file, runner, edit)
            if name in before.bodies and name not in after.bodies:
                return edit
        return None

    def _new_name(
        self, file: str, revisions: list[Revision], runner: Runner, name: str
    ) -> str | None:
        """Follow the edits that gave the same body to exactly one new name."""
        while edit := self._removal(file, revisions, runner, name):
            before, after = self._sides(file, runner, edit)
            added = after.bodies.keys() - before.bodies.keys()
            alike = [new for new in added if after.bodies[new] == before.bodies[name] != ""]
            if len(alike) != 1:
                break
            name, revisions = alike[0], revisions[: revisions.index(edit)]
            if name in self._now(file, runner).bodies:
                return name
        return None
