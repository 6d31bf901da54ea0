"""Renew or remove the copies that an earlier sync wrote. An edited copy is never touched."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.formats import generated
from whyload.formats.generated import Marker
from whyload.formats.lines import line_end
from whyload.packages import copies
from whyload.packages.copies import Copy
from whyload.packages.sync_record import Entry
from whyload.placement.arrivals import substance
from whyload.placement.placing import editing, editing_host, editor_for
from whyload.spec.forms import Form
from whyload.spec.harness import Harness
from whyload.sync.cleanup import remove_setting
from whyload.sync.offers import Offers, page_of
from whyload.sync.recording import entry_of, record_in, save
from whyload.sync.source import Source


class Renewal:
    """Plans the changes to copies whose source has changed or is gone."""

    def __init__(
        self, workspace: Workspace, sources: Sequence[Source], harnesses: Sequence[Harness]
    ) -> None:
        self._workspace, self._tree, self._root = workspace, workspace.tree, workspace.env.root
        self._sources, self._harnesses = sources, harnesses
        self.plan = Plan(self._tree, self._root)
        self._record = record_in(self.plan)
        self.removed: list[Copy] = []
        self.stuck: dict[str, str] = {}  # each stale copy that has to stay, and why

    def renew_all(self, found: Sequence[Copy]) -> None:
        entries = [copy.entry for copy in found if copy.entry]
        for copy in found:
            source = self._source_of(copy)
            is_dropped = source is None and not self._has_unread_source(copy)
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
        save(self.plan, replace(self._record, entries=frozenset(entries)))

    def _source_of(self, copy: Copy) -> Source | None:
        for source in (one for one in self._sources if one.path == self._tree.resolve(copy.source)):
            if not (entry := copy.entry):
                return source.pointer if source.pointer and copy.is_pointer else source
            is_same = source.digest == entry.source_digest or not entry.is_item
            if source.keys == entry.source_keys and is_same:
                return source
        return None

    def _has_unread_source(self, copy: Copy) -> bool:
        """Say whether the source is still there, but broken or for a harness that is not in use."""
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
        """Say whether the user has made the same edit to the source, so that nothing is lost."""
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
            item = copy.value if copy.entry.is_item else None
            remove_setting(self.plan, self._record, copy.entry.file, copy.entry.keys, item=item)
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

    def _name(self, path: str) -> str:
        return paths.relative(path, self._root)


def _likeness(copy: Copy, form: Form) -> int:
    """Count the lines that they share, which tells the variants of one page apart."""
    page, old = page_of(form), copy.marker.text if copy.marker else ""
    return len(set(old.splitlines()) & set(form.files[page].decode().splitlines())) if page else 0
