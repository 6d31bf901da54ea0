"""Make the skills of skills-lock.json dependencies, own their copies, and keep that file current.

A listed skill is pending until the lock has it from the same source, and adopted from then on.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.edits.plan import BACKUP_FOLDER
from whyload.errors import WhyloadError
from whyload.formats import json_edit
from whyload.install.adopting.copies import Copies, is_part_of
from whyload.install.adopting.declaring import Declared, Declarer
from whyload.install.browsing import Browser
from whyload.install.place import Place
from whyload.install.selection import Selection
from whyload.model import Kind
from whyload.packages import skills_lock
from whyload.packages.contents import Contents
from whyload.packages.lock import EMPTY, Lock, hash_of
from whyload.packages.pages import portable_name
from whyload.packages.remote import Progress, no_progress
from whyload.packages.skills_lock import FILE_NAME, Listed
from whyload.packages.store import Store
from whyload.placement.placing import editing
from whyload.runs.naming import SKILL_FILE, is_skill_file, name_in
from whyload.spec.forms import Primitive, skill_folder
from whyload.wording import plural, series

_MOVED_ON = (
    f"the hash in {FILE_NAME} differs from the source of {{}}; the present version is pinned"
)
_REPLACED = f"{BACKUP_FOLDER}/ keeps the version of {{}} that was here"
_AHEAD = "`npx skills` has changed {} since it was pinned; `whyload update` pins the new version"
_EDITED = "the copy of {} matches neither its hash nor its source, so it counts as edited by you"


class Adoption:
    def __init__(self, place: Place, plan: Plan) -> None:
        self._place, self._record = place, place.record(plan.overlay())
        self._old = self._record.lock or EMPTY
        self.path = paths.child(place.folder, FILE_NAME)
        self.problems: list[str] = []  # a line for each entry that stays out, or for the file
        self.listed = self._read(plan)
        self.may_pass_later = False
        owned = self._old.owned_files() if self.listed else ()
        self._owners = {name_in(name): owner for owner, name, _ in owned if is_skill_file(name)}
        self.pending = [one for one in self.listed if portable_name(one.name) not in self._owners]
        self._adopted = self._owned_by_their_sources(self._owners)
        self.declared: list[Declared] = []
        self.folders = {
            name: self._locked_folders(name) for name in map(portable_name, self._adopted)
        }
        self._news: dict[str, list[str]] = {}  # each warning, with the skills that it is about

    def _read(self, plan: Plan) -> list[Listed]:
        try:
            text = None if self._place.personal else self._record.text(self.path)
            if text is None:
                return []
            if (merged := skills_lock.without_conflicts(text)) != text:
                plan.set(self.path, merged.encode())
            return skills_lock.parse(merged)
        except WhyloadError as error:
            self.problems.append(str(error))
            return []

    def _owned_by_their_sources(self, owners: Mapping[str, str]) -> dict[str, str]:
        """Map each listed skill to its package in `owners`, if that is in the listed source."""
        found = {}
        for listed in self.listed:
            with suppress(WhyloadError):
                source = self._record.project.dependency(listed.entry()).source
                if paths.is_within(owner := owners.get(portable_name(listed.name), ""), source.id):
                    found[listed.name] = owner
        return found

    def _locked_folders(self, skill: str) -> list[str]:
        names = (
            name.removesuffix(f"/{SKILL_FILE}") for name in self._old.files[self._owners[skill]]
        )
        return [name for name in names if name.endswith(f"/{skill}") and name.count("/") <= 2]

    def declare(
        self,
        plan: Plan,
        store: Store,
        progress: Progress = no_progress,
        allowed: Collection[str] = (),
    ) -> None:
        """Add the pending skills to apm.yml."""
        if self.pending:
            record = self._place.record(plan.overlay())
            with Browser(self._place, record, store, progress) as browser:
                declarer = Declarer(browser, plan, allowed)
                declarer.declare(self.pending)
            self.declared, self.may_pass_later = declarer.declared, declarer.may_pass_later
            self.problems += declarer.reasons()

    def raise_on_problems(self) -> None:
        if self.problems:
            hint = "mend that, or name a package, as in `whyload install owner/repo`"
            raise WhyloadError(f"no skill of {FILE_NAME} can be installed", hint, self.problems)

    def already_here(self) -> dict[tuple[str, str], list[str]]:
        """Map each package and skill to the SKILL.md of every copy that equals its source."""
        found = {}
        for one in self.declared:
            copies = Copies(self._place, one.listed.folder_name)
            if copies.equal(one.upstream):
                key = one.owner, portable_name(one.listed.name)
                found[key] = [f"{folder}/{SKILL_FILE}" for folder in copies.folders]
        return found

    def files_here(self) -> dict[str, set[str]]:
        """List by package, as SKILL/NAME, the files in the copies that are being taken over."""
        found: dict[str, set[str]] = {}
        for one in self.declared:
            copies = Copies(self._place, skill := one.listed.folder_name)
            names = (name for folder in copies.real for name in copies.files(folder))
            found.setdefault(one.owner, set()).update(f"{skill}/{name}" for name in names)
        return found

    def take_over(self, plan: Plan, old: Lock, selection: Selection) -> Lock:
        """Return `old` with the copies among its files, and plan the changes to the list."""
        taken = {
            (one.owner, one.shipped.primitive.name): one.shipped.primitive
            for one in selection.chosen
            if one.shipped.primitive.kind is Kind.SKILL
        }
        files = {owner: dict(rows) for owner, rows in old.files.items()}
        for one in self.declared:
            skill = taken.get((one.owner, portable_name(one.listed.name)))
            files.setdefault(one.owner, {}).update(self._claims(plan, one, skill))
            if skill and not one.listed.matches(one.upstream):
                self._note(_MOVED_ON, one.listed)
        self._update_list(plan, selection, {name: owner for owner, name in taken}, files)
        return replace(old, files={owner: rows for owner, rows in files.items() if rows})

    def _update_list(
        self,
        plan: Plan,
        selection: Selection,
        installed: Mapping[str, str],
        files: dict[str, dict[str, str]],
    ) -> None:
        """Renew the entries of updated skills, and drop those of removed ones.

        `installed` has each skill's package after this run, and `files` each package's hashes.
        """
        # A skill may have passed to another package of its repository, such as its new folder.
        present = self._owned_by_their_sources(installed)
        owners = self._adopted | {one.listed.name: one.owner for one in self.declared}
        for listed in (one for one in self.listed if one.name in owners):
            name, has_changed = listed.name, False
            if name not in present and owners[name] not in selection.withheld:
                with editing(plan, FILE_NAME) as file:
                    file.text = json_edit.remove(file.text, ("skills", name))
                has_changed = True
            elif name in present and name in self._adopted:
                has_changed = self._renew(plan, listed, selection.contents[present[name]])
            if name in self._adopted:
                owned = files[owners[name]]
                self._follow_outside_update(plan, listed, owned, may_replace=has_changed)

    def _follow_outside_update(
        self, plan: Plan, listed: Listed, owned: dict[str, str], *, may_replace: bool
    ) -> None:
        """Handle a copy that `npx skills` has updated: it has the listed hash, so it is no edit."""
        copies, owner = Copies(self._place, listed.folder_name), self._adopted[listed.name]
        if may_replace:
            owned.update(self._claims(plan, Declared(listed, owner, {}), None))
            return
        for folder in copies.real:
            files = copies.unedited(folder, listed, {})
            hashes = {f"{folder}/{name}": hash_of(data) for name, data in files.items()}
            if any(owned.get(name, digest) != digest for name, digest in hashes.items()):
                self._note(_AHEAD, listed)

    def _claims(self, plan: Plan, one: Declared, skill: Primitive | None) -> dict[str, str]:
        """Return the hashes under which the lock owns a skill's copies and links.

        An edited copy gets the hashes of its source, so that the install sees it as edited.
        """
        listed = one.listed
        copies, is_new = Copies(self._place, listed.folder_name), listed.name not in self._adopted
        claims = dict(copies.links)
        for folder in copies.real:
            files = copies.unedited(folder, listed, one.upstream)
            claims |= {f"{folder}/{name}": hash_of(data) for name, data in files.items()}
            if is_new:
                self._keep_copies(plan, folder, files, one)
            if skill and not files:
                wanted = skill_folder(paths.parent(folder), skill).files
                claims |= {name: hash_of(data) for name, data in wanted.items()}
                self._note(_EDITED, listed)
        if folders := [*self.folders.get(portable_name(listed.name), ()), *copies.folders]:
            self.folders[portable_name(listed.name)] = list(dict.fromkeys(folders))
        return claims

    def _keep_copies(
        self, plan: Plan, folder: str, files: Mapping[str, bytes], one: Declared
    ) -> None:
        for name, data in files.items():
            if not is_part_of({name: data}, one.upstream):
                plan.keep_copy(paths.join(plan.root, f"{folder}/{name}"), data)
                self._note(_REPLACED, one.listed)

    def _renew(self, plan: Plan, listed: Listed, contents: Contents) -> bool:
        """Record the new version of a skill whose package has moved, and say whether it has."""
        package, skill = contents.package, contents.offer.find(listed.name)
        locked = self._old.packages.get(self._adopted[listed.name])
        if not (skill and locked) or locked.content == contents.digest():
            return False
        values = {
            "computedHash": listed.hash_of(skills_lock.files_in(package.tree, skill.folder)),
            "skillPath": package.pin.commit and paths.relative(skill.path, package.bound),
            "ref": package.pin.tag,
        }
        with editing(plan, FILE_NAME) as file:
            for key, value in values.items():
                if value and listed.text(key) not in ("", value):
                    file.text = json_edit.put(file.text, ("skills", listed.name, key), value)
        return True

    def _note(self, warning: str, listed: Listed) -> None:
        self._news.setdefault(warning, []).append(listed.name)

    def notes(self) -> Iterator[str]:
        if self.declared:
            count = plural(len(self.declared), "skill")
            yield f"took over {count} from {FILE_NAME}, which stays for `npx skills`"
        for warning, names in self._news.items():
            yield warning.format(series(dict.fromkeys(names), most=12))
        yield from (f"not taken over from {FILE_NAME}: {line}" for line in self.problems)
