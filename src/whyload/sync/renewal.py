"""Renew or remove what an earlier sync wrote. An edited copy is never touched."""

import re
from collections.abc import Sequence

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.formats import generated
from whyload.formats.generated import Marker
from whyload.formats.lines import line_end
from whyload.formats.outline import prose_lines
from whyload.formats.settings import dig, strings
from whyload.packages import copies
from whyload.packages.copies import RECORD, Copy, Entry
from whyload.placement.arrivals import TEXT, substance
from whyload.placement.placing import editing, editing_host, editor_for, pruned
from whyload.placement.references import References
from whyload.spec.forms import Form, Setting
from whyload.spec.harness import Harness, is_private_name
from whyload.sync.offers import Offers, page_of
from whyload.sync.sources import Source

_LONE_IMPORT = re.compile(r"@(\S+)\s*")


class Renewal:
    """Plans the changes to stale copies, and to references whose file is gone."""

    def __init__(
        self, workspace: Workspace, sources: Sequence[Source], harnesses: Sequence[Harness]
    ) -> None:
        self._workspace, self._tree, self._root = workspace, workspace.tree, workspace.env.root
        self._sources, self._harnesses = sources, harnesses
        self.plan = Plan(self._tree, self._root)
        self.removed: list[Copy] = []
        self.stuck: dict[str, str] = {}  # each stale copy that has to stay, and why

    def of_copies(self, found: Sequence[Copy]) -> None:
        entries = [copy.entry for copy in found if copy.entry]
        for copy in found:
            source = self._source_of(copy)
            is_dropped = source is None and not self._may_return(copy)
            if not (copy.is_stale or is_dropped):
                continue
            form = self._form_at(copy, source) if source else None
            if copy.is_edited and not (form and self._says_the_same(copy, form)):
                continue
            if source and form:
                entries += self._renew(copy, source, form)
            elif is_dropped or (source and not source.no_copy):
                self._remove(copy)
            else:
                self.stuck[copy.path] = (source and source.no_copy) or "no agent loads its source"
                continue
            entries = [entry for entry in entries if entry is not copy.entry]
        self.plan.set(paths.join(self._root, RECORD), self._record(entries))

    def _record(self, entries: list[Entry]) -> bytes | None:
        if set(entries) == set(copies.recorded_entries(self._tree, self._root)) and entries:
            return self._tree.read(paths.join(self._root, RECORD))
        return copies.rendered(entries)

    def _source_of(self, copy: Copy) -> Source | None:
        for source in (one for one in self._sources if one.path == self._tree.resolve(copy.source)):
            if not (entry := copy.entry):
                return source
            is_same = source.digest == entry.source_digest or not entry.is_item
            if source.keys == entry.source_keys and is_same:
                return source
        return None

    def _may_return(self, copy: Copy) -> bool:
        """A source that is there but broken, or for an agent that was not named, keeps its copy."""
        if copy.entry:
            return not copy.is_stale or copies.is_broken(self._tree, copy.source)
        is_context = self._workspace.classifier.classify(copy.source, self._root) is not None
        says_something = substance(generated.hand_written(self._tree.text(copy.source) or ""))
        return is_context and bool(says_something)

    def _form_at(self, copy: Copy, source: Source) -> Form | None:
        """Find the form that made this copy, so that it is renewed where it is."""
        for harness in (*self._harnesses, *self._workspace.harnesses):
            forms = Offers(self._workspace, source, harness).copies()
            if alike := [form for form in forms if self._writes_to(copy, form)]:
                return max(alike, key=lambda form: _likeness(copy, form))
        return None

    def _writes_to(self, copy: Copy, form: Form) -> bool:
        name = self._name(copy.path)
        if copy.entry:
            return any((one.file, one.keys) == (name, copy.entry.keys) for one in form.settings)
        if copy.marker and copy.marker.is_block:
            return any((block.file, block.key) == (name, copy.key) for block in form.blocks)
        return page_of(form) == name

    def _says_the_same(self, copy: Copy, form: Form) -> bool:
        """Whether the user has made the same edit to the source, so that nothing is lost."""
        if not copy.marker:
            return any(setting.value == copy.value for setting in form.settings)
        page = page_of(form)
        (new,) = generated.markers(form.files[page].decode() if page else form.blocks[0].text)
        bundle = {} if copy.marker.is_block else copies.bundle_of(self._tree, copy.path)
        is_known = copy.marker.version == generated.FORMAT_VERSION
        return is_known and generated.digest(copy.marker.text, bundle) == new.digest

    def _renew(self, copy: Copy, source: Source, form: Form) -> list[Entry]:
        if copy.entry:
            (setting,) = (one for one in form.settings if one.keys == copy.entry.keys)
            with editing(self.plan, setting.file) as file:
                file.text = editor_for(setting.file).put(file.text, setting.keys, setting.value)
            return [entry_of(self._root, source, setting)]
        if copy.marker and copy.marker.is_block:
            self._replace_block(copy, copy.marker, form.blocks[0].text)
            return []
        self._delete_files(copy)
        for name, data in form.files.items():
            self.plan.set(paths.join(self._root, name), data)
        return []

    def _remove(self, copy: Copy) -> None:
        self.removed.append(copy)
        if copy.entry:
            self._take_out(copy.entry.file, copy.entry.keys, copy.value, copy.entry.is_item)
        elif copy.marker and copy.marker.is_block:
            self._replace_block(copy, copy.marker, None)
        else:
            self._delete_files(copy)

    def _delete_files(self, copy: Copy) -> None:
        folder = paths.parent(copy.path)
        for name in (paths.name(copy.path), *copies.bundle_of(self._tree, copy.path)):
            self.plan.set(paths.child(folder, name), None)

    def _replace_block(self, copy: Copy, old: Marker, new: str | None) -> None:
        with editing_host(self.plan, self._name(copy.path), copy.key) as host:
            alike = (m for m in generated.markers(host.text) if m.digest == old.digest)
            marker = next(m for m in alike if (m.source, m.text) == (old.source, old.text))
            if new is None:
                host.text = generated.without(host.text, marker)
            else:
                block = new.replace("\n", line_end(host.text))
                host.text = host.text[: marker.start] + block + host.text[marker.end :]

    def _take_out(self, name: str, keys: tuple[str, ...], value: object, is_item: bool) -> None:
        editor = editor_for(name)
        with editing(self.plan, name) as file:
            present = dig(editor.load(file.text), *keys)
            index = present.index(value) if is_item and isinstance(present, list) else None
            text = pruned(editor.remove(file.text, keys, index), name, keys)
            is_bare = editor.load(text).keys() <= {"version"} and not re.search(r"#|//|/\*", text)
            file.text = "" if is_bare else text

    # References

    def of_references(self) -> None:
        for link in links_in_places(self._workspace):
            target = paths.join(paths.parent(link), self._tree.raw_target(link))
            inside = (target, f"{target}/SKILL.md", f"{target}/x/SKILL.md", f"{target}/x.md")
            if not self._tree.exists(link) and any(map(self._was_source, inside)):
                self.plan.set(link, None)
        for host in self._workspace.survey.candidates:
            is_own = not host.aside and not self._tree.is_link(host.path)
            if is_own and host.kind in TEXT and "@" in (self._tree.text(host.path) or ""):
                self._drop_imports(host.path)
        for harness in self._harnesses:
            self._drop_listed(harness)

    def _was_source(self, path: str) -> bool:
        """Whether nothing is at a path where a harness keeps its own shared files."""
        if self._tree.entry(path) or not paths.is_within(path, self._root):
            return False
        if any(copy.source == path for copy in self.removed):
            return True
        candidate = self._workspace.classifier.classify(path, self._root)
        is_shared = not is_private_name(paths.name(path)) and not self._workspace.unshared([path])
        return candidate is not None and not candidate.aside and is_shared

    def _drop_imports(self, host: str) -> None:
        text = self._tree.text(host) or ""
        lone = ((n, _LONE_IMPORT.fullmatch(line)) for n, line in prose_lines(text))
        dead = [
            n for n, at in lone if at and self._was_source(paths.join(paths.parent(host), at[1]))
        ]
        if not dead or generated.is_generated(text) or self._workspace.unshared([host]):
            return
        with editing(self.plan, self._name(host)) as file:
            gone = {text.split("\n")[number - 1].strip() for number in dead}
            for line in gone:
                alone = rf"(?m)(?:^\r?\n)?^{re.escape(line)}[ \t\r]*(?:\n|\Z)"
                file.text = re.sub(alone, "", file.text).lstrip("\r\n")

    def _drop_listed(self, harness: Harness) -> None:
        chain = harness.instructions
        if not (key := chain.files_key or chain.names_key):
            return
        keys = tuple(key.split("."))
        for name in References(self._workspace, harness, "", "").settings_files():
            table = copies.settings_at(self._tree, paths.join(self._root, name))
            for entry in strings(dig(table, *keys)):
                if self._names_nothing(entry, is_name=not chain.files_key):
                    self._take_out(name, keys, entry, is_item=True)

    def _names_nothing(self, entry: str, *, is_name: bool) -> bool:
        path, candidates = paths.join(self._root, entry), self._workspace.survey.candidates
        if paths.name(entry).startswith("*."):  # it was written for a folder of copies
            left = set(self._tree.walk(paths.parent(path)))
            return bool(left) and left <= {copy.path for copy in self.removed}
        if re.search(r"[*?{[~:]", entry) or (is_name and "/" not in entry):
            return False  # a bare name is a convention, and no reference to one file
        is_elsewhere = is_name and any(one.path.endswith(f"/{entry}") for one in candidates)
        return self._was_source(path) and not is_elsewhere

    def _name(self, path: str) -> str:
        return paths.relative(path, self._root)


