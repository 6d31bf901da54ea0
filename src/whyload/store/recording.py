"""A tree and a set of variables that note what is asked of them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from hashlib import sha256
from typing import Any, TypeVar

from msgspec.structs import astuple

from whyload import paths
from whyload.store.disk import BYTES, LISTING, SIZE, TARGET, ObservedDisk, Question
from whyload.tree import Entry, Tree
from whyload.tree.past import History, Inquiry

T = TypeVar("T")

_EVERY_NAME = "="  # stands for the list of names itself, since no name can hold this sign


class RecordingTree(Tree):
    """Each query has its own, so that nothing reaches one through another's caches unrecorded."""

    def __init__(self, disk: ObservedDisk, questions: set[Question], entries: set[str]) -> None:
        super().__init__()
        self._disk, self._questions, self._looked_for = disk, questions, entries

    def raw_entry(self, path: str) -> Entry | None:
        self._looked_for.add(path.lower())  # a disk may ignore letter case
        return self._disk.look_up(path)

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        self._questions.add((LISTING, folder))
        return self._disk.raw_listing(folder)

    def raw_spellings(self, folder: str, lowered: str) -> list[str]:
        self._looked_for.add(paths.child(folder.lower(), lowered))
        return self._disk.raw_spellings(folder, lowered)

    def raw_target(self, link: str) -> str:
        self._questions.add((TARGET, link))
        return self._disk.raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        self._questions.add((BYTES, file))
        return self._disk.raw_bytes(file)

    def raw_size(self, file: str) -> int:
        self._questions.add((SIZE, file))
        return self._disk.raw_size(file)

    def ask_git_ignores(self, root: str, files: Collection[str]) -> set[str] | None:
        return self._ask(Tree.ask_git_ignores, root, *sorted(files))

    def ignored(self, root: str) -> set[str]:
        return self._ask(Tree.ignored, root)

    def head(self, root: str) -> str | None:
        return self._ask(Tree.head, root)

    def files_holding(self, root: str, *words: str) -> list[str] | None:
        return self._ask(Tree.files_holding, root, *words)

    def history(self, root: str, inquiry: Inquiry) -> History | None:
        return self._ask(Tree.history, root, repr(astuple(inquiry)))

    def users_ignore_file(self, home: str) -> str:
        return self._ask(Tree.users_ignore_file, home)

    def hard_links(self, root: str, file: str) -> list[str]:
        return self._ask(Tree.hard_links, root, file)

    def is_executable(self, path: str) -> bool:
        return self._ask(Tree.is_executable, path)

    def _ask(self, method: Callable[..., T], *arguments: str) -> T:
        self._questions.add(question := (method.__name__, *arguments))
        answer: T = self._disk.ask(question)
        return answer


class RecordingVariables(Mapping[str, str]):
    def __init__(self, variables: Mapping[str, str], read: set[str]) -> None:
        self._variables, self._read = variables, read

    def __getitem__(self, name: str) -> str:
        self._read.add(name)
        return self._variables[name]

    def get(self, name: str, default: Any = None) -> Any:
        """Avoid the exception that `Mapping.get` would raise and catch for each unset name."""
        self._read.add(name)
        return self._variables.get(name, default)

    def __iter__(self) -> Iterator[str]:
        self._read.add(_EVERY_NAME)
        return iter(self._variables)

    def __len__(self) -> int:
        self._read.add(_EVERY_NAME)
        return len(self._variables)


def digest_of_variables(variables: Mapping[str, str], names: Collection[str]) -> bytes:
    """The store keeps this and no value, since a value may be a credential."""
    values = [(name, variables.get(name)) for name in sorted(names)]
    return sha256(ascii([values, _EVERY_NAME in names and sorted(variables)]).encode()).digest()
