"""Context files: QWEN.md and AGENTS.md, which load at launch only."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from whyload import paths
from whyload.formats.settings import strings
from whyload.harnesses.qwen.facts import FACTS
from whyload.harnesses.qwen.imports import IMPORTS, QwenExpansion
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.chain import Chain, Instructions, Text
from whyload.mechanisms.locations import PERSONAL, Anchor, Folders, at
from whyload.mechanisms.settings import Settings
from whyload.model import Piece
from whyload.runs.run import Run

AT_START = FACTS.observed(
    "instruction files",
    "Every QWEN.md loads, then every AGENTS.md: that of ~/.qwen, then those from the git root's "
    "parent down to the launch folder. The git root's .qwen/QWEN.local.md comes last. "
    "`context.fileName` replaces the two names. Work on a file brings no more.",
    "root-names",
    "root-without-agents-md",
    "ancestors",
    "personal",
    "nested",
    "order-by-name",
    "file-name-setting",
    "no-git-root",
    "launch-in-home",
    "ignored-and-large",
)
IDENTITY = FACTS.observed(
    "instruction files",
    "A file that is reached twice through symlinks is sent once. Copies are each sent.",
    "links-and-copies",
)

NAMES = ("QWEN.md", "AGENTS.md")
LOCAL_FILE = ".qwen/QWEN.local.md"


def _down_from_above_root(run: Run) -> list[str]:
    """Outside a repository, the home folder stands in for the root."""
    cwd, folders = run.env.cwd, run.use(Folders)
    if cwd == folders.home:
        return [cwd]
    top = paths.parent(run.tree.find_up(cwd) or folders.home)
    upward = paths.upward(cwd, top) if paths.is_within(cwd, top) else paths.upward(cwd)
    searched = takewhile(lambda one: one not in (folders.personal, paths.parent(one)), upward)
    return list(searched)[::-1]


FOLDERS = Anchor("root's parent down to launch folder", _down_from_above_root, in_project=True)
CONTEXT = Chain(
    fact=AT_START,
    names=NAMES,
    names_key="context.fileName",
    folders=FOLDERS,
    personal=at(PERSONAL, *NAMES),
    imports=IMPORTS,
    merges_links=IDENTITY,
    wrapper=Wrapper(55, paths=2),
)


class Context(Instructions):
    expansion = QwenExpansion

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        written = strings(run.use(Settings).value("context", "fileName"))
        self.names = [name.strip() for name in written if name.strip()] or self.names

    @cached_property
    def at_launch(self) -> list[Text]:
        run = self.run
        folders = [run.use(Folders).personal, *FOLDERS.folders(run)]
        files = [paths.join(folder, name) for name in self.names for folder in folders]
        if root := run.tree.find_up(run.env.cwd):
            files.append(paths.child(root, LOCAL_FILE))
        return self.texts(self.new(filter(self.counts, files)), AT_START, self.declared.wrapper)

    def expanded(self, path: str, text: str) -> tuple[Sequence[Piece], int]:
        if self.run.use(Settings).value("context", "importFormat") != "flat":
            return super().expanded(path, text)
        expansion = QwenExpansion(self.run, IMPORTS, self.bound_of(path))
        expansion.add_flat(path, text)
        return expansion.pieces, 0

    def bound_of(self, path: str) -> str:
        return self.run.tree.find_up(paths.parent(path)) or paths.parent(path)
