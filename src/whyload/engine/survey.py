"""Walk a project once for every file that someone may expect a harness to load."""

from collections import deque
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.engine.classify import Classifier
from whyload.formats.gitignore import is_ignored
from whyload.model import Aside, Candidate, Code, Environment, Kind, Notice, Problem
from whyload.runs.naming import SKILL_FILE
from whyload.store.queries import MOST_PASSED_OVER
from whyload.tree import Entry, Tree
from whyload.tree.base import FILE, FOLDER
from whyload.wording import plural

MAX_ENTRIES = 500_000
MAX_DEPTH = 64  # in folders below the project root

_SKIPPED = {".git", ".hg", ".svn", "__pycache__", ".whyload"}
_INSTALLED_FOLDERS = {
    "node_modules",
    "bower_components",
    "apm_modules",
    "site-packages",
    ".venv",
    "venv",
}
VENDORED_FOLDERS = {
    *_INSTALLED_FOLDERS,
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "thirdparty",
}
FIXTURE_FOLDERS = {
    *("fixture", "fixtures", "__fixtures__", "test-fixtures", "test_fixtures", "testdata"),
    *("test-data", "test_data", "__snapshots__", "snapshots", "template", "templates", "evals"),
}
_ALSO_FEATURES = {"snapshots", "template", "templates", "evals"}


class Survey(Struct, frozen=True):
    candidates: list[Candidate]
    folders: list[str]  # the project's own, vendored ones left out
    committed_vendor: list[str]  # the vendored folders that every clone has
    limits: tuple[Notice, ...]  # those of whyload's that ended the search somewhere
    is_crowded: bool  # whether so many entries were listed that more files could end the search

    @property
    def is_complete(self) -> bool:
        return not self.limits

    @property
    def workable(self) -> list[str]:
        """The folders with files that an agent may be asked to work on. Outer ones come first."""
        return [*self.folders, *self.committed_vendor]


def survey(tree: Tree, env: Environment, classifier: Classifier) -> Survey:
    found: list[str] = []
    own_folders, foreign_folders = list[str](), list[str]()
    # Vendored folders go last, so that they are what the limit cuts.
    own, vendored = deque([(env.root, False)]), deque[tuple[str, bool]]()
    entries, too_deep = 0, list[str]()
    most_slashes = env.root.rstrip("/").count("/") + MAX_DEPTH
    while (queue := own or vendored) and entries < MAX_ENTRIES:
        folder, in_dot_folder = queue.popleft()
        if folder.count("/") > most_slashes:
            too_deep.append(folder)
            continue
        listing = tree.listing(folder)
        entries += len(listing)
        (own_folders if queue is own else foreign_folders).append(folder)
        has_context = in_dot_folder or classifier.may_hold_context(listing)
        for name, entry in listing.items():
            if entry is not FILE and _is_entered(
                tree, folder, name, entry, in_dot_folder, classifier
            ):
                inside = in_dot_folder or name.lower() in classifier.dot_folders
                is_foreign = queue is vendored or name in VENDORED_FOLDERS
                (vendored if is_foreign else own).append((paths.child(folder, name), inside))
            elif has_context and (in_dot_folder or classifier.may_be_context(name)):
                found.append(paths.child(folder, name))
    candidates = [c for path in sorted(found) if (c := classifier.classify(path, env.root))]
    committed = _committed(tree, env.root, own_folders, foreign_folders)
    limits = tuple(_limits_passed(env.root, too_deep, is_cut_short=bool(queue)))
    candidates = [_in_context(tree, env, candidate) for candidate in candidates]
    is_crowded = entries + MOST_PASSED_OVER >= MAX_ENTRIES
    return Survey(candidates, own_folders, committed, limits, is_crowded)


def may_alter(known: Survey, files: Iterable[str], root: str, classifier: Classifier) -> bool:
    """Say whether a survey could differ from `known`, now that these files have come or gone."""
    return known.is_crowded or any(
        classifier.may_be_context(paths.name(file))
        or not classifier.dot_folders.isdisjoint(paths.relative(file, root).lower().split("/"))
        for file in files
    )


