"""What a package ships: its primitives, the files that they lean on, and what is left out."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.gitignore import is_ignored
from whyload.formats.globs import glob_matcher
from whyload.formats.outline import prose_lines
from whyload.formats.settings import Table, parse_jsonc
from whyload.load.classify import SKILL_FILE, name_in
from whyload.model import Kind
from whyload.packages import code, leaks
from whyload.packages.layouts import Definition, Finder
from whyload.packages.lock import hash_of, hash_of_value
from whyload.packages.manifest import blaming, decoded
from whyload.packages.package import PROJECT, Package
from whyload.packages.pages import is_pristine, parted, portable_name, read_page
from whyload.session.forms import Primitive
from whyload.tree import Executable

SUPPORT_FOLDER = ".agents/packages"  # no harness looks there
MAX_FILES = 20_000
LINK = re.compile(r"(?<=\]\()(?![/~#]|\w+:)([^)\s#<>]{1,400})")
_NOT_INCLUDED, _LEADS_OUTSIDE = "not in includes", "links or names that lead outside it"


class Shipped(Struct, frozen=True):
    primitive: Primitive
    origin: str  # its file, from the package's folder
    support: dict[str, bytes] = {}  # files that it leans on, by their path in the project


class Contents:
    def __init__(self, package: Package, alias: str | None = None) -> None:
        self.package, self._alias = package, alias
        self._in_place = package.id == PROJECT
        self._root = "" if self._in_place else f"{SUPPORT_FOLDER}/{_folder_name(package)}"
        self.shipped: list[Shipped] = []
        self.broken: dict[tuple[Kind, str], WhyloadError] = {}  # an error unless it is left out
        self.left_out: dict[str, str] = {}  # each file, and why
        self.sources: dict[str, bytes] = {}  # every file that was read
        finder = Finder(package)
        for definition in finder.definitions():
            self._add(definition)
        self.left_out |= dict.fromkeys(finder.missing, "named in plugin.json, and not there")
        for server in package.manifest.servers:
            with blaming(package.manifest.label):
                self.shipped.append(Shipped(code.read_server(server, self._root), "apm.yml"))

    def digest(self) -> str | None:
        """A fetched package's covers its whole folder; a local one's, the files that it ships."""
        if self.package.pin.commit:
            return self.package.digest
        hashes = {name: hash_of(data) for name, data in self.sources.items()}
        return hash_of_value(hashes) if hashes else None

    def _add(self, definition: Definition) -> None:
        path, kind = definition.path, definition.kind
        place = paths.parent(path) if kind is Kind.SKILL else paths.parent(path) + "/x"
        folders = [name for name in self._inner(place).split("/")[:-1] if name[:1] != "."]
        why = leaks.why_left_out(
            "/".join([*folders, "x" if kind is Kind.SKILL else paths.name(path).lstrip(".")])
        )
        if not self._ships(path, why if why != "context files of its own" else None):
            return
        try:
            text = decoded(self._read(path), self.package.label(path))
            with blaming(self.package.label(path)):
                self.shipped += list(self._primitives(definition, text))
        except WhyloadError as error:
            self.broken[kind, self._name(definition, "")] = error

    def _inner(self, path: str) -> str:
        folder = self.package.folder
        return paths.relative(path, folder if paths.is_within(path, folder) else self.package.bound)

    def _ships(self, path: str, leak: str | None) -> bool:
        package, inner = self.package, self._inner(path)
        if not package.holds(path) or not leaks.is_portable(inner):
            leak = leak or _LEADS_OUTSIDE
        elif leaks.why_left_out(paths.name(package.tree.resolve(path) or path)) == leaks.SECRET:
            leak = leaks.SECRET
        elif not self._in_place and not self._is_included(inner):
            leak = leak or _NOT_INCLUDED
        elif not package.pin.commit and is_ignored(package.tree, package.folder, path):
            leak = leak or "ignored by git"
        if leak and leak != leaks.CLUTTER:
            self.left_out[inner] = leak
        return not leak

    def _is_included(self, inner: str) -> bool:
        includes = self.package.manifest.includes
        names = [name.replace("\\", "/").removeprefix("./").strip("/") for name in includes or ()]
        return includes is None or any(
            name in ("", ".") or glob_matcher(name)(inner) or glob_matcher(f"{name}/**")(inner)
            for name in names
        )

    def _read(self, path: str) -> bytes:
        if len(self.sources) >= MAX_FILES:
            raise WhyloadError(f"{self.package.id} is over whyload's limit of {MAX_FILES:,} files")
        data = self.package.read(path)
        data = Executable(data) if self.package.tree.is_executable(path) else data
        self.sources[self._inner(path)] = data
        self.left_out.pop(self._inner(path), None)
        return data

    def _name(self, definition: Definition, text: str) -> str:
        is_whole_package = paths.parent(definition.path) == self.package.folder
        if definition.kind is Kind.SKILL and is_whole_package:
            declared = parted(text)[0].get("name")
            return portable_name(self._alias or str(declared or self.package.pin.source.name))
        return portable_name(name_in(definition.path))

    def _primitives(self, definition: Definition, text: str) -> Iterator[Shipped]:
        path, kind = definition.path, definition.kind
        name = self._name(definition, text)
        if kind in (Kind.HOOK, Kind.MCP):
            table = definition.table or parse_jsonc(text, trailing_commas=True)
            yield from self._code(kind, path, name, table)
            return
        primitive = read_page(kind, name, text, is_command=definition.is_command)
        support: dict[str, bytes] = {}
        body = self._relinked(primitive, path, support)
        if kind is Kind.SKILL:
            files = self._folder(paths.parent(path), text)
            files.pop(paths.name(path), None)
            if body == primitive.body and is_pristine(primitive, self._read(path).decode()):
                files[SKILL_FILE] = self._read(path)
            primitive = replace(primitive, files=files)
        yield Shipped(replace(primitive, body=body), self._inner(path), support)

    def _folder(self, folder: str, mentions: str = "") -> dict[str, bytes]:
        """A folder's files, less the leaks. One that `mentions` names is meant, unless a secret."""
        files = {}
        for path in self._walk(folder):
            name = paths.relative(path, folder)
            leak = leaks.why_left_out(name)
            is_named = re.search(rf"(?<![\w/.-])(\./)?{re.escape(name)}(?![\w/])", mentions)
            is_skill = name.upper() == SKILL_FILE.upper() or (
                not mentions and paths.name(name) == SKILL_FILE
            )
            is_meant = (
                is_named or (is_skill and leak == "context files of its own")
            ) and leak != leaks.SECRET
            if self._ships(path, None if is_meant else leak):
                files[name] = self._read(path)
        return files

    def _walk(self, folder: str, depth: int = 32) -> Iterator[str]:
        """Linked folders are entered if they stay in the package and hold no folder above them."""
        tree = self.package.tree
        for name in sorted(tree.listing(folder)):
            path = paths.child(folder, name)
            real = tree.resolve(path) or ""
            above = (tree.resolve(up) or up for up in paths.upward(folder, self.package.bound))
            is_safe = paths.is_within(real, self.package.bound) and not any(
                paths.is_within(up, real) for up in above
            )
            if not (tree.is_folder(path) and is_safe and depth):
                yield path
            elif leaks.why_left_out(f"{name}/x") != leaks.CLUTTER:
                yield from self._walk(path, depth - 1)

    def _installed(self, path: str, support: dict[str, bytes]) -> str | None:
        """The path in the project of a package file that a primitive leans on."""
        if not paths.is_within(path, self.package.bound) or not self.package.holds(path):
            return None
        if not self._in_place:
            if not self._ships(path, None):
                return None
            support[f"{self._root}/{self._inner(path)}"] = self._read(path)
        return f"{self._root}/{self._inner(path)}".lstrip("/")

    def _relinked(self, primitive: Primitive, path: str, support: dict[str, bytes]) -> str:
        """The body, with links to the package's other files led to their installed copies."""
        folder, is_skill = paths.parent(path), primitive.kind is Kind.SKILL

        def relinked(link: re.Match[str]) -> str:
            target = paths.join(folder, unquote(link[0]))
            beside = paths.join(
                paths.parent(folder), paths.relative(target, paths.parent(folder)).split("/")[0]
            )
            is_in_a_skill = self.package.tree.is_file(paths.child(beside, SKILL_FILE))
            if is_skill and (paths.is_within(target, folder) or is_in_a_skill):
                return link[0]  # skills stay side by side
            installed = self._installed(target, support)
            # Every skills folder lies two below the root. Other text is read from the root.
            return ("../../../" if is_skill else "") + quote(installed) if installed else link[0]

        lines = primitive.body.split("\n")
        for number, line in prose_lines(primitive.body) if "](" in primitive.body else ():
            lines[number - 1] = LINK.sub(relinked, line)
        return "\n".join(lines)

    def _code(self, kind: Kind, path: str, name: str, table: Table) -> Iterator[Shipped]:
        support: dict[str, bytes] = {}

        def bring(folder: str) -> None:
            prefix = f"{self._root}/{self._inner(folder)}".rstrip("/")
            files = {} if self._in_place else self._folder(folder)
            support.update({f"{prefix}/{inner}": data for inner, data in files.items()})

        def locate(word: str) -> str | None:
            options = (paths.join(base, word) for base in (paths.parent(path), self.package.folder))
            for script in options:
                if installed := self._installed(script, support):
                    bring(paths.parent(script))  # a script may call its neighbours
                    return installed
            return None

        if code.uses_plugin_root(table):
            bring(self.package.folder)
        found = (
            code.read_hooks(table, name, self._root, locate)
            if kind is Kind.HOOK
            else code.read_servers(table, self._root)
        )
        for primitive in list(found):
            if isinstance(primitive, str):
                self.left_out[self._inner(path)] = primitive
            else:
                yield Shipped(primitive, self._inner(path), support)


def _folder_name(package: Package) -> str:
    names = [name for name in package.id.split("/") if name not in (".", "..", "~", "file:", "")]
    return portable_name("-".join(names[-3:]) or "project")
