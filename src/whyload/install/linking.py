"""Store each skill once, and make its other folders symlinks where the targets follow them.

A folder that is real stays real, since a checkout without symlinks would lose the skill there.
"""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits.plan import Plan
from whyload.install.place import Place
from whyload.install.skill_folders import SkillFolders, State
from whyload.model import Kind
from whyload.packages.lock import Lock
from whyload.placement.choice import Placement, Placer
from whyload.placement.trial import Trial, stand_in
from whyload.runs.naming import SKILL_FILE
from whyload.spec.forms import Form, skill_folder
from whyload.tree import Link, Tree
from whyload.wording import plural, series

SHARED_ROOT = ".agents/skills"  # which most harnesses read, so the files are best kept there

Links = dict[str, str]  # each folder that is a link, and the one that has the files


class Linker:
    """`asked` is --links or --no-links. `adopted` has the folders that each adopted skill keeps."""

    def __init__(
        self,
        place: Place,
        old: Lock,
        adopted: Mapping[str, Sequence[str]],
        *,
        asked: bool | None,
        frozen: bool,
    ) -> None:
        self._disk, self._base, self._is_shared = place.disk, place.base, not place.personal
        self._checkout = SkillFolders(place, old, relinks=bool(asked), frozen=frozen)
        self._adopted, self._frozen = adopted, frozen
        self.is_off = old.no_links if asked is None else not asked
        self._tried: dict[object, dict[str, int]] = {}
        self.links: Links = {}
        self._reliant: dict[str, set[str]] = {}  # by target, the skills that only links bring
        self._copied: set[str] = set()

    @property
    def restores_links(self) -> bool:
        """Whether a link that this checkout has as a plain file is made again."""
        return bool(self.links) and not self._frozen

    def start_over(self) -> None:
        self.links, self._reliant, self._copied = {}, {}, set()

    def arranged(self, placer: Placer, placement: Placement) -> Placement:
        """Choose the links, and count how often each target then gets the skill."""
        skill = placement.primitive
        if skill.kind is not Kind.SKILL or not placement.forms:
            return placement
        if skill.name in self._adopted:
            placement = self._with_adopted_folders(placer, placement)
        folders = _by_folder(placement.forms)
        links = self._followed(placer, placement)
        if links:
            self.links |= links
            unlinked = self._copies(placer, placement, [f for f in folders if f not in links], {})
            for target, delivery in placement.deliveries.items():
                if delivery.copies and not unlinked[target]:
                    self._reliant.setdefault(target, set()).add(skill.name)
        elif skill.name not in self._adopted:
            return placement
        copies = self._copies(placer, placement, list(folders), links)
        counted = {
            target: replace(one, copies=copies[target] or one.copies)
            for target, one in placement.deliveries.items()
        }
        return replace(placement, deliveries=counted)

    def _with_adopted_folders(self, placer: Placer, placement: Placement) -> Placement:
        """Keep the folders that the skill has, and add only those that some target still needs."""
        skill, chosen = placement.primitive, _by_folder(placement.forms)
        plain = {
            name: skill_folder(paths.parent(name), skill) for name in self._adopted[skill.name]
        }
        folders = plain | chosen
        needy = [target for target, one in placement.deliveries.items() if one.copies]
        for name in chosen:
            usual = skill_folder(paths.parent(name), skill).paths
            if name not in plain and all(
                f.paths == usual for f in placement.forms if folder_of(f) == name
            ):
                rest = self._copies(placer, placement, [f for f in folders if f != name], {})
                if all(rest[target] for target in needy):
                    del folders[name]
        forms = [form for form in placement.forms if folder_of(form) in folders]
        return replace(placement, forms=(*forms, *(plain[f] for f in plain if f not in chosen)))

    def _possible(self, bare: Tree, folders: dict[str, Form], staying: set[str]) -> Links:
        """Link each folder that may be a link, and is not in `staying`, to the best real one."""
        if self.is_off or len(folders) < 2:
            return {}
        real = {name: self._landing(bare, name) for name in folders}
        now = {name: self._checkout.state_of(real[name], list(real.values())) for name in folders}
        linkable = {name for name in folders if self._checkout.may_link(real[name], now[name])}
        self._copied |= {
            paths.name(n) for n in folders.keys() - linkable if now[n] is State.LOST_LINK
        }
        linkable -= staying
        hidden = {
            name for name in folders if self._checkout.is_ignored(f"{real[name]}/{SKILL_FILE}")
        }

        def rank(name: str) -> tuple[bool, bool, bool, int, bool]:
            is_link = now[name] in (State.LINK, State.LOST_LINK)
            is_elsewhere = paths.parent(name) != SHARED_ROOT
            return (
                name in linkable,
                is_link,
                name in hidden,
                -len(folders[name].files),
                is_elsewhere,
            )

        def can_hold(home: str, name: str) -> bool:
            is_new = now[name] not in (State.LINK, State.LOST_LINK)
            # A committed link to an ignored folder would lead nowhere in a clone.
            dangles = is_new and home in hidden and not self._checkout.is_ignored(real[name])
            is_whole = _inside(name, folders).items() <= _inside(home, folders).items()
            return is_whole and not dangles and real[home] != real[name]

        homes, links = list[str](), Links()
        for name in sorted(folders, key=rank):
            home = next((one for one in homes if name in linkable and can_hold(one, name)), None)
            if home:
                links[name] = home
            elif now[name] is not State.USERS_LINK:
                homes.append(name)
        return links

    def _landing(self, bare: Tree, folder: str) -> str:
        return paths.relative(bare.landing_place(paths.join(self._base, folder)), self._base)

    def _followed(self, placer: Placer, placement: Placement) -> Links:
        """Return the possible links, less those by which a target would lose the skill."""
        folders, staying = _by_folder(placement.forms), set[str]()

        def reached(links: Links) -> set[str]:
            copies = self._copies(placer, placement, list(folders), links)
            return {target for target, count in copies.items() if count}

        wanted = {target for target, one in placement.deliveries.items() if one.copies}
        while links := self._possible(placer.workspace.tree, folders, staying):
            if reached(links) >= wanted or reached(links) >= reached({}):
                break
            failing = {name for name in links if not reached({name: links[name]}) >= reached({})}
            staying |= failing or set(links)
        return links

    def _copies(
        self, placer: Placer, placement: Placement, folders: list[str], links: Links
    ) -> dict[str, int]:
        """Trace how often each target gets a skill that has these folders."""
        roots = {paths.parent(f): links.get(f) and paths.parent(links[f]) for f in folders}
        skill = placement.primitive
        settings = [one for f in placement.forms if folder_of(f) in folders for one in f.settings]
        key = placer, skill.is_manual, *roots.items(), *((s.file, s.keys) for s in settings)
        if key not in self._tried:
            sample = stand_in(skill)
            forms = [
                Form(links={f"{root}/{sample.name}": f"{home}/{sample.name}"})
                if home
                else skill_folder(root, sample)
                for root, home in roots.items()
            ]
            trial = Trial(placer.workspace, placer.base, sample, 0, may_hide=True)
            written = trial.write([*forms, Form(settings=tuple(settings))])
            self._tried[key] = {h.id: trial.outcome(h, written).copies for h in placer.targets}
        return self._tried[key]

    @property
    def lacks_links(self) -> bool:
        """Whether links stay that this checkout has as plain files."""
        return self._frozen and any(map(self._checkout.is_link_as_file, self.links))

    def edits_cut_off(self, plan: Plan, edited: Sequence[str]) -> Iterator[str]:
        """Name each edit that an agent gets through a link which the plan replaces with a copy."""
        for path, before in plan.before.items():
            if isinstance(before, Link) and f"{path}/{SKILL_FILE}" in plan.after:
                home = paths.relative(self._disk.resolve(path) or path, self._base)
                link = paths.relative(path, self._base)
                for name in (name for name in edited if name.startswith(f"{home}/")):
                    yield f"{name} was edited by hand, and the copy at {link} would lack that"

    def notes(self, plan: Plan) -> Iterator[str]:
        no_links = "`whyload install --no-links` writes copies from now on"
        if self._copied:
            count = plural(len(self._copied), "linked skill")
            yield f"this checkout has no symlinks, so it gets a copy of {count}; {no_links}"
        if not (self._reliant and self._is_shared):
            return
        skills = set[str]().union(*self._reliant.values())
        loss = f"{series(sorted(skills), most=3)} cannot reach {series(self._reliant, most=9)}"
        new_links = (path for path, content in plan.after.items() if isinstance(content, Link))
        if self.lacks_links:
            yield f"this checkout has no symlinks, so {loss}; {no_links}"
        elif not all(map(self._checkout.is_ignored, new_links)):
            yield f"in a checkout without symlinks, as is usual on Windows, {loss}; {no_links}"


def folder_of(form: Form) -> str:
    """Return the folder of a skill's form, whose first file is its SKILL.md."""
    return paths.parent(next(iter(form.files), ""))


def _by_folder(forms: Sequence[Form]) -> dict[str, Form]:
    """Index the forms by folder. Of two with one folder, the one with more files wins."""
    return {folder_of(form): form for form in sorted(forms, key=lambda form: len(form.files))}


def _inside(folder: str, folders: Mapping[str, Form]) -> dict[str, bytes]:
    return {name.removeprefix(folder): data for name, data in folders[folder].files.items()}
