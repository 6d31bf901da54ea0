"""Skills and prompt templates, which pi finds in the same way."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import ClassVar

from msgspec.structs import replace

from whyload import paths
from whyload.formats.frontmatter import unquoted
from whyload.formats.settings import strings
from whyload.harnesses.pi import sources
from whyload.harnesses.pi.facts import FACTS
from whyload.harnesses.pi.header import FRONTMATTER, HEADER
from whyload.harnesses.pi.search import Loose, Search
from whyload.harnesses.pi.sources import Filter, Source
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Commands, Skills
from whyload.mechanisms.collection import Collection, Definition, Definitions, Listing, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import HOME, LAUNCH_FOLDER, PERSONAL, Anchor, Location, Spot
from whyload.mechanisms.near_misses import has_header
from whyload.mechanisms.settings import Settings
from whyload.model import Cause, Code, Item, Problem
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE
from whyload.runs.run import Run

FOLDERS = FACTS.observed(
    "skills",
    "Skills come from the launch folder's .pi/skills, each .agents/skills up to the git root, "
    "~/.pi/agent/skills and ~/.agents/skills. The first of a name wins.",
    *("skills", "ancestors", "skill-clashes", "no-git-root"),
)
SEARCH = FACTS.observed(
    "skills",
    "The search ends at a SKILL.md, and heeds ignore files inside the skills folder. Any .md with "
    "a description counts too: at the top of .pi/skills, and in the subfolders of .agents/skills.",
    "skill-layouts",
)
LISTING = FACTS.observed(
    "skill listing",
    "Every description is listed whole, unless `disable-model-invocation` is true. The model "
    "reads a skill like any file, frontmatter and all, 2,000 lines or 50 KiB at a time.",
    *("skill-frontmatter", "skill-read-limit", "typed-skill"),
)
TEMPLATES = FACTS.observed(
    "commands",
    "Commands are the .md files in the launch folder's .pi/prompts and in ~/.pi/agent/prompts. "
    "The first of a name wins.",
    "commands",
)

_READ_LINES, _READ_BYTES = 2_000, 50 * 1024
_SHARED = ".agents/skills"
_WORD = regex(r"""'[^']*'|"[^"]*"|\S+""")
_ARGUMENT = regex(
    r"\$(?P<plain>ARGUMENTS|@|\d{1,9})|\$\{(?P<name>ARGUMENTS|@|\d{1,9}):-(?P<default>[^}]*)\}"
    r"|\$\{@:(?P<first>\d{1,9})(?::(?P<count>\d{1,9}))?\}"
)
_XML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"})


def _up_to_git_root(run: Run) -> list[str]:
    """Outside a repository the search goes on to the top of the disk."""
    folders = paths.upward(run.env.cwd, run.tree.find_up(run.env.cwd))
    return [folder for folder in folders if folder != run.env.home]


SKILLS = Collection(
    roots=(
        Location(LAUNCH_FOLDER, ".pi/skills", needs_trust=True),
        Location(Anchor("launch folder up to root", _up_to_git_root, True), _SHARED, None, True),
        Location(PERSONAL, "skills"),
        Location(HOME, _SHARED),
    ),
    files="**/SKILL.md",
    fact=FOLDERS,
    header=replace(HEADER, required=("description",)),
    naming=Naming.BY_FIELD,
    merges_copies=True,
    listing=Listing(
        fact=LISTING,
        wrapper=Wrapper(95, paths=1),
        frame=332,
        user_only=("disable-model-invocation",),
        typed_as="/skill:",
    ),
)
COMMANDS = Collection(
    roots=(Location(LAUNCH_FOLDER, ".pi/prompts", needs_trust=True), Location(PERSONAL, "prompts")),
    files="*.md",
    fact=TEMPLATES,
    header=HEADER,
)