def _limits_passed(root: str, too_deep: list[str], *, is_cut_short: bool) -> Iterator[Notice]:
    if is_cut_short:
        reason = f"the search for context files ended at whyload's limit of {MAX_ENTRIES:,} entries"
        fix = "move generated and downloaded files out of the project"
        yield Notice(root, None, Problem(Code.OVER_LIMIT, reason, fix))
    if too_deep:
        top = paths.child(root, paths.relative(min(too_deep), root).partition("/")[0])
        reason = (
            f"the search for context files left out {plural(len(too_deep), 'folder')} "
            f"past whyload's depth limit of {MAX_DEPTH}"
        )
        yield Notice(top, None, Problem(Code.OVER_LIMIT, reason, "nest the folders less deeply"))


def _committed(tree: Tree, root: str, own: list[str], foreign: list[str]) -> list[str]:
    """A name such as vendor may be the project's own too, as in src/vendor/."""
    tops, kept = set(own) if foreign else set(), dict[str, None]()
    for folder in (f for f in foreign if paths.name(f) not in _INSTALLED_FOLDERS):
        above = paths.parent(folder)
        if above in kept or (above in tops and not is_ignored(tree, root, folder)):
            kept[folder] = None
    return list(kept)


def is_vendored(path: str, root: str) -> bool:
    return not VENDORED_FOLDERS.isdisjoint(paths.relative(path, root).split("/")[:-1])


def files_in(tree: Tree, folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        prefix = paths.child(folder, "")
        for name, entry in tree.listing(folder).items():
            if entry is not FOLDER:
                yield prefix + name


def skill_holding(tree: Tree, path: str, root: str) -> str | None:
    """Return the SKILL.md that `path` is bundled with."""
    for folder in paths.upward(paths.parent(path), root):
        skill = paths.child(folder, SKILL_FILE)
        if skill != path and tree.is_file(skill):
            return skill
    return None


def _is_entered(
    tree: Tree, folder: str, name: str, entry: Entry, in_dot_folder: bool, classifier: Classifier
) -> bool:
    if name in _SKIPPED:
        return False
    if entry is FOLDER:
        return True
    # Links are followed only where teams use them to share context, and never in a circle.
    path = paths.child(folder, name)
    if not (in_dot_folder or name in classifier.dot_folders) or not tree.is_folder(path):
        return False
    target = tree.resolve(path) or path
    return not any(paths.is_within(tree.resolve(up) or up, target) for up in paths.upward(folder))


def _in_context(tree: Tree, env: Environment, candidate: Candidate) -> Candidate:
    if candidate.kind is Kind.RESOURCE and not skill_holding(tree, candidate.path, env.root):
        # With no SKILL.md above it, it is a skill under the wrong name, or a note beside skills.
        is_skill = (tree.text(candidate.path) or "").lstrip("\ufeff").startswith("---")
        candidate = replace(candidate, kind=Kind.SKILL, aside=None if is_skill else Aside.LOOKALIKE)
    if _is_about_github_folder(tree, candidate):
        candidate = replace(candidate, owner=paths.parent(candidate.path))
    aside = aside_of(tree, env, candidate.owner or paths.parent(candidate.path))
    return replace(candidate, aside=aside) if aside else candidate


def _is_about_github_folder(tree: Tree, candidate: Candidate) -> bool:
    """People work in .github too. With a namesake above, a file there is nested, and not lost."""
    folder, name = paths.parent(candidate.path), paths.name(candidate.path)
    if candidate.kind is not Kind.INSTRUCTION or paths.name(folder) != ".github":
        return False
    return name.partition(".")[0].isupper() and tree.is_file(
        paths.child(paths.parent(folder), name)
    )


def aside_of(tree: Tree, env: Environment, owner: str) -> Aside | None:
    """Say why the files that belong to the folder `owner` are probably not the project's own."""
    # The launch folder and those above it are the user's own, whatever they are called.
    between = [f for f in paths.upward(owner, env.root) if not paths.is_within(env.cwd, f)]
    names = {paths.name(folder).lower() for folder in between}
    if names & VENDORED_FOLDERS or any(".git" in tree.listing(folder) for folder in between):
        return Aside.VENDORED
    # In source code, such a name is more often a feature of the product.
    if names & (FIXTURE_FOLDERS - _ALSO_FEATURES if "src" in names else FIXTURE_FOLDERS):
        return Aside.FIXTURE
    is_plain = between and not any(name.startswith(".") for name in names)
    return Aside.VENDORED if is_plain and is_ignored(tree, env.root, owner) else None
