"""The gate on a package's files: which may leave it, where they go, and why the rest stay."""

import re
from collections.abc import Callable, Iterator, Set

from whyload import paths
from whyload.errors import Refusal, WhyloadError
from whyload.globs import levels, place_matcher
from whyload.packages import leaks
from whyload.packages.lock import hash_of
from whyload.packages.manifest import FILE_NAME
from whyload.packages.package import PROJECT, Package
from whyload.packages.pages import portable_name
from whyload.privacy.credentials import ALLOW_MARK
from whyload.privacy.files import IGNORED, OUTSIDE, Boundary, credential_line
from whyload.regexes import regex
from whyload.tree import Executable

SUPPORT_FOLDER = ".agents/packages"  # no harness looks there
MAX_FILES = 20_000
LFS_POINTERS = "Git LFS pointers, whose files whyload does not fetch"
_MAX_DEPTH = 32
_LFS_POINTER = regex(rb"version https://git-lfs\.github\.com/spec/v1\r?\n.*oid sha256:", re.S)
_LONGEST_POINTER = 1024


def is_lfs_pointer(data: bytes) -> bool:
    return len(data) <= _LONGEST_POINTER and bool(_LFS_POINTER.match(data))


class Gate:
    def __init__(self, package: Package, installed: Set[str] = frozenset()) -> None:
        """`installed` holds the hashes of the files that the lock has from this commit."""
        self.package, self._installed = package, installed
        self.pointers: set[str] = set()  # the Git LFS pointers among the files that were asked for
        self.in_place = package.id == PROJECT  # the project's own files need no copy
        self.root = "" if self.in_place else f"{SUPPORT_FOLDER}/{_folder_name(package)}"
        self.left_out: dict[str, str] = {}  # each file, and why
        self.sources: dict[str, bytes] = {}  # every file that was read
        self._boundary = Boundary(package.tree, package.bound, package.site.home)
        # A fetched package is published already, and the project's own files stay in the project.
        self._is_scanned = not (package.pin.commit or self.in_place)
        self._credential_lines: dict[str, int | None] = {}
        if package.manifest.servers:  # they ship without a read of their file
            self._refuse_credential(paths.child(package.folder, FILE_NAME))

    def inner(self, path: str) -> str:
        """Give the path from the package's folder, or from its repository if it lies outside."""
        folder = self.package.folder
        return paths.relative(path, folder if paths.is_within(path, folder) else self.package.bound)

    def destination(self, path: str) -> str:
        """Say where the project has a file that primitives lean on."""
        return f"{self.root}/{self.inner(path)}".strip("/")

    def reference(self, installed: str) -> str:
        """Return an installed path, as it is found from the folder in which an agent works."""
        site = self.package.site
        return paths.join(site.home, installed) if site.personal else installed or "."

    def admits(self, path: str, leak: str | None = None) -> bool:
        """`leak` is what the file's name says against it. A refusal is noted in `left_out`."""
        why = self._objection(path, leak)
        if why and why != leaks.CLUTTER and self.inner(path) not in self.sources:
            self.left_out[self.inner(path)] = why
        return not why

    def _objection(self, path: str, leak: str | None) -> str | None:
        package, inner = self.package, self.inner(path)
        if self._is_submodule(path):
            return leak or "submodules, which are not fetched"
        if not package.holds(path) or not leaks.is_portable(inner):
            return leak or OUTSIDE
        private = self._why_private(path)
        if leak == leaks.CLUTTER or (leak and private != leaks.SECRET):
            return leak
        if private and private != IGNORED:
            return private
        if not self.in_place and not self._is_included(inner):
            return "not in includes"
        return private

    def _why_private(self, path: str) -> str | None:
        return self._boundary.objection(path, asks_git=not self.package.pin.commit)

    def admits_to_archive(self, path: str) -> bool:
        """Judge a file that only `pack` takes, such as a README. `includes` does not cover it."""
        if why := self._why_private(path):
            self.left_out[self.inner(path)] = why
        return not why

    def _admits_bundled(self, path: str, leak: str | None = None) -> bool:
        """A bundled file with a credential is left out. Reading a definition with one fails."""
        if not self.admits(path, leak):
            return False
        if self._credential_line(path):
            return self.admits(path, leaks.SECRET)
        return not self._is_new_pointer(path) or self.admits(path, LFS_POINTERS)

    def _is_new_pointer(self, path: str) -> bool:
        """Say whether it is an LFS pointer that is not installed. An installed one stays."""
        if not self.package.pin.commit and self.package.tree.size(path) > _LONGEST_POINTER:
            return False
        if self.in_place or not is_lfs_pointer(data := self.package.read(path)):
            return False
        self.pointers.add(self.inner(path))
        return hash_of(data) not in self._installed

    def _credential_line(self, path: str) -> int | None:
        if self._is_scanned and path not in self._credential_lines:
            data = self.package.read(path)
            self._credential_lines[path] = credential_line(paths.name(path), data)
        return self._credential_lines.get(path)

    def _refuse_credential(self, path: str) -> None:
        if line := self._credential_line(path):
            raise Refusal(
                f"{self.package.label(path)}:{line} holds a literal credential",
                f"write a reference such as ${{NAME}}; if it is no secret, end the line with a "
                f"comment that says `{ALLOW_MARK}`",
            )

    def _is_submodule(self, path: str) -> bool:
        """A commit holds no other folder that is empty."""
        tree = self.package.tree
        return bool(self.package.pin.commit) and tree.is_folder(path) and not tree.listing(path)

    def _is_included(self, inner: str) -> bool:
        includes = self.package.manifest.includes
        return includes is None or any(place_matcher(pattern)(inner) for pattern in includes)

    def read(self, path: str) -> bytes:
        if len(self.sources) >= MAX_FILES:
            raise WhyloadError(f"{self.package.id} is over whyload's limit of {MAX_FILES:,} files")
        self._refuse_credential(path)
        data, inner = self.package.read(path), self.inner(path)
        self.sources[inner] = Executable(data) if self.package.tree.is_executable(path) else data
        self.left_out.pop(inner, None)
        return self.sources[inner]

    def folder(
        self,
        folder: str,
        skill_text: str | None = None,
        is_there: Callable[[str], bool] = lambda _name: False,
    ) -> dict[str, bytes]:
        """Read a folder's files, less the leaks. `skill_text` is its SKILL.md, if it is a skill.

        `is_there` tells the files that the project has already, whose tests and evals stay in.
        """
        files = {}
        for path in self._walk(folder):
            name = paths.relative(path, folder)
            leak = leaks.why_left_out(name)
            is_kept = leak not in (None, leaks.SECRET, leaks.CLUTTER) and is_there(name)
            if is_kept or (leak and _is_meant(name, leak, skill_text)):
                leak = None
            if self._admits_bundled(path, leak):
                files[name] = self.read(path)
        return files

    def _walk(self, folder: str, depth: int = _MAX_DEPTH) -> Iterator[str]:
        """Files, and the folders that cannot be entered, so that they are named as left out."""
        for name in sorted(self.package.tree.listing(folder)):
            path = paths.child(folder, name)
            if not self._can_enter(path) or self._is_submodule(path):
                yield path
            elif not depth:
                self.left_out[self.inner(path)] = f"past whyload's depth limit of {_MAX_DEPTH}"
            elif not leaks.is_clutter(name):
                yield from self._walk(path, depth - 1)

    def _can_enter(self, path: str) -> bool:
        """A linked folder must stay in the package, and hold no folder above it."""
        tree, bound = self.package.tree, self.package.bound
        if not tree.is_folder(path):
            return False
        real = tree.resolve(path) or ""
        above = (tree.resolve(up) or up for up in paths.upward(paths.parent(path), bound))
        return paths.is_within(real, bound) and not any(paths.is_within(up, real) for up in above)

    def lean_on(self, path: str, support: dict[str, bytes]) -> str | None:
        """Add a file to `support` if it may ship, and give its path in the project."""
        if not paths.is_within(path, self.package.bound) or not self.package.holds(path):
            return None
        if not self.in_place:
            if not self._admits_bundled(path):
                return None
            support[self.destination(path)] = self.read(path)
        return self.destination(path)

    def lean_on_folder(self, folder: str, support: dict[str, bytes]) -> None:
        if not self.in_place:
            for name, data in self.folder(folder).items():
                support[f"{self.destination(folder)}/{name}"] = data


def _is_meant(name: str, leak: str, skill_text: str | None) -> bool:
    """A skill means its SKILL.md and the files that this names. A plugin means all its skills."""
    if leak == leaks.SECRET:
        return False
    is_skill_file = leak == leaks.CONTEXT and paths.name(name).lower() == "skill.md"
    if is_skill_file and (skill_text is None or "/" not in name):
        return True
    # Among a skill's templates, a CLAUDE.md is one more template.
    folders = [f"{folder}/" for folder, _ in levels(name)[:-1]] if leak == leaks.CONTEXT else []
    mentions = (rf"(?<![\w/.-])(\./)?{re.escape(path)}(?![\w/])" for path in (name, *folders))
    return any(re.search(mention, skill_text or "") for mention in mentions)


def _folder_name(package: Package) -> str:
    names = [name for name in package.id.split("/") if name not in (".", "..", "~", "file:", "")]
    return portable_name("-".join(names[-3:]) or "project")
