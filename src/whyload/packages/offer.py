"""Find what a package offers: its layout's primitives, and every skill at any depth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import dig
from whyload.model import Kind
from whyload.packages import leaks
from whyload.packages.catalog import Catalog
from whyload.packages.layouts import Definition, Finder
from whyload.packages.manifest import Entry
from whyload.packages.package import PROJECT, Package
from whyload.packages.pages import parted, portable_name
from whyload.packages.past import NO_PAST, Past
from whyload.packages.shipping import Gate
from whyload.runs.naming import is_skill_file, name_in
from whyload.tree import READ_LIMIT
from whyload.wording import nearest, series

_KIND_FOLDERS = ("instructions", "skills", "prompts", "commands", "agents", "chatmodes", "hooks")


class Skill(Struct, frozen=True):
    name: str  # under which it is installed
    path: str  # of its SKILL.md
    other_names: tuple[str, ...]  # that also select it: its folder's, and the one it declares
    is_internal: bool = False  # its authors hide it from lists

    @property
    def folder(self) -> str:
        return paths.parent(self.path)


class Offer:
    def __init__(self, package: Package, entries: Sequence[Entry] = (), past: Past = NO_PAST):
        self.package, self._past, self._gate = package, past, Gate(package)
        self._alias = next((one.alias for one in entries if one.alias and not one.plugin), None)
        # Several plugins of a marketplace may share one folder.
        plugins = dict.fromkeys(entry.plugin for entry in entries) or {None: None}
        finders = {one: Finder(package, one, newer=past.takes_newer_layout) for one in plugins}
        self._by_plugin = {
            plugin: [found for found in finder.definitions() if self._admits(found)]
            for plugin, finder in finders.items()
        }
        every = (found for definitions in self._by_plugin.values() for found in definitions)
        self._in_layout = list({(found.kind, found.path): found for found in every}.values())
        self.has_layout = bool(
            self._in_layout or package.manifest.entries or package.manifest.servers
        )
        self.plugin_name = next(filter(None, (f.plugin_name for f in finders.values())), None)
        self.newer_layout = next(filter(None, (f.newer_layout for f in finders.values())), None)
        self.unread = {path: why for f in finders.values() for path, why in f.left_out.items()}
        self._counts = Counter((found.kind, name_in(found.path)) for found in self._in_layout)
        self.left_out = dict(self._gate.left_out)

    @cached_property
    def definitions(self) -> list[Definition]:
        """List what is installed when nothing is chosen: every skill, if the layout is unknown."""
        if self.has_layout or self.package.id == PROJECT:
            return self._in_layout
        listed = [skill for skill in self.skills if not skill.is_internal]
        shown = [skill for skill in listed if not self._is_hidden(skill.path)]
        return [Definition(Kind.SKILL, skill.path) for skill in shown or listed]

    @cached_property
    def skills(self) -> list[Skill]:
        """Keep one skill of each name: the layout's, or else the nearest to the top."""
        first: dict[str, Skill] = {}
        for skill in self.every_skill:
            first.setdefault(skill.name, skill)
        return list(first.values())

    @property
    def every_skill(self) -> list[Skill]:
        return [*self._of_layout.values(), *self._elsewhere.values()]

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.package)

    @property
    def has_only_skills(self) -> bool:
        """Whether the package brings no other primitive, no server and no dependency."""
        has_others = any(found.kind is not Kind.SKILL for found in self.definitions)
        return not (has_others or self.package.manifest.servers or self.package.manifest.entries)

    @cached_property
    def usual_skills(self) -> list[Skill]:
        return [self.skill_at(found.path) for found in self.definitions if found.kind is Kind.SKILL]

    def skills_for(self, entry: Entry) -> list[Skill]:
        if entry.skills is not None:
            return self.chosen(entry.skills)
        if not self.has_layout:
            return self.usual_skills
        usual = self._by_plugin[entry.plugin]
        return [self.skill_at(found.path) for found in usual if found.kind is Kind.SKILL]

    def is_in_layout(self, skill_file: str) -> bool:
        return skill_file in self._of_layout

    def skill_at(self, path: str) -> Skill:
        return self._of_layout.get(path) or self._elsewhere[path]

    def name_of(self, definition: Definition) -> str:
        if definition.kind is Kind.SKILL:
            return self.skill_at(definition.path).name
        return portable_name(definition.name) if definition.name else self._name_by_path(definition)

    def find(self, written: str) -> Skill | None:
        """Find a skill by its name, its folder's name or its folder's path."""
        folder = paths.join(self.package.folder, written.strip("/"))
        word = portable_name(written.strip("/").rpartition("/")[2])
        if "/" in written and (at := [one for one in self.every_skill if one.folder == folder]):
            return at[0]
        return _called(word, list(self._of_layout.values())) or _called(word, self.skills)

    def spelling_of(self, skill: Skill) -> str:
        """Return the skill's name, or its folder's path if that name finds another skill."""
        found = self.find(skill.name)
        is_first = found and found.path == skill.path
        return skill.name if is_first else paths.relative(skill.folder, self.package.folder)

    def chosen(self, names: Sequence[str]) -> list[Skill]:
        found = {name: self.find(name) for name in names}
        if missing := [name for name, skill in found.items() if not skill]:
            raise self.lacking(missing)
        return list(dict.fromkeys(filter(None, found.values())))

    def lacking(self, names: Sequence[str]) -> WhyloadError:
        """Make the error for skills that the package lacks, with the nearest names as its hint."""
        owner = self.package.id
        known = sorted(one.name for one in self.skills if not one.is_internal)
        guesses = [near for name in names for near in nearest(name, known, most=3)]
        hint = f"it has {series(dict.fromkeys(guesses or known), most=12) or 'none'}"
        if plugins := [near for name in names for near in nearest(name, self.catalog.plugins)]:
            hint += f"; for the plugin, run `whyload install {plugins[0]}@{owner}`"
        elif not guesses and len(known) > 12:
            hint += "; --list shows them all"
        return WhyloadError(f"{owner} has no skill {series(names, 'or')}", hint)

    @cached_property
    def _of_layout(self) -> dict[str, Skill]:
        files = [found.path for found in self._in_layout if found.kind is Kind.SKILL]
        skills = {path: self._skill(path) for path in files}
        counts = Counter(skill.name for skill in skills.values())
        # Skills made from one template may all declare its name, so those go by their folders.
        return {
            path: skill if counts[skill.name] == 1 else self._skill(path, by_folder=True)
            for path, skill in skills.items()
        }

    @cached_property
    def _elsewhere(self) -> dict[str, Skill]:
        package = self.package
        if package.id == PROJECT or package.file:
            return {}
        files = [path for path in self._skill_files(package.folder) if path not in self._of_layout]
        files.sort(key=lambda path: (self._is_hidden(path), path.count("/"), path))
        return {p: self._skill(p) for p in files if self._admits(Definition(Kind.SKILL, p))}

    def _skill_files(self, top: str) -> Iterator[str]:
        tree, folders = self.package.tree, [top]
        for folder in folders:
            for name in tree.listing(folder):
                path = paths.child(folder, name)
                if is_skill_file(name):
                    yield path
                elif tree.is_folder(path) and not (tree.is_link(path) or leaks.is_clutter(name)):
                    folders.append(path)

    def _skill(self, path: str, *, by_folder: bool = False) -> Skill:
        fields = {} if self.package.id == PROJECT else self._header(path)
        written = str(fields.get("name") or "")
        declared = portable_name(written) if any(map(str.isalnum, written)) else None
        if paths.parent(path) == self.package.folder:
            source = portable_name(self.package.pin.source.name)
            name = portable_name(self._alias or declared or source)
            return Skill(name, path, (declared or name, source))
        folder = self._name_by_path(Definition(Kind.SKILL, path))
        is_settled = folder in self._past.skills and declared not in self._past.skills
        name = folder if by_folder or is_settled or not declared else declared
        is_internal = str(dig(fields, "metadata", "internal")).lower() == "true"
        return Skill(name, path, (folder, declared or folder), is_internal)

    def _header(self, path: str) -> dict[str, object]:
        """Read the frontmatter. An error is raised only later, if the skill is installed."""
        tree = self.package.tree
        try:
            return parted(tree.text(path) or "")[0] if tree.size(path) < READ_LIMIT else {}
        except (WhyloadError, OSError):
            return {}

    def _name_by_path(self, definition: Definition) -> str:
        folder, name = paths.parent(definition.path), name_in(definition.path)
        if definition.kind is Kind.SKILL:
            folder = paths.parent(folder)
        # Installed names are flat, so the subfolder tells apart web/style and api/style.
        is_grouped = folder != self.package.folder and paths.name(folder) not in _KIND_FOLDERS
        if is_grouped and self._counts[definition.kind, name] > 1:
            name = f"{paths.name(folder)}-{name}"
        return portable_name(name)

    def _admits(self, definition: Definition) -> bool:
        inner, is_skill = self._gate.inner(definition.path), definition.kind is Kind.SKILL
        return self._gate.admits(definition.path, leaks.of_definition(inner, is_skill=is_skill))

    def _is_hidden(self, path: str) -> bool:
        """A folder such as .claude/skills holds what the authors use, or copies for one vendor."""
        return self._gate.inner(path).startswith(".")


def _called(word: str, skills: list[Skill]) -> Skill | None:
    named = (skill for skill in skills if skill.name == word)
    return next(named, None) or next((s for s in skills if word in s.other_names), None)
