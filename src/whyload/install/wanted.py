"""Everything that an install wants in the project, gathered from the forms of its primitives."""

from collections.abc import Mapping, Sequence

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal
from whyload.install.linking import Linker, folder_of
from whyload.install.selection import Chosen
from whyload.install.steering import Steering
from whyload.model import TEXT_KINDS
from whyload.packages.lock import Spot, hash_of_value
from whyload.placement.choice import Placement, Placer
from whyload.spec.forms import Form, Setting
from whyload.spec.harness import Harness
from whyload.tree import Link, Tree


class Wanted:
    """Names are from `base`, with linked folders followed, so each file has one."""

    def __init__(self, tree: Tree, base: str, linker: Linker | None = None) -> None:
        self._tree, self._base = tree, base
        self._links: Mapping[str, str] = linker.links if linker else {}
        self.restores_links = bool(linker and linker.restores_links)
        self.files: dict[str, tuple[str, bytes | Link]] = {}  # owner and content
        self.blocks: dict[Spot, list[str]] = {}
        self.settings: dict[object, tuple[str, Setting]] = {}

    def add_all(self, chosen: Sequence[Chosen], placements: Sequence[Placement]) -> None:
        # Scoped text goes last in a block, or what follows it would seem to share its scope.
        pairs = sorted(
            zip(chosen, placements, strict=True), key=lambda p: bool(p[1].primitive.globs)
        )
        for one, placement in pairs:
            self._add(one, placement)

    def _add(self, chosen: Chosen, placement: Placement) -> None:
        for name, data in chosen.shipped.support.items() if placement.forms else ():
            self._add_file(chosen.owner, name, data)
        for form in placement.forms:
            for name, content in self._files_of(form).items():
                self._add_file(chosen.owner, name, content)
            for block in form.blocks:
                spot = Spot(file=self._real(block.file), keys=(block.key,) if block.key else ())
                self.blocks.setdefault(spot, []).append(block.text)
            for setting in form.settings:
                key = setting.file, setting.keys, setting.is_item and hash_of_value(setting.value)
                self.settings.setdefault(key, (chosen.owner, setting))

    def _files_of(self, form: Form) -> Mapping[str, bytes | Link]:
        if (folder := folder_of(form)) not in self._links:
            return form.files
        link, home = self._landing(folder), self._landing(self._links[folder])
        return {folder: Link(paths.relative(home, paths.parent(link)))}

    def _landing(self, name: str) -> str:
        return self._tree.landing_place(paths.join(self._base, name))

    def _add_file(self, owner: str, written: str, data: bytes | Link) -> None:
        name = paths.relative(self._landing(written), self._base)
        first, content = self.files.setdefault(name, (owner, data))
        if content != data:
            hint = "rename or exclude one with an [[override]] in whyload.toml"
            raise Refusal(f"{first} and {owner} both want to write {name}", hint)

    def _real(self, name: str) -> str:
        path = paths.join(self._base, name)
        return paths.relative(self._tree.resolve(path) or path, self._base)


def lay_out(
    bare: Workspace,
    chosen: Sequence[Chosen],
    targets: Sequence[Harness],
    personal: bool,
    steering: Steering,
    linker: Linker,
) -> list[Placement]:
    """`bare` is the project without the last install, so that the layout does not depend on it."""
    bystanders = [] if personal else bare.in_use(nested=False)
    texts = (one.shipped.primitive for one in chosen)
    bulk = sum(len(p.standing_text.encode()) + 1 for p in texts if p.kind in TEXT_KINDS)
    keeping = [bare.harness(name) for name in steering.losers]
    layouts: dict[tuple[str, ...] | None, Placer] = {}
    placements = []
    linker.start_over()
    for one in chosen:
        if one.targets not in layouts:
            served = [
                target for target in targets if one.targets is None or target.id in one.targets
            ]
            layouts[one.targets] = Placer(
                bare,
                served,
                [*targets, *bystanders],
                personal=personal,
                keeping=keeping,
                bias=steering.bias,
            )
        primitive = one.shipped.primitive
        is_text = primitive.kind in TEXT_KINDS
        placer = layouts[one.targets]
        placements.append(linker.arranged(placer, placer.place(primitive, bulk if is_text else 0)))
    return placements
