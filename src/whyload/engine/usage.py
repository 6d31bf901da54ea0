"""Weigh the signs that a team uses a harness. A stray file or a template is not enough."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from whyload import paths
from whyload.engine.survey import Survey, skill_holding
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import parse_or_empty, strings
from whyload.globs import glob_matcher
from whyload.model import Candidate, Environment, Kind
from whyload.regexes import regex
from whyload.spec.outline import Outline
from whyload.tree import Tree

# Context in these may be meant, but is more often kept for other projects to copy.
_SAMPLE_FOLDERS = {
    *("assets", "example", "examples", "sample", "samples", "boilerplate", "skeleton"),
    *("scaffold", "scaffolds", "scaffolding", "starter", "starters", "stubs"),
    *("payload", "payloads", "presets", "blueprints"),
}
_TEMPLATE = regex(r"^template[-_]|[-_.](template|fixture)s?$|^\{\{")
_TRANSLATION = regex(r"(?:^|/)(?:docs?|i18n|locales?|translations)/[a-z]{2}(?:[-_]\w{2,4})?$")
_TEST_CASE = regex(r"(?:^|/)tests?/(?:.*/)?(?:cases|mocks?)(?:[-_/]|$)")
_DATA_FOLDERS = {"data", "resources", "bundled", "defaults"}
_CODE_FOLDERS = {"src", "lib", "bin", "dist", "app", "packages", "scripts"}
# Nobody has these without using the harness. A lone rule, skill or server may come from a tool.
_TELLING_KINDS = (Kind.INSTRUCTION, Kind.SETTINGS, Kind.HOOK)


def shows_use(candidate: Candidate, root: str) -> bool:
    """Say whether the file is the team's own, as far as its path tells."""
    folder = paths.relative(candidate.owner or root, root).lower()
    is_sample = any(name in _SAMPLE_FOLDERS or _TEMPLATE.search(name) for name in folder.split("/"))
    is_copy = is_sample or _TRANSLATION.search(folder) or _TEST_CASE.search(folder)
    return bool(candidate.owner) and not (candidate.aside or is_copy)


def has_signs(tree: Tree, harness: Outline, folder: str) -> bool:
    return any(tree.entry(paths.join(folder, sign)) for sign in harness.signs)


def _is_in_place(candidate: Candidate, harness: Outline) -> bool:
    written = paths.relative(candidate.path, candidate.owner or "/")
    return any(glob_matcher(place.pattern)(written) for place in harness.places)