class Resources(Definitions):
    key: ClassVar[str]  # in the settings, and in a package

    def roots(self) -> Iterator[Spot]:
        """The project comes first, then the user, then the packages of both."""
        run, usual = self.run, list(super().roots())
        self._limits: dict[str, list[Filter]] = {}
        self._met: set[str] = set()
        layers = run.use(Settings).layers[::-1]
        for in_project in (True, False):
            own = [layer for layer in layers if layer.in_project == in_project]
            yield from self._spots([s for one in own for s in sources.listed(run, one, self.key)])
            for spot in (one for one in usual if one.location.anchor.in_project == in_project):
                self._limits[spot.path] = [
                    Filter(layer, self.key, paths.parent(spot.path), signed)
                    for layer in own
                    if (signed := _signed(strings(layer.table.get(self.key))))
                ]
                yield spot
        yield from self._spots([s for one in layers for s in sources.packaged(run, one, self.key)])

    def _spots(self, found: list[Source]) -> Iterator[Spot]:
        for path, limits in found:
            self._limits[path] = list(limits)
            yield Spot(path, path, Location(HOME, ""))

    def found_in(self, root: Spot) -> Iterator[Definition]:
        self._root = root
        return super().found_in(root)

    def files_in(self, root: str) -> Iterator[str]:
        run, search = self.run, Search(self.run, root)
        for path in [root] if run.tree.is_file(root) else self.searched(search):
            real, item = run.tree.resolve(path) or path, Item(path, self.kind)
            if path != root and (cause := search.ignoring(path)):
                reason, fix = f"{run.show(cause.path)} ignores it", "take that line out"
                run.reject(item, Problem(Code.DISABLED, reason, fix, (cause,), SEARCH))
            elif real not in self._met and path.endswith(".md"):
                self._met.add(real)
                yield path

    def searched(self, search: Search) -> Iterator[str]:
        raise NotImplementedError

    def admits(self, definition: Definition) -> bool:
        limits = self._limits[self._root.path]
        for problem in filter(None, (one.problem(definition.path) for one in limits)):
            self.run.reject(definition.item, problem)
            return False
        return True


def _signed(entries: list[str]) -> list[str]:
    return [entry for entry in entries if entry.startswith(sources.SIGNS)]


class PiCommands(Resources, Commands):
    key = "prompts"

    def searched(self, search: Search) -> Iterator[str]:
        found = search.markdown(Loose.ANYWHERE)
        is_flat = bool(self._root.location.path)
        return (path for path in found if not is_flat or paths.parent(path) == search.top)

    def name_by_path(self, path: str, root: Spot) -> str:
        return paths.stem(path)

    def called_by(self, prompt: str) -> tuple[Definition, str] | None:
        if not (called := super().called_by(prompt)):
            return None
        command, typed = called
        words = [unquoted(word) for word in _WORD.findall(typed)]

        def filled(mark: re.Match[str]) -> str:
            name = mark["plain"] or mark["name"] or "@"
            first, count = (int(name), 1) if name.isdigit() else (int(mark["first"] or 1), None)
            chosen = words[max(first - 1, 0) :][: int(mark["count"]) if mark["count"] else count]
            return " ".join(() if name == "0" else chosen) or mark["default"] or ""

        return replace(command, body=_ARGUMENT.sub(filled, command.body)), typed


class PiSkills(Resources, Skills):
    key = "skills"

    def searched(self, search: Search) -> Iterator[str]:
        loose = Loose.BELOW_TOP if self._root.location.path == _SHARED else Loose.AT_TOP
        found = search.markdown(loose)
        return (p for p in found if paths.name(p) == SKILL_FILE or has_header(self.run, p))

    def name_by_path(self, path: str, root: Spot) -> str:
        return paths.name(paths.parent(path))

    def fault(self, item: Item, page: Page) -> Problem | None:
        if (problem := super().fault(item, page)) or page.text("description").strip():
            return problem
        reason, causes = (
            "its `description` is empty",
            (Cause(item.path, page.lines["description"]),),
        )
        return Problem(Code.FRONTMATTER, reason, "say when to use it", causes, FRONTMATTER)

    def entry(self, definition: Definition) -> str:
        return super().entry(definition).translate(_XML)

    def send_body(self, definition: Definition) -> None:
        lines = (self.run.read(definition.item) or "").removesuffix("\n").split("\n")
        sizes = accumulate(len(line.encode()) + 1 for line in lines[:_READ_LINES])
        count, cut = sum(size <= _READ_BYTES + 1 for size in sizes), None
        if count < len(lines):
            reason = f"one read brings {count:,} of its {len(lines):,} lines"
            fix = "move the details into files beside it"
            cut = Problem(Code.CUT, reason, fix, (Cause(definition.path, count + 1),), LISTING)
        self.run.send(definition.item, "\n".join(lines[:count]), self.tier, LISTING, cut=cut)
