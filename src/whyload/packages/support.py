"""A primitive with the package's files that it runs or links to."""

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.packages import code, leaks, plugin_root
from whyload.packages.shipping import SUPPORT_FOLDER, Gate
from whyload.spec.forms import Primitive
from whyload.wording import series


class Shipped(Struct, frozen=True):
    primitive: Primitive
    origin: str  # its file, from the package's folder
    support: dict[str, bytes] = {}  # files that it leans on, by their path in the project
    missing: tuple[str, ...] = ()  # scripts that it runs, and the package does not ship

    @property
    def bundled(self) -> dict[str, bytes]:
        """The files in a skill's folder beside its SKILL.md."""
        return dict(self.primitive.rewritten().files)

    @property
    def carried(self) -> list[tuple[str, bytes]]:
        """Its bundled and support files, by their paths in the package."""
        folder = self.origin.removesuffix(paths.name(f"/{self.origin}"))
        depth = SUPPORT_FOLDER.count("/") + 2  # the package has a folder of its own there
        return [
            *((folder + name, data) for name, data in self.bundled.items()),
            *((path.split("/", depth)[-1], data) for path, data in self.support.items()),
        ]


class Needs:
    """What one definition leans on, gathered while it is read."""

    def __init__(self, gate: Gate, path: str, plugin_folder: str | None = None) -> None:
        self._gate, self._package, self._path = gate, gate.package, path
        self._root = plugin_folder or gate.package.folder
        is_top = self._root == gate.package.folder
        self.installed_root = gate.root if is_top else gate.destination(self._root)
        self.support: dict[str, bytes] = {}
        self._missing: list[str] = []

    def shipped(self, primitive: Primitive) -> Shipped:
        text = f"{dict(primitive.fields)} {primitive.body}"  # one file may define several
        missing = tuple(name for name in self._missing if name in text)
        if variables := plugin_root.unfilled(text):
            loss = f"nothing fills in {series(variables)}, as a plugin's loader would"
            primitive = replace(primitive, losses=(*primitive.losses, loss))
        return Shipped(primitive, self._gate.inner(self._path), self.support, missing)

    def names_real_files(self, texts: object) -> bool:
        """Text that names nothing real below the plugin's root only talks about plugins."""
        named = (paths.join(self._root, name) for name in plugin_root.named_paths(texts))
        return any(map(self._package.tree.exists, named))

    def take_plugin_files(self, table: object) -> None:
        """What names the package's root may reach any file below it."""
        if not plugin_root.is_used(table):
            return
        self._gate.lean_on_folder(self._root, self.support)
        for name in plugin_root.named_paths(table):  # even those in a dot folder
            path = paths.join(self._root, name)
            self._take_examples(path)
            if not self._take_script(path) and code.is_script(f"./{name}"):
                self._missing.append(name)

    def script(self, word: str) -> str | None:
        """Return its path in the project, if the package has it."""
        for base in (paths.parent(self._path), self._package.folder):
            if installed := self._take_script(paths.join(base, word)):
                return installed
        if code.is_script(word):
            self._missing.append(word.removeprefix("./"))
        return None

    def _take_examples(self, folder: str) -> None:
        """In a folder that is asked for by name, x.local.md is no scratch note."""
        for name in sorted(self._package.tree.listing(folder)):
            if leaks.why_left_out(name) == leaks.SCRATCH:
                self._gate.lean_on(paths.child(folder, name), self.support)

    def _take_script(self, path: str) -> str | None:
        if installed := self._gate.lean_on(path, self.support):
            self._gate.lean_on_folder(paths.parent(path), self.support)  # it may call neighbours
        return installed
