"""List the forms that bring a file without copying it: a setting, an import or a symlink.

They follow from a harness's declaration. A trace then shows whether one works in the project.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.formats.settings import dig, parse_or_empty
from whyload.mechanisms.chain import Choice
from whyload.mechanisms.locations import LAUNCH_FOLDER
from whyload.model import Kind
from whyload.runs.naming import is_skill_file
from whyload.spec.forms import Block, Form, Setting
from whyload.spec.harness import Harness, is_private_name

# On the scale of a form's `intrusion`. A copy costs this much more than it would in an install.
SETTING, IMPORT, LINK, COPY = 2, 8, 12, 40
_IMPORTING_RULE = "shared-instructions.md"


class References:
    """Offers the ways to `path` for one harness. The file belongs to the folder `owner`."""

    def __init__(self, workspace: Workspace, harness: Harness, path: str, owner: str) -> None:
        self._tree, self._root, self._harness = workspace.tree, workspace.env.root, harness
        self._path, self._owner = path, owner

    def as_another_name(self) -> Iterator[Form]:
        """Have the harness look for a file of this name in every folder."""
        chain = self._harness.instructions
        name = paths.relative(self._path, self._owner)
        if chain.names_key and not name.startswith("../"):
            # In some versions the setting takes the place of the usual names.
            usual = chain.names if chain.choice is Choice.ALL else ()
            yield from self._listing(chain.names_key, name, usual)

    def with_room(self, forms: Sequence[Form]) -> Iterator[Form]:
        """Raise a cap that the file passes, alone and along with each of `forms`."""
        key, usual = self._harness.instructions.cap_setting or ("", 0)
        if key and (size := self._tree.size(self._path)) > usual and self.settings_files():
            # The files of nested folders share the cap, and this one will grow.
            room = Setting(self.settings_files()[0], (key,), (size // usual + 2) * usual)
            for form in (Form(), *forms):
                settings, intrusion = (*form.settings, room), form.intrusion + SETTING
                yield replace(form, settings=settings, intrusion=intrusion)

    def is_outgrown(self, room: Setting, present: object) -> bool:
        """Say whether `present` is a lower cap that `with_room` wrote. Any other is the user's."""
        key, usual = self._harness.instructions.cap_setting or ("", 0)
        is_cap = room.keys == (key,) and isinstance(room.value, int)
        return is_cap and present in range(3 * usual, room.value, usual)

    def as_listed_file(self) -> Iterator[Form]:
        if key := self._harness.instructions.files_key:
            yield from self._listing(key, self._name(self._path), ())

    def _listing(self, key: str, entry: str, defaults: tuple[str, ...]) -> Iterator[Form]:
        if not (layers := self._harness.settings) or not self.settings_files():
            return
        keys = tuple(key.split("."))
        file = self.settings_files()[0]
        table = parse_or_empty(self._tree.text(paths.join(self._root, file)), layers.parse)
        entries = [entry, *(defaults if dig(table, *keys) is None else ())]
        is_local = any(one.path == file and one.anchor is LAUNCH_FOLDER for one in layers.files)
        caveat = f"it needs {file}, which counts only for a launch at the project root"
        yield Form(
            settings=tuple(Setting(file, keys, one, is_item=True) for one in entries),
            intrusion=SETTING,
            losses=(caveat,) if is_local else (),
        )

    def settings_files(self) -> list[str]:
        """List the shared settings files: those that exist, the strongest first, then the rest."""
        names = (p.pattern for p in self._harness.places if p.kind is Kind.SETTINGS)
        shared = [name for name in names if not is_private_name(name)]
        present = (name for name in shared[::-1] if self._tree.is_file(f"{self._root}/{name}"))
        return list(dict.fromkeys([*present, *shared]))

    def imports(self, folder: str) -> Iterator[Form]:
        """Add an import line to one of the harness's instruction files in `folder`.

        A file that exists comes first, since a new one may take its place.
        """
        hosts = sorted(self.instruction_files(folder), key=lambda host: not self._tree.entry(host))
        for host, price in (
            *product(hosts, [IMPORT]),
            *product(self.rule_files(folder), [LINK + 1]),
        ):
            if line := self.import_line(host):
                yield Form(blocks=(Block(self._name(host), line),), intrusion=price)

    def import_line(self, host: str) -> str | None:
        """Return the line that brings the file into `host`, if the harness would follow it."""
        is_itself = self._tree.resolve(host) == self._tree.resolve(self._path)
        if is_itself or not self._harness.can_import(host, self._path):
            return None
        return f"@{paths.relative(self._path, paths.parent(host))}"

    def rule_files(self, folder: str) -> list[str]:
        """Name a rule file to hold imports. Other harnesses that read rules do not follow them."""
        rules = self._harness.folders_for(Kind.RULE, personal=False)[:1]
        return [paths.join(folder, f"{one}/{_IMPORTING_RULE}") for one in rules]

    def instruction_files(self, folder: str) -> list[str]:
        """List the shared instruction files that the harness looks for, the usual one first."""
        names = (p.pattern for p in self._harness.places if p.kind is Kind.INSTRUCTION)
        return [paths.join(folder, name) for name in names if not is_private_name(name)]

    def link_at(self, link: str) -> Iterator[Form]:
        """Link the file, or the whole folder of a skill."""
        target = self._path
        if is_skill_file(target):
            link, target = paths.parent(link), paths.parent(target)
        return self._link(link, target)

    def folder_links(self, kind: Kind, folder: str) -> Iterator[Form]:
        """Link the whole `folder` in which the file lies, so that its future files arrive too."""
        for root in self._harness.folders_for(kind, personal=False):
            yield from self._link(paths.join(self._owner, root), folder)

    def _link(self, link: str, target: str) -> Iterator[Form]:
        if self.can_link(link):
            yield Form(links={self._name(link): self._name(target)}, intrusion=LINK)

    def can_link(self, link: str) -> bool:
        """Say whether the path is free or holds a dangling link, with no file in its way."""
        tree = self._tree
        above = (tree.entry(f) and not tree.is_folder(f) for f in paths.upward(paths.parent(link)))
        return not tree.exists(link) and not any(above)

    def _name(self, path: str) -> str:
        return paths.relative(path, self._root)
