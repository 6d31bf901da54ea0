"""Context files: GEMINI.md and the other configured names, at launch and on a touch."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.formats.settings import dig, parse_or_empty, strings
from whyload.harnesses.gemini.extensions import EXTENSIONS, Extension
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.harnesses.gemini.imports import Expansion
from whyload.harnesses.gemini.results import Result
from whyload.harnesses.gemini.settings import Settings
from whyload.harnesses.gemini.workspace import Workspace
from whyload.model import Cause, Fact, Item, Kind, Piece, Problem, Tier
from whyload.session import Run, StartFailure
from whyload.session.reading import blank, link_end

NAMES = FACTS.observed(
    "instruction files",
    "Only GEMINI.md is read by default. `context.fileName` adds names for personal, project and "
    "nested files alike, and GEMINI.md always stays, last.",
    "default-files",
    "file-name-setting",
    "file-name-order",
)
AT_START = FACTS.observed(
    "instruction files",
    "The files from the git root down to the launch folder load at the start, sorted by full path, "
    "and so do those of each included directory. With no git root, no parent folder counts.",
    "launch-from-subfolder",
    "startup-order-is-path-sort",
    "include-directories",
    "no-git-root",
    "worktree",
    "boundary-markers",
)
MEMORY = FACTS.observed(
    "instruction files",
    "The project's private MEMORY.md, under ~/.gemini/tmp, follows the personal files.",
    "private-memory-and-extension",
)
IDENTITY = FACTS.observed(
    "instruction files",
    "A file that is reached twice through symlinks is sent once. Copies are each sent.",
    "dedupe-by-file-identity",
)
LOOP = FACTS.documented(
    "instruction files",
    "The start fails if a name in `context.fileName` is a looping symlink in the launch folder.",
    SOURCE,
)
VERBATIM = FACTS.observed(
    "size limits",
    "A file that loads at the start is sent whole as UTF-8, with its frontmatter and comments.",
    "content-is-verbatim",
    "encodings-and-case",
)
NESTED = FACTS.observed(
    "nested files",
    "A read, edit or write under the launch folder, or an @path in the prompt, brings the files of "
    "each folder down to that file's own, once. No ignore file keeps one out.",
    "nested-on-read",
    "nested-on-edit-and-write",
    "file-mention-in-prompt",
    "nested-vendor-and-ignored",
)

DEFAULT_NAME = "GEMINI.md"
_PERSONAL_PREAMBLE, _PROJECT_FRAME = 910, 73


class Page(Struct, frozen=True):
    item: Item
    pieces: Sequence[Piece]
    wrapper: int
    fact: Fact


class Context:
    def __init__(self, run: Run, settings: Settings, workspace: Workspace) -> None:
        self.run, self.settings, self.workspace = run, settings, workspace
        configured = (name.strip() for name in strings(settings.value("context", "fileName")))
        # An absolute name is taken as relative too.
        names = [name.removeprefix("./").lstrip("/") for name in configured]
        self.names = list(dict.fromkeys([*filter(None, names), DEFAULT_NAME]))
        markers = settings.value("context", "memoryBoundaryMarkers")
        markers = strings(markers) if isinstance(markers, list) else [".git"]
        self._markers = [m for m in markers if ".." not in m and not paths.is_absolute(m)]
        self._first_paths: dict[str, str] = {}  # by real path
        self._twins: list[str] = []
        self._at_start: list[Page] = []
        for name in filter(None, names):
            self._stop_at_loop(paths.join(run.env.cwd, name))

    def load_at_start(self, extensions: list[Extension]) -> None:
        flat = self.settings.value("context", "importFormat") == "flat"
        # Of two paths to one file the first in this order stays, whatever the order of sending.
        personal = self._new(self._files_in([self.settings.user_folder]))
        added = self._new(sorted(path for e in extensions for path in e.context_files))
        chains = [self._chain(folder, folder) for folder in self.workspace.folders]
        project = sorted(self._new(self._trusted(path for chain in chains for path in chain)))
        memory = self._new(self._memory_files())
        own = self._pages(personal, NAMES, flat) + self._pages(memory, MEMORY, flat)
        shared = self._pages(added, EXTENSIONS, flat) + self._pages(project, AT_START, flat)
        self.run.frame(_PERSONAL_PREAMBLE if own else 0)
        self.run.frame(_PROJECT_FRAME if shared else 0)
        self._at_start = own + shared
        self.send_start_files()

    def send_start_files(self) -> None:
        for page in self._at_start:
            self.run.send(page.item, page.pieces, Tier.ALWAYS, page.fact, wrapper=page.wrapper)
        self._merge_twins()

    def load_for(self, path: str, result: Result, trigger: str | None = None) -> None:
        """Add what a touch of `path` brings to the tool's result."""
        for page in self._pages(self._new(self._trusted(self._above(path))), NESTED, flat=False):
            result.add(
                page.item, page.pieces, Tier.SCOPED, NESTED, wrapper=page.wrapper, trigger=trigger
            )
        self._merge_twins()

    def withhold_for(self, path: str, refusal: Problem) -> None:
        """Put what a touch of `path` would have brought down to its refusal."""
        for file in self._above(path):
            self.run.reject(Item(file, Kind.INSTRUCTION), refusal)

    def _stop_at_loop(self, path: str) -> None:
        if link_end(self.run.tree, path):
            return
        why = f"{self.run.show(path)} is a symlink that loops"
        raise StartFailure.because(why, "point the link at a real file", Cause(path), LOOP)

    def _above(self, path: str) -> list[str]:
        real = self.workspace.real(path)
        holder = self.workspace.holder(real)
        return self._chain(holder, paths.parent(real)) if holder else []

    def _chain(self, holder: str, folder: str) -> list[str]:
        """The files from the root above `holder` down to `folder`, short of the user's own."""
        folders = paths.upward(folder, self._ceiling(holder))
        below = takewhile(lambda above: above != self.settings.user_folder, folders)
        return self._files_in(reversed(list(below)))

    def _trusted(self, files: Iterable[str]) -> list[str]:
        return [f for f in files if not self.settings.withholds(Item(f, Kind.INSTRUCTION))]

    def _ceiling(self, folder: str) -> str:
        return self.run.tree.find_up(folder, self._markers) or folder

    def _files_in(self, folders: Iterable[str]) -> list[str]:
        files = (paths.join(folder, name) for folder in folders for name in self.names)
        return list(filter(self.run.tree.entry, files))

    def _memory_files(self) -> list[str]:
        tree, cwd, base = self.run.tree, self.run.env.cwd, self.settings.user_folder
        registry = parse_or_empty(tree.text(paths.child(base, "projects.json")))
        if not isinstance(project := dig(registry, "projects", cwd), str):
            return []
        folder = paths.join(base, f"tmp/{project}/memory")
        index = paths.child(folder, "MEMORY.md")
        return [index] if tree.exists(index) else self._files_in([folder])

    def _new(self, files: Iterable[str]) -> list[str]:
        return [path for path in files if self.run.tree.entry(path) and self._is_new(path)]

    def _pages(self, files: Iterable[str], fact: Fact, flat: bool) -> list[Page]:
        return [page for path in files if (page := self._page(path, fact, flat))]

    def _is_new(self, path: str) -> bool:
        real = self.run.tree.resolve(path) or path
        if real not in self._first_paths:
            self._first_paths[real] = path
            return True
        if self._first_paths[real] != path:
            self._twins.append(path)
        return False

    def _merge_twins(self) -> None:
        for path in self._twins:
            first = self._first_paths[self.run.tree.resolve(path) or path]
            self.run.merge(Item(path, Kind.INSTRUCTION), first, IDENTITY)
        self._twins.clear()

    def _page(self, path: str, fact: Fact, flat: bool) -> Page | None:
        item = Item(path, Kind.INSTRUCTION)
        if (text := self.run.read(item)) is None:
            return None
        if not javascript.trim(text):
            self.run.reject(item, blank(VERBATIM))
            return None
        try:
            expansion = Expansion(self.run, path, text, self._markers, flat)
        except LimitError as error:
            self.run.give_up(item, error)
            return None
        return Page(item, _trimmed(expansion.pieces), 55 + 2 * len(path) + expansion.wrapper, fact)


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    first = pieces[0]
    pieces = [Piece(first.path, javascript.trim(first.text + ".")[:-1]), *pieces[1:]]
    last = pieces[-1]
    return [*pieces[:-1], Piece(last.path, javascript.trim("." + last.text)[1:])]
