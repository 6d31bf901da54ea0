"""Turn the entries of skills-lock.json into dependencies in apm.yml."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.errors import WhyloadError
from whyload.install import hidden_unicode, manifest_edit
from whyload.install.adopting.copies import Copies
from whyload.install.browsing import Browser
from whyload.packages import skills_lock
from whyload.packages.contents import Contents
from whyload.packages.manifest import Entry
from whyload.packages.offer import Offer, Skill
from whyload.packages.package import Dependency
from whyload.packages.pages import portable_name
from whyload.packages.skills_lock import Listed
from whyload.wording import series


class Declared(Struct, frozen=True):
    listed: Listed
    owner: str
    upstream: dict[str, bytes]  # the skill's files in its source


class Declarer:
    """An entry that cannot become a dependency gets a reason, and does not stop the others."""

    def __init__(self, browser: Browser, plan: Plan, allowed: Collection[str]) -> None:
        self._browser, self._plan, self._allowed = browser, plan, allowed
        self._place, self._project = browser.place, browser.record.project
        self._theirs = {one.source.id: one for one in self._project.dependencies}
        self._added: dict[str, Entry] = {}
        self.declared: list[Declared] = []
        self.refused: dict[str, list[str]] = {}  # each reason, with its skills
        self.may_pass_later = False

    def declare(self, entries: Sequence[Listed]) -> None:
        self._prefetch(entries)
        for listed in entries:
            try:
                self._declare(listed)
            except WhyloadError as error:
                reason = "; ".join(filter(None, [str(error), error.hint]))
                self.refused.setdefault(reason, []).append(listed.name)
                self.may_pass_later |= listed.is_fetchable
        for entry in self._added.values():
            manifest_edit.put(self._place, self._plan, entry)

    def reasons(self) -> list[str]:
        return [f"{series(names, most=12)}: {why}" for why, names in self.refused.items()]

    def _prefetch(self, entries: Sequence[Listed]) -> None:
        for listed in entries:
            with suppress(WhyloadError):
                self._browser.trust(entry := self._dependency(listed).entry)
                self._browser.prefetch([entry])

    def _dependency(self, listed: Listed) -> Dependency:
        """Return apm.yml's dependency on the same repository, or else the listed one."""
        dependency = self._project.dependency(entry := listed.entry())
        if (short := (entry.git or "").removeprefix("github.com/")) != (entry.git or ""):
            shorter = self._project.dependency(replace(entry, git=short))
            dependency = shorter if shorter.source == dependency.source else dependency
        return self._theirs.get(dependency.source.id, dependency)

    def _declare(self, listed: Listed) -> None:
        dependency = self._dependency(listed)
        offer = self._browser.offer(dependency.entry)
        skill = _found(listed, offer)
        if self._place.disk.is_folder(paths.join(self._place.folder, f".apm/skills/{skill.name}")):
            raise WhyloadError("you have a skill of that name in .apm/", "delete one of the two")
        copies, base = Copies(self._place, listed.folder_name), self._place.base
        if not dependency.source.url and paths.relative(skill.folder, base) in (".", *copies.real):
            raise WhyloadError("its source is the project or the copy itself")
        if skill.name != listed.folder_name and copies.folders:
            raise WhyloadError(f"its folder would have to be renamed to {skill.name}")
        entry = self._entry_for(skill, dependency, offer)
        self._check(skill.name, entry)
        owner = self._browser.id_of(entry)
        earlier = self._added.get(owner, entry).skills or ()
        names = tuple(dict.fromkeys([*earlier, *(entry.skills or ())]))
        self._added[owner] = replace(entry, skills=names or None)
        upstream = skills_lock.files_in(offer.package.tree, skill.folder)
        self.declared.append(Declared(listed, owner, upstream))

    def _entry_for(self, skill: Skill, dependency: Dependency, offer: Offer) -> Entry:
        """Ask for the skill by name, or by its folder if the repository would bring more."""
        entry, name, package = dependency.entry, dependency.source.id, offer.package
        folder = paths.relative(skill.folder, package.folder)
        by_name = replace(entry, skills=(offer.spelling_of(skill),))
        if name in self._theirs:
            if entry.skills is not None:
                return by_name
            if skill in offer.usual_skills:
                return entry
        else:
            has_more = not offer.has_only_skills
            has_more |= package.folder == self._place.folder  # which would depend on itself
            is_other_version = self._added.get(name, entry).ref != entry.ref
            if not (has_more or is_other_version) or skill.folder == package.folder:
                return by_name
        inner = f"{entry.path.rstrip('/')}/{folder}" if entry.path else folder
        if entry.git and ":" not in entry.git:
            return Entry(git=f"{entry.git}/{inner}", ref=entry.ref)
        return Entry(git=entry.git, path=inner, ref=entry.ref)

    def _check(self, name: str, entry: Entry) -> None:
        """Raise now what would otherwise stop the whole install."""
        package = self._browser.open(entry)
        contents = Contents(package, [entry])
        for primitive, error in contents.broken.values():
            if primitive.name == name:
                raise error
        shipped = [one for one in contents.shipped if one.primitive.name == name]
        affected = hidden_unicode.affected_files(contents, shipped)
        if affected and package.id not in self._allowed:
            raise WhyloadError(
                f"it has hidden Unicode ({next(iter(affected[0].places()))})",
                f"if that is harmless, run `whyload install --allow {package.id}`",
            )


def _found(listed: Listed, offer: Offer) -> Skill:
    """Look where the skill was, and then by its name, since authors move their folders."""
    name, folder = portable_name(listed.name), listed.text("skillPath").rpartition("/")[0]
    there = offer.find(f"{folder}/") if folder else None
    skill = there if there and there.name == name else offer.find(name) or there
    if skill is None:
        (skill,) = offer.chosen([name])
    if skill.name != name:
        hint = f"install it under that name, and take the old one out of {skills_lock.FILE_NAME}"
        raise WhyloadError(f"{offer.package.id} now calls it {skill.name}", hint)
    return skill
