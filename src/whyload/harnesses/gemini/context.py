"""Context files: GEMINI.md and the other configured names, at launch and on a touch."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError, ParseError
from whyload.formats import javascript
from whyload.formats.settings import dig, parse_json, strings
from whyload.harnesses.gemini.extensions import EXTENSIONS, Extension
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.imports import Expansion
from whyload.harnesses.gemini.settings import Settings
from whyload.model import Code, Fact, Item, Kind, Piece, Problem, Tier
from whyload.session import Run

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
RESULT_CAP = FACTS.observed(
    "size limits",
    "Nested files share the 65,536 bytes of the tool result that brings them. What is cut is never "
    "sent later.",
    "large-nested-file",
)

DEFAULT_NAME = "GEMINI.md"
RESULT_LIMIT = 65_536
_PERSONAL_PREAMBLE, _PROJECT_FRAME, _NESTED_FRAME = 910, 73, 71


class Page(Struct, frozen=True):
    item: Item
    pieces: Sequence[Piece]
    wrapper: int
    fact: Fact


class Context:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        configured = (name.strip() for name in strings(settings.value("context", "fileName")))
        self.names = list(dict.fromkeys([*filter(None, configured), DEFAULT_NAME]))
        markers = settings.value("context", "memoryBoundaryMarkers")
        self._markers = [".git"] if markers is None else strings(markers)
        included = map(settings.locate, settings.union("context", "includeDirectories"))
        self.workspace = list(dict.fromkeys([run.env.cwd, *filter(run.tree.is_folder, included)]))
        self._first_paths: dict[str, str] = {}  # by real path
        self._twins: list[str] = []
        self._at_start: list[Page] = []

    def load_at_start(self, extensions: list[Extension]) -> None:
        flat = self.settings.value("context", "importFormat") == "flat"
        chains = (paths.upward(folder, self._ceiling(folder)) for folder in self.workspace)
        project = sorted({path for chain in chains for path in self._files_in(chain)})
        added = sorted({path for extension in extensions for path in extension.context_files})
        personal = self._pages(self._files_in([self.settings.user_folder]), NAMES, flat)
        personal += self._pages(self._memory_file(), MEMORY, flat)
        shared = self._pages(added, EXTENSIONS, flat) + self._pages(project, AT_START, flat)
        self.run.frame(_PERSONAL_PREAMBLE * bool(personal) + _PROJECT_FRAME * bool(shared))
        self._at_start = personal + shared
        self.send_start_files()

    def send_start_files(self) -> None:
        for page in self._at_start:
            self.run.send(page.item, page.pieces, Tier.ALWAYS, page.fact, wrapper=page.wrapper)
        self._merge_twins()

    def load_for(self, path: str, room: int | None, trigger: str | None = None) -> None:
        """Send what a touch of `path` brings, in at most `room` bytes."""
        holders = [folder for folder in self.workspace if paths.is_within(path, folder)]
        if not holders:
            return
        folder = path if self.run.tree.is_folder(path) else paths.parent(path)
        chain = paths.downward(self._ceiling(max(holders, key=len)), folder)
        used = _NESTED_FRAME
        for page in self._pages(self._files_in(chain), NESTED, flat=False):
            left = None if room is None else room - used - page.wrapper // 2
            self._send_nested(page, left, trigger)
            used += page.wrapper + sum(_size(piece.text) for piece in page.pieces)
        self._merge_twins()

    def _send_nested(self, page: Page, room: int | None, trigger: str | None) -> None:
        pieces, cut = page.pieces, None
        if room is not None and (size := sum(_size(piece.text) for piece in pieces)) > room:
            reason = (
                f"it comes inside a tool result, which is cut at {RESULT_LIMIT:,} bytes: "
                f"{max(room, 0):,} of its {size:,} bytes fit, and the rest is never sent"
            )
            fix = "shorten it, or start the agent in its folder, where it loads whole"
            pieces, cut = _head(pieces, room), Problem(Code.CUT, reason, fix, (), RESULT_CAP)
            if not pieces:
                self.run.reject(page.item, cut)
                return
        self.run.send(
            page.item, pieces, Tier.SCOPED, NESTED, trigger=trigger, wrapper=page.wrapper, cut=cut
        )

    def _ceiling(self, folder: str) -> str:
        return self.run.tree.find_up(folder, self._markers) or folder

    def _files_in(self, folders: Iterable[str]) -> list[str]:
        return [paths.join(folder, name) for folder in folders for name in self.names]

    def _memory_file(self) -> list[str]:
        folder = self.settings.user_folder
        try:
            registry = parse_json(self.run.tree.text(paths.child(folder, "projects.json")) or "{}")
        except ParseError:
            return []
        project = dig(registry, "projects", self.run.env.cwd)
        return [paths.join(folder, f"tmp/{name}/memory/MEMORY.md") for name in strings(project)]

    def _pages(self, files: Iterable[str], fact: Fact, flat: bool) -> list[Page]:
        new = (path for path in files if self.run.tree.entry(path) and self._is_new(path))
        return [page for path in new if (page := self._page(path, fact, flat))]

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
            problem = Problem(Code.EMPTY, "it has no text", "fill it or remove it", (), VERBATIM)
            self.run.reject(item, problem)
            return None
        try:
            expansion = Expansion(self.run, path, text, self._markers, flat)
        except LimitError as error:
            self.run.give_up(item, error)
            return None
        return Page(item, _trimmed(expansion.pieces), 55 + 2 * len(path) + expansion.wrapper, fact)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    first = pieces[0]
    pieces = [Piece(first.path, javascript.trim(first.text + ".")[:-1]), *pieces[1:]]
    last = pieces[-1]
    return [*pieces[:-1], Piece(last.path, javascript.trim("." + last.text)[1:])]


def _head(pieces: Sequence[Piece], room: int) -> list[Piece]:
    kept = []
    for piece in pieces:
        if room <= 0:
            break
        data = piece.text.encode(errors="replace")
        kept.append(Piece(piece.path, data[:room].decode(errors="ignore")))
        room -= len(data)
    return kept