class Usage:
    def __init__(self, tree: Tree, env: Environment, survey: Survey, every: list[Outline]) -> None:
        self._tree, self._env, self._every = tree, env, every
        self._above = paths.upward(env.cwd, env.root)
        self._by_owner: defaultdict[str, list[Candidate]] = defaultdict(list)
        for candidate in survey.candidates:
            if candidate.owner and not candidate.aside and candidate.kind is not Kind.RESOURCE:
                self._by_owner[candidate.owner].append(candidate)

    @cached_property
    def used(self) -> list[str]:
        """A stray file counts only where there is no better sign of any harness."""
        sure = [*self._at_launch, *(name for name in self._below if name not in self.strays)]
        return sure or list(self.strays)

    @cached_property
    def strays(self) -> dict[str, list[str]]:
        """For each harness whose only sign is one file below the launch folder, that file."""
        lone = {name: files for name, files in self._below.items() if len(files) < 2}
        return {name: [candidate.path for candidate in files] for name, files in lone.items()}

    @cached_property
    def guests(self) -> set[str]:
        """Those in use that have next to nothing of their own, beside one that is set up."""
        slight = {
            one.id for one in self._every if one.id in self._at_launch and self._is_slight(one)
        }
        return slight if slight != set(self.used) else set()

    @cached_property
    def payloads(self) -> set[str]:
        """The folders whose context is kept for other projects, as an installer's is."""
        below = (folder for folder in self._by_owner if folder not in self._above)
        return {*filter(self._is_payload, below), *self._named_for_harnesses()}

    @cached_property
    def _at_launch(self) -> list[str]:
        tree, above = self._tree, self._above
        return [one.id for one in self._every if any(has_signs(tree, one, at) for at in above)]

    @cached_property
    def _below(self) -> dict[str, list[Candidate]]:
        """The files of each harness that has signs only in other folders."""
        folders = self._by_owner.keys() - {*self._above, *self.payloads}
        others = (one for one in self._every if one.id not in self._at_launch)
        found = {one.id: self._files_of(one, folders) for one in others}
        return {name: files for name, files in found.items() if files}

    def _files_of(self, harness: Outline, folders: Iterable[str]) -> list[Candidate]:
        found = []
        for folder in folders:
            signs = tuple(f"{paths.child(folder, sign)}/" for sign in harness.signs)
            found += [one for one in self._by_owner[folder] if f"{one.path}/".startswith(signs)]
        return found

    def _is_slight(self, harness: Outline) -> bool:
        files = self._files_of(harness, self._by_owner.keys() - self.payloads)
        # An installer may keep its payload at the root, where it names it one dot folder at a time.
        shipped = tuple(
            f"{one}/" for one in self._shipped(self._env.root) if paths.name(one)[0] == "."
        )
        own = [one for one in files if not f"{one.path}/".startswith(shipped)]
        if any(one.kind in _TELLING_KINDS for one in own):
            return False
        # Teams keep bare prompts for their CI in the folders of commands.
        return sum(one.kind is not Kind.PROMPT or _is_in_place(one, harness) for one in own) < 2

    def _is_payload(self, folder: str) -> bool:
        root, files = self._env.root, self._by_owner[folder]
        if not shows_use(files[0], root) or self._is_plugin_with_servers(folder):
            return True
        if self._is_package_data(folder):
            return True
        skill = skill_holding(self._tree, paths.child(folder, "any"), root)
        if skill and paths.parent(skill) not in self._above:
            return True
        package = self._tree.find_up(folder, ("package.json",))
        shipped = self._shipped(package) if package and paths.is_within(package, root) else []
        return all(any(paths.is_within(one.path, top) for top in shipped) for one in files)

    def _is_package_data(self, folder: str) -> bool:
        """Say whether it lies in a Python package's folder of data, which is no module itself."""

        def is_module(path: str) -> bool:
            return self._tree.is_file(paths.child(path, "__init__.py"))

        above = (one for one in paths.upward(folder, self._env.root) if one not in self._above)
        data = (one for one in above if paths.name(one).lstrip("_") in _DATA_FOLDERS)
        return any(is_module(paths.parent(one)) and not is_module(one) for one in data)

    def _is_plugin_with_servers(self, folder: str) -> bool:
        """Every vendor's plugins keep their servers in a file that Claude Code would read."""
        if any(one.kind is not Kind.MCP for one in self._by_owner[folder]):
            return False
        names = ("plugin.json", *(name for one in self._every for name in one.publishes))
        return any(self._tree.is_file(paths.child(folder, name)) for name in names)

    def _shipped(self, package: str) -> list[str]:
        """List what an npm package with a command ships beside its code."""

        def read() -> list[str]:
            text = self._tree.text(paths.child(package, "package.json")) or ""
            table = parse_or_empty(text.removeprefix(BOM)) if '"bin"' in text else {}
            written = (one.partition("*")[0].strip("/") for one in strings(table.get("files")))
            named = (one.removeprefix("./") for one in written if one not in ("", "."))
            return [paths.join(package, one) for one in named if one not in _CODE_FOLDERS]

        return self._tree.remember(("shipped", package), read)

    def _named_for_harnesses(self) -> Iterator[str]:
        """Yield folders side by side, as `claude/CLAUDE.md` and `gemini/GEMINI.md` are."""
        by_id, siblings = {one.id: one for one in self._every}, defaultdict[str, list[str]](list)
        for folder in self._by_owner.keys() - self._above:
            harness = by_id.get(paths.name(folder).lower().partition("-")[0])
            if harness and self._files_of(harness, [folder]):
                siblings[paths.parent(folder)].append(folder)
        for some in siblings.values():
            if len({paths.name(one).partition("-")[0] for one in some}) > 1:
                yield from some
