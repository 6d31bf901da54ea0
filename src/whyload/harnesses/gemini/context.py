"""Context files: GEMINI.md and the other configured names, at launch and on a touch."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile

from whyload import paths
from whyload.formats import javascript
from whyload.formats.settings import parse_or_empty, strings, table_at
from whyload.harnesses.gemini.extensions import EXTENSIONS, Extensions
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.harnesses.gemini.imports import IMPORTS, GeminiExpansion
from whyload.harnesses.gemini.results import Result
from whyload.harnesses.gemini.workspace import Workspace
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.chain import Chain, Instructions, Nested, Text
from whyload.mechanisms.locations import DOWN_FROM_ROOT, PERSONAL, Folders, at
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.state_files import ON_WINDOWS, stated_key
from whyload.model import Cause, Item, Kind, Piece, Problem, StepKind, Tier
from whyload.runs.reading import blank, link_end
from whyload.runs.run import Run, StartFailure

NAMES = FACTS.observed(
    "instruction files",
    "Only GEMINI.md is read by default. `context.fileName` adds names for personal, project and "
    "nested files alike, and GEMINI.md always stays, last.",
    "default-files",
    "file-name-setting",
    "file-name-order",
)
KEEPS_DEFAULT_NAME = FACTS.changed(
    "0.47.0",
    "instruction files",
    "GEMINI.md stays beside the names in `context.fileName`. In earlier versions they replace it.",
    "file-name-setting",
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
_WRAPPER = Wrapper(55, paths=2)
_PERSONAL_PREAMBLE, _PROJECT_FRAME = 906, 71  # characters

CONTEXT = Chain(
    fact=AT_START,
    names=(DEFAULT_NAME,),
    names_key="context.fileName",
    folders=DOWN_FROM_ROOT,
    personal=at(PERSONAL, DEFAULT_NAME),
    nested=Nested(fact=NESTED, on=(StepKind.READ, StepKind.EDIT, StepKind.WRITE), wrapper=_WRAPPER),
    imports=IMPORTS,
    merges_links=IDENTITY,
    cap="none at launch; 65,536 bytes in a tool result",
    wrapper=_WRAPPER,
)


class Context(Instructions):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.settings, self.workspace = run.use(Settings), run.use(Workspace)
        self._personal = run.use(Folders).personal
        written = (name.strip() for name in strings(self.settings.value("context", "fileName")))
        # An absolute name is taken as relative too.
        configured = list(filter(None, (name.removeprefix("./").lstrip("/") for name in written)))
        keeps_default = not configured or self.harness.has(KEEPS_DEFAULT_NAME)
        self.names = list(dict.fromkeys([*configured, *(self.declared.names * keeps_default)]))
        markers = self.settings.value("context", "memoryBoundaryMarkers")
        markers = strings(markers) if isinstance(markers, list) else [".git"]
        self._markers = [m for m in markers if ".." not in m and not paths.is_absolute(m)]
        self._is_flat = False
        for name in configured:
            self._stop_at_loop(paths.join(run.env.cwd, name))

    @cached_property
    def at_launch(self) -> list[Text]:
        # Of two paths to one file the first in this order stays, whatever the order of sending.
        personal = self.new(self.files_in([self._personal]))
        added = self.new(self.run.use(Extensions).context_files())
        chains = [self._chain(folder, folder) for folder in self.workspace.folders]
        project = sorted(self.new(self._trusted(path for chain in chains for path in chain)))
        memory = self.new(self._memory_files())
        self._is_flat = self.settings.value("context", "importFormat") == "flat"
        own = self.texts(personal, NAMES, _WRAPPER) + self.texts(memory, MEMORY, _WRAPPER)
        shared = self.texts(added, EXTENSIONS, _WRAPPER) + self.texts(project, AT_START, _WRAPPER)
        self._is_flat = False
        self.run.frame((_PERSONAL_PREAMBLE if own else 0) + (_PROJECT_FRAME if shared else 0))
        return own + shared

    def enter(self, folder: str) -> None:
        # Some tool can still reach a folder, whatever ignores it.
        if not self.workspace.refusal(folder, is_read=False):
            self._add(self._down_to(self.workspace.real(folder)), Result(self.run, 0))

    def load_for(self, path: str, result: Result, trigger: str | None = None) -> None:
        """Add what a touch of `path` brings to the tool's result."""
        self._add(self._above(path), result, trigger)

    def withhold_for(self, path: str, refusal: Problem) -> None:
        """Put what a touch of `path` would have brought down to its refusal."""
        for file in self._above(path):
            self.run.reject(Item(file, Kind.INSTRUCTION), refusal)

    def read(self, item: Item) -> str | None:
        text = self.run.read(item)
        if text is not None and not javascript.trim(text):
            self.run.reject(item, blank(VERBATIM))
            return None
        return text

    def expanded(self, path: str, text: str) -> tuple[Sequence[Piece], int]:
        expansion = GeminiExpansion(self.run, IMPORTS, self._ceiling(paths.parent(path)))
        if self._is_flat:
            expansion.add_flat(path, text)
        else:
            expansion.add(path, text)
        return _trimmed(expansion.pieces), expansion.wrapper

    def _add(self, files: list[str], result: Result, trigger: str | None = None) -> None:
        for text in self.texts(self.new(self._trusted(files)), NESTED, _WRAPPER):
            result.add(
                text.item, text.pieces, Tier.SCOPED, NESTED, wrapper=text.wrapper, trigger=trigger
            )
        self.merge_twins()

    def _stop_at_loop(self, path: str) -> None:
        if not link_end(self.run.tree, path):
            why = f"{self.run.show(path)} is a symlink that loops"
            raise StartFailure.because(why, "point the link at a real file", Cause(path), LOOP)

    def _above(self, path: str) -> list[str]:
        return self._down_to(paths.parent(self.workspace.real(path)))

    def _down_to(self, real_folder: str) -> list[str]:
        holder = self.workspace.holder(real_folder)
        return self._chain(holder, real_folder) if holder else []

    def _chain(self, holder: str, folder: str) -> list[str]:
        """List the files from the root above `holder` down to `folder`, short of the user's own."""
        folders = paths.upward(folder, self._ceiling(holder))
        below = takewhile(lambda above: above != self._personal, folders)
        return self.files_in(reversed(list(below)))

    def _trusted(self, files: Iterable[str]) -> list[str]:
        return [f for f in files if not self.settings.withholds(Item(f, Kind.INSTRUCTION))]

    def _ceiling(self, folder: str) -> str:
        return self.run.tree.find_up(folder, self._markers) or folder

    def _memory_files(self) -> list[str]:
        tree, base = self.run.tree, self._personal
        registry = parse_or_empty(tree.text(paths.child(base, "projects.json")))
        projects, env = table_at(registry, "projects"), self.run.env
        key = stated_key(env, projects, [env.cwd], ON_WINDOWS)
        if not key or not isinstance(project := projects[key], str):
            return []
        folder = paths.join(base, f"tmp/{project}/memory")
        index = paths.child(folder, "MEMORY.md")
        return [index] if tree.exists(index) else self.files_in([folder])


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    first = pieces[0]
    pieces = [Piece(first.path, javascript.trim(first.text + ".")[:-1]), *pieces[1:]]
    last = pieces[-1]
    return [*pieces[:-1], Piece(last.path, javascript.trim("." + last.text)[1:])]
