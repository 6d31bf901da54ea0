"""What a package ships: its primitives, the files that they lean on, and what is left out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import parse_jsonc
from whyload.model import Kind
from whyload.packages import code, leaks
from whyload.packages.layouts import Definition, Finder
from whyload.packages.lock import hash_of, hash_of_value
from whyload.packages.manifest import blaming, decoded
from whyload.packages.package import Package
from whyload.packages.pages import is_pristine, parted, portable_name, read_page, with_links
from whyload.packages.shipping import Gate
from whyload.session.forms import Primitive
from whyload.session.naming import SKILL_FILE, name_in

_KIND_FOLDERS = ("instructions", "skills", "prompts", "commands", "agents", "chatmodes", "hooks")


class Shipped(Struct, frozen=True):
    primitive: Primitive
    origin: str  # its file, from the package's folder
    support: dict[str, bytes] = {}  # files that it leans on, by their path in the project


class Contents:
    def __init__(self, package: Package, alias: str | None = None) -> None:
        self.package, self._alias, self._gate = package, alias, Gate(package)
        self.left_out, self.sources = self._gate.left_out, self._gate.sources
        self.shipped: list[Shipped] = []
        self.broken: dict[tuple[Kind, str], WhyloadError] = {}  # an error unless it is left out
        finder = Finder(package)
        definitions = [found for found in finder.definitions() if self._admits(found)]
        self._name_counts = Counter((found.kind, name_in(found.path)) for found in definitions)
        for definition in definitions:
            self._add(definition)
        self.left_out.update(dict.fromkeys(finder.missing, "named in plugin.json, and not there"))
        for entry in package.manifest.servers:
            with blaming(package.manifest.label):
                self.shipped.append(self._server(entry))

    def digest(self) -> str | None:
        """A fetched package's covers its whole folder; a local one's, the files that it ships."""
        if self.package.pin.commit:
            return self.package.digest
        hashes = {name: hash_of(data) for name, data in self.sources.items()}
        return hash_of_value(hashes) if hashes else None

    def skill_names(self) -> list[str]:
        return [one.primitive.name for one in self.shipped if one.primitive.kind is Kind.SKILL]

    def _admits(self, definition: Definition) -> bool:
        inner, is_skill = self._gate.inner(definition.path), definition.kind is Kind.SKILL
        return self._gate.admits(definition.path, leaks.of_definition(inner, is_skill=is_skill))

    def _add(self, definition: Definition) -> None:
        label = self.package.label(definition.path)
        try:
            text = decoded(self._gate.read(definition.path), label)
            with blaming(label):
                if definition.kind in (Kind.HOOK, Kind.MCP):
                    self.shipped += list(self._code(definition, text))
                else:
                    self.shipped.append(self._page(definition, text))
        except WhyloadError as error:
            self.broken[definition.kind, self._name(definition, "")] = error

    def _name(self, definition: Definition, text: str) -> str:
        folder, name = paths.parent(definition.path), name_in(definition.path)
        if definition.kind is Kind.SKILL:
            if folder == self.package.folder:
                declared = parted(text)[0].get("name") or self.package.pin.source.name
                return portable_name(self._alias or str(declared))
            folder = paths.parent(folder)
        # Installed names are flat, so the subfolder tells apart web/style and api/style.
        is_grouped = folder != self.package.folder and paths.name(folder) not in _KIND_FOLDERS
        if is_grouped and self._name_counts[definition.kind, name] > 1:
            name = f"{paths.name(folder)}-{name}"
        return portable_name(name)

    def _page(self, definition: Definition, text: str) -> Shipped:
        path, kind = definition.path, definition.kind
        page = read_page(kind, self._name(definition, text), text, is_command=definition.is_command)
        support: dict[str, bytes] = {}
        body = with_links(page.body, lambda link: self._relinked(link, definition, support))
        files = {}
        if kind is Kind.SKILL:
            files = self._gate.folder(paths.parent(path), text)
            original = files.pop(paths.name(path))
            if body == page.body and is_pristine(page, original.decode()):
                files[SKILL_FILE] = original
        return Shipped(replace(page, body=body, files=files), self._gate.inner(path), support)

    def _relinked(self, link: str, definition: Definition, support: dict[str, bytes]) -> str:
        """A link to another file of the package, led to its installed copy."""
        folder, is_skill = paths.parent(definition.path), definition.kind is Kind.SKILL
        target = paths.join(folder, unquote(link))
        if is_skill and self._moves_with_skill(target, folder):
            return link
        installed = self._gate.lean_on(target, support)
        if not installed:
            return link
        # Every skills folder lies two below the root. Other text is read from the root.
        return ("../../../" if is_skill else "") + quote(installed)

    def _moves_with_skill(self, target: str, folder: str) -> bool:
        """Whether `target` is in the skill's folder or a sibling's: they stay side by side."""
        skills = paths.parent(folder)
        sibling = paths.join(skills, paths.relative(target, skills).split("/")[0])
        is_in_sibling = self.package.tree.is_file(paths.child(sibling, SKILL_FILE))
        return is_in_sibling or paths.is_within(target, folder)

    def _code(self, definition: Definition, text: str) -> Iterator[Shipped]:
        table = definition.table or parse_jsonc(text, trailing_commas=True)
        origin, root = self._gate.inner(definition.path), self._gate.root
        support = self._plugin_files(table)
        if definition.kind is Kind.MCP:
            yield from (Shipped(one, origin, support) for one in code.read_servers(table, root))
            return

        def locate(word: str) -> str | None:
            return self._script(word, definition, support)

        for hook in code.read_hooks(table, self._name(definition, text), root, locate):
            if isinstance(hook, str):
                self.left_out[origin] = hook
            else:
                yield Shipped(hook, origin, support)

    def _server(self, entry: Mapping[str, Any]) -> Shipped:
        server = code.read_server(entry, self._gate.root)
        return Shipped(server, "apm.yml", self._plugin_files(entry))

    def _plugin_files(self, table: object) -> dict[str, bytes]:
        """Code that names the package's root may reach any file below it."""
        support: dict[str, bytes] = {}
        if code.uses_plugin_root(table):
            self._gate.lean_on_folder(self.package.folder, support)
        return support

    def _script(self, word: str, hooks: Definition, support: dict[str, bytes]) -> str | None:
        for base in (paths.parent(hooks.path), self.package.folder):
            script = paths.join(base, word)
            if installed := self._gate.lean_on(script, support):
                self._gate.lean_on_folder(paths.parent(script), support)  # it may call neighbours
                return installed
        return None
