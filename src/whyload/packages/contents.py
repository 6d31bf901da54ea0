"""What a package ships: its primitives, the files that they lean on, and what is left out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import parse_jsonc, with_strings
from whyload.model import Kind
from whyload.packages import code, extensions, plugin_root
from whyload.packages.layouts import PLUGIN_MANIFESTS, Definition
from whyload.packages.lock import hash_of, hash_of_value
from whyload.packages.manifest import FILE_NAME, Entry, blaming, decoded
from whyload.packages.offer import Offer
from whyload.packages.package import Package
from whyload.packages.pages import is_pristine, lost_name, read_page, with_links
from whyload.packages.past import NO_PAST, Past
from whyload.packages.plugin_names import unprefixed
from whyload.packages.shipping import LFS_POINTERS, Gate, is_lfs_pointer
from whyload.packages.support import Needs, Shipped
from whyload.runs.naming import SKILL_FILE
from whyload.spec.forms import Primitive


class Contents:
    def __init__(self, package: Package, entries: Sequence[Entry] = (), past: Past = NO_PAST):
        """`entries` are those that ask for the package."""
        self.package, self._gate = package, Gate(package, past.hashes)
        self.left_out, self.sources = self._gate.left_out, self._gate.sources
        self.inner, self.pointers = self._gate.inner, self._gate.pointers
        self._past = past
        self.offer = offer = Offer(package, entries, past)
        self.left_out.update(offer.left_out)
        self.shipped: list[Shipped] = []
        # By their files. Each is an error unless it is left out.
        self.broken: dict[str, tuple[Primitive, WhyloadError]] = {}
        self._unfit_code: dict[str, str] = {}
        named = (offer.find(name) for entry in entries for name in entry.skills or ())
        further = [Definition(Kind.SKILL, skill.path) for skill in dict.fromkeys(named) if skill]
        for definition in [*offer.definitions, *(d for d in further if d not in offer.definitions)]:
            self._add(definition)
        for entry in package.manifest.servers:
            with blaming(package.manifest.label):
                self.shipped.append(self._server(entry))
        self.shipped = unprefixed(self.shipped, offer.plugin_name)
        # Last, since the gate forgets what it said of a file once that is read for another.
        self.left_out.update(offer.unread | self._unfit_code)

    def digest(self) -> str | None:
        """Hash a fetched package's whole folder, or the files that a local one ships."""
        if self.package.pin.commit:
            return self.package.digest
        hashes = {name: hash_of(data) for name, data in self.sources.items()}
        return hash_of_value(hashes) if hashes else None

    def skill_names(self) -> list[str]:
        return [one.primitive.name for one in self.shipped if one.primitive.kind is Kind.SKILL]

    def _add(self, definition: Definition) -> None:
        label = self.package.label(definition.path)
        try:
            text = decoded(self._gate.read(definition.path), label)
            with blaming(label):
                if is_lfs_pointer(text.encode()):
                    raise WhyloadError(f"it is one of the {LFS_POINTERS}", "tell its authors")
                if definition.kind in (Kind.HOOK, Kind.MCP):
                    self.shipped += list(self._code(definition, text))
                else:
                    self.shipped.append(self._page(definition, text))
        except WhyloadError as error:
            named = Primitive(kind=definition.kind, name=self.offer.name_of(definition))
            self.broken[self.inner(definition.path)] = named, error

    def _page(self, definition: Definition, text: str) -> Shipped:
        path, kind = definition.path, definition.kind
        if definition.of_extension:
            text = extensions.page(self._gate, path, text, is_context=kind is Kind.RULE)
        page = read_page(
            kind, self.offer.name_of(definition), text, is_command=definition.is_command
        )
        needs = Needs(self._gate, path, self._plugin_folder(definition))
        body = with_links(page.body, lambda link: self._relinked(link, definition, needs.support))
        moved = self._with_plugin_root(replace(page, body=body), needs)
        files = {}
        if kind is Kind.SKILL:
            files = self._gate.folder(
                paths.parent(path), text, lambda name: f"{page.name}/{name}" in self._past.bundled
            )
            original = files.pop(paths.name(path))
            files.pop(SKILL_FILE, None)  # beside a SKILL.MD, it would replace the page read here
            if moved == page and is_pristine(page, original.decode()):
                files[SKILL_FILE] = original
            moved = replace(moved, losses=(*moved.losses, *lost_name(text)))
        notes = (data.decode(errors="replace") for n, data in files.items() if n.endswith(".md"))
        if moved.body == body and any(map(needs.names_real_files, notes)):
            loss = "a bundled file names the plugin's root, which an install does not fill in"
            moved = replace(moved, losses=(*moved.losses, loss))
        return needs.shipped(replace(moved, files=files))

    def _plugin_folder(self, definition: Definition) -> str:
        """A skill from outside the package's layout may be part of a plugin further down."""
        top = self.package.folder
        if definition.kind is not Kind.SKILL or self.offer.is_in_layout(definition.path):
            return top
        above = paths.upward(paths.parent(definition.path), top)
        manifests = ((up, paths.join(up, name)) for up in above for name in PLUGIN_MANIFESTS)
        return next((up for up, file in manifests if self.package.holds(file)), top)

    def _with_plugin_root(self, page: Primitive, needs: Needs) -> Primitive:
        texts = [page.body, dict(page.fields)]
        if not needs.names_real_files(texts):
            return page
        needs.take_plugin_files(texts)
        root = self._gate.reference(needs.installed_root)
        body, fields = with_strings(texts, lambda text: plugin_root.filled(text, root))
        loss = "it finds the package's files only if the agent starts at the project root"
        losses = page.losses if paths.is_absolute(root) else (*page.losses, loss)
        return replace(page, body=body, fields=fields, losses=losses)

    def _relinked(self, link: str, definition: Definition, support: dict[str, bytes]) -> str:
        """Lead a link to another file of the package to that file's installed copy."""
        folder, is_skill = paths.parent(definition.path), definition.kind is Kind.SKILL
        target = paths.join(folder, unquote(link))
        if is_skill and self._moves_with_skill(target, folder):
            return link
        installed = self._gate.lean_on(target, support)
        if not installed:
            return link
        # Every skills folder lies two below the root. Other text is read from the root.
        return quote(f"../../../{installed}" if is_skill else self._gate.reference(installed))

    def _moves_with_skill(self, target: str, folder: str) -> bool:
        """Say whether `target` is in the skill's folder or a sibling's, which stay side by side."""
        skills = paths.parent(folder)
        sibling = paths.join(skills, paths.relative(target, skills).split("/")[0])
        is_in_sibling = self.package.tree.is_file(paths.child(sibling, SKILL_FILE))
        return is_in_sibling or paths.is_within(target, folder)

    def _code(self, definition: Definition, text: str) -> Iterator[Shipped]:
        table = definition.table or parse_jsonc(text, trailing_commas=True)
        table = extensions.hooks(table) if definition.of_extension else table
        needs = Needs(self._gate, definition.path)
        needs.take_plugin_files(table)
        if definition.kind is Kind.MCP:
            found = code.read_servers(table, *self._for_servers(needs))
        else:
            name = self.offer.name_of(definition)
            found = code.read_hooks(table, name, self._gate.root, needs.script)
        for one in found:
            if isinstance(one, str):
                self._unfit_code[self._gate.inner(definition.path)] = one
            else:
                yield needs.shipped(one)

    def _server(self, entry: Mapping[str, Any]) -> Shipped:
        needs = Needs(self._gate, paths.child(self.package.folder, FILE_NAME))
        needs.take_plugin_files(entry)
        return needs.shipped(code.read_server(entry, *self._for_servers(needs)))

    def _for_servers(self, needs: Needs) -> tuple[str, code.Locate]:
        """Write the package's root and its scripts as paths for a server's command line."""

        def runnable(installed: str) -> str:
            path = self._gate.reference(installed)
            return path if path == "." or paths.is_absolute(path) else f"./{path}"

        def locate(word: str) -> str | None:
            installed = None if self._gate.in_place else needs.script(word)
            return installed and runnable(installed)

        return runnable(self._gate.root), locate
