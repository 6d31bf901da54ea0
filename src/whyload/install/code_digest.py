"""The hash of a package's code and of every file that it may run, which consent is tied to.

Locks hold these hashes. A change to how the same code is hashed makes every user agree again.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from whyload.install.armed import Armed
from whyload.model import Kind
from whyload.packages.lock import hash_of, hash_of_value
from whyload.packages.package import PROJECT
from whyload.packages.support import Shipped
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE
from whyload.spec.running import LINES_AND_BLOCKS, MARK_OPENING

_WORD = regex(r"[\w@+.-]+")
_IMPORT = regex(r"(?:\b(?:import|from|require\w*)\b|\s-m\s)[^\n]*")
_SKILL_FOLDER = regex(r"(?:skills|\.\.)\W{1,6}?([\w-]+|[*$])")  # also as "skills", "name"
_FOLDER = regex(r"(?<![\w-])([\w-]++)/")
_PACKAGE_FOLDER = regex(r"packages\W{1,6}([\w-]+)")
_ANY_SKILL = {"*", "$"}  # a glob or a variable in place of the name

File = tuple[str, bytes]  # its package and path, and its content


class _Names:
    """The names in some texts. Paths are built in too many ways to resolve them."""

    def __init__(self) -> None:
        self._words, self._modules, self._folders = set[str](), set[str](), set[str]()
        self.skills, self.packages = set[str](), set[str]()

    def read(self, written: str) -> None:
        text = written.lower()
        self._words.update(_words_in(text))
        self._modules.update(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(text))))
        self.skills.update(_SKILL_FOLDER.findall(text))
        self._folders.update(_FOLDER.findall(text))
        self.packages.update(_PACKAGE_FOLDER.findall(text))

    def has_file(self, path: str) -> bool:
        name = posixpath.basename(path).lower()
        module, suffix = posixpath.splitext(name)
        is_imported = suffix != ".md" and module in self._modules
        return is_imported or self._words.issuperset(_words_in(name))

    def has_path(self, path: str) -> bool:
        """Whether the file and each folder above it are named, as in a path from elsewhere."""
        *folders, _ = path.lower().split("/")
        return self._folders.issuperset(folders) and self.has_file(path)

    def has_folder_of(self, path: str) -> bool:
        return posixpath.basename(posixpath.dirname(path)).lower() in self._words


def _words_in(text: str) -> Iterator[str]:
    return (word.rstrip(".") for word in _WORD.findall(text))


def digest_of(owner: str, code: Sequence[Armed], offered: Mapping[str, list[Shipped]]) -> str:
    """`offered` holds what each package of the closure installs."""
    hashes: dict[str, str] = {}
    for armed in code:
        one = armed.shipped
        hashes |= {path: hash_of(data) for path, data in one.support.items()}
        hashes |= {f"{one.origin}:{name}": hash_of(data) for name, data in one.bundled.items()}
        if armed.commands:
            hashes[one.origin] = hash_of_value(_shell_lines(one.primitive.body))
    if named := _named_files(owner, code, offered):
        hashes["named files"] = hash_of_value(sorted((name, hash_of(data)) for name, data in named))
    return hash_of_value([[dict(armed.shipped.primitive.fields) for armed in code], hashes])


def _shell_lines(body: str) -> list[str]:
    """Return the shell lines, or the whole body if harnesses disagree on where one ends."""
    lines = [found[0] for found in LINES_AND_BLOCKS.finditer(body)]
    return lines if len(lines) == len(MARK_OPENING.findall(body)) > 0 else [body]


def _named_files(
    owner: str, code: Sequence[Armed], offered: Mapping[str, list[Shipped]]
) -> set[File]:
    """Find the files of other primitives that the code names, however indirectly."""
    names = _Names()
    for armed in code:
        fields = armed.shipped.primitive.fields if armed.is_program else armed.keys
        for text in (str(dict(fields)), *(file.shown for file in armed.files.values())):
            names.read(re.sub(r"\\[nt]", " ", text))
        names.read("\n".join(armed.commands))
    own = {file for armed in code for file in _carried(owner, armed.shipped)}
    covered, read = set(own), set[File]()
    while True:
        covered.update(_named_so_far(owner, names, offered))
        # Prose mentions many files and runs none, so it is followed only if code names it.
        unread = covered - read
        scripts = [(n, data) for n, data in unread if not n.endswith(".md") or names.has_file(n)]
        if not scripts:
            return covered - own
        read.update(scripts)
        for _, data in scripts:
            names.read(data.decode(errors="replace"))


def _carried(package: str, one: Shipped) -> Iterator[File]:
    return ((f"{package}/{name}", data) for name, data in one.carried)


def _named_so_far(
    owner: str, names: _Names, offered: Mapping[str, list[Shipped]]
) -> Iterator[File]:
    """A script may call its neighbours, so one named file brings all of its primitive's."""
    for one in offered[owner]:
        if _has_named_file(one, names):
            yield from _carried(owner, one)
        if one.primitive.body and _is_page_named(one, names):
            yield f"{owner}/{one.origin}", one.primitive.body.encode(errors="replace")
    for package in offered.keys() - {owner, PROJECT}:
        for one in offered[package]:
            in_named_package = any(path.split("/")[2] in names.packages for path in one.support)
            is_reached = any(names.has_path(f"{one.primitive.name}/{n}") for n in one.bundled)
            if in_named_package or is_reached or _is_named_skill(one, names):
                yield from _carried(package, one)


def _is_named_skill(one: Shipped, names: _Names) -> bool:
    return one.primitive.kind is Kind.SKILL and one.primitive.name in names.skills


def _has_named_file(one: Shipped, names: _Names) -> bool:
    return (
        _is_named_skill(one, names)
        or bool(one.bundled and names.skills & _ANY_SKILL)
        or any(names.has_file(name) for name, _ in one.carried)
        or any(names.has_folder_of(path) for path in one.support if not path.endswith(".md"))
    )


def _is_page_named(one: Shipped, names: _Names) -> bool:
    page = one.primitive
    if page.kind is Kind.SKILL:
        return names.has_file(SKILL_FILE)
    return names.has_file(f"{page.name}.md") or names.has_file(one.origin)