def _likeness(copy: Copy, form: Form) -> int:
    """Count the lines that they share, which tells the variants of one page apart."""
    page, old = page_of(form), copy.marker.text if copy.marker else ""
    return len(set(old.splitlines()) & set(form.files[page].decode().splitlines())) if page else 0


def entry_of(root: str, source: Source, setting: Setting) -> Entry:
    return Entry(
        file=setting.file,
        keys=setting.keys,
        is_item=setting.is_item,
        digest=copies.digest_of_value(setting.value),
        source=paths.relative(source.path, root),
        source_keys=source.keys,
        source_digest=source.digest,
    )


def links_in_places(workspace: Workspace) -> list[str]:
    """List the project's shared symlinks that stand where sync might have put them."""
    tree, root = workspace.tree, workspace.env.root
    own = [one for one in workspace.survey.candidates if not one.aside]
    found = {one.path for one in own}
    folders = {p.folder for one in workspace.outlines for p in one.places if "*" in p.pattern}
    for owner in {root, *(one.owner for one in own if one.owner)}:
        for folder in filter(tree.entry, (paths.join(owner, name) for name in folders if name)):
            found |= {folder, *(paths.child(folder, name) for name in tree.listing(folder))}
    links = {path for path in found if tree.is_link(path) and tree.landing_place(path) == path}
    return sorted(links - workspace.unshared(links))
