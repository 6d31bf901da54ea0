"""Judge the paths and links that lead to nothing."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.stale.mentions import Mention, Source, Stale, mentions_in, when
from whyload.engine.survey import VENDORED_FOLDERS
from whyload.formats.gitignore import ignored_among
from whyload.formats.references import Form
from whyload.formats.stances import Stance
from whyload.regexes import regex
from whyload.tree import Tree
from whyload.tree.past import UNCOMMITTED, Departure, History, PathsByName

_CLIMB = regex(r"^(?:\.{0,2}/)+")
# Any project may have these, so a text that is written for any project may name them.
_CONVENTIONAL = regex(
    r"\.[\w.-]+(?:/[\w.-]+)?|[A-Z_]+\.md|\w+file|[\w-]+[.-]lock\w?(?:\.\w+)?|[\w-]+\.config\.\w+"
    r"|(?:package|tsconfig|pyproject|setup|requirements|Cargo|go|pom|config|index|main|tox)\.\w+"
    r"|docker-compose\.ya?ml"
)
# So many old paths end like this that a match says nothing.
_COMMON_END = regex(rf"{_CONVENTIONAL.pattern}|[a-z]+")
# These mirror the paths of other projects.
_FOREIGN_FOLDERS = VENDORED_FOLDERS | {
    "fixtures",
    "__fixtures__",
    "testdata",
    "examples",
    "samples",
}
_MADE_UP = regex(r"(?i:example|sample|dummy|foo|my|your|xxx+)(?:[A-Z._-]|$)")
# Not `os.path` or `e.g`, which have the shape of a file's name too.
_FILE_OF_A_PROJECT = regex(r"[a-z][\w.-]*\.(?:[jt]sx?|py|go|rs|rb|md|json|ya?ml|toml|lock)")
_ARCHIVES = {"archive", "archived", "archives", "attic", "deprecated", "graveyard", "old"}
_IDLE_SUFFIXES = (".bak", ".old", ".orig", ".disabled", ".txt")
_KNOWN_PATHS = 3
_ONE_WORD = regex(r"[A-Za-z][a-z0-9]*\.[a-z]+")  # such as Node.js, or the plan.md of any run
_COMPOUND_NAME = regex(r"(?=[^.]{12})[^.]*(?:[a-z][A-Z]|[a-z][-_][a-z])[^.]*\.[\w.]+")


def places_of(audit: Audit, mention: Mention) -> dict[str, str]:
    """Map each path in the project that a mention may mean to the folder that it starts from."""
    reference, bases = mention.reference, mention.source.bases
    if mention.source.is_foreign and "PLUGIN" not in reference.anchor:
        bases = bases[:1]  # any other path is one of the project that installs it
    elif reference.folder:
        bases = (*(paths.join(base, reference.folder) for base in bases), *bases)
    if reference.target.startswith("../") and not reference.folder:
        bases = bases[:1] if reference.form is Form.LINK else (bases[0], mention.source.owner)
    places: dict[str, str] = {}
    for base in bases:
        places.setdefault(paths.join(base, reference.target.lstrip("/")), base)
    return {place: base for place, base in places.items() if audit.is_in_project(place)}


def is_missing(audit: Audit, mention: Mention) -> bool:
    places = places_of(audit, mention)
    return bool(places) and not any(is_there(audit, place) for place in places)


def is_there(audit: Audit, path: str) -> bool:
    return audit.tree.entry(path) is not None and audit.tree.spelled(path) == path


def ending_of(mention: Mention) -> str:
    return _CLIMB.sub("", posixpath.normpath(mention.reference.target))


class Past:
    """This indexes the paths that history knows by their file names."""

    def __init__(self, audit: Audit, history: History) -> None:
        self._audit, self.gone = audit, dict(history.gone)
        staged = {path for path, one in history.gone.items() if one.commit == UNCOMMITTED}
        present = {path for path in (*history.present, *history.gone) if is_there(audit, path)}
        unstaged = [path for path in history.present if path not in present and path not in staged]
        if history.is_sparse:
            present.update(unstaged)
        else:
            deleted = dict.fromkeys(unstaged, Departure(UNCOMMITTED, "HEAD"))
            self.gone = deleted | self.gone | deleted  # they come first, and override
        self._present = PathsByName(sorted(present))
        self._gone = PathsByName(path for path in self.gone if path not in present)

    def present_with(self, ending: str) -> list[str]:
        return self._present.ending_in(ending)

    def gone_with(self, ending: str) -> list[str]:
        """List the deleted paths with this ending, the most recently deleted first."""
        return self._gone.ending_in(ending)

    def fate_of(self, path: str) -> str:
        """Say what became of a path that has no successor."""
        moved = self.gone[path].successor
        is_shelved = moved and _is_shelved(path, moved)
        return f"put away as {self._audit.show(moved)}" if moved and is_shelved else "deleted"

    def successor_of(self, path: str) -> str | None:
        successor = self.gone[path].successor
        is_there = successor and self._audit.tree.exists(successor)
        return successor if successor and is_there and not _is_shelved(path, successor) else None


def _is_shelved(old: str, new: str) -> bool:
    """What moved to an archive, or got a suffix such as .bak, is as good as deleted."""
    if paths.stem(new) == paths.name(old) and new.endswith(_IDLE_SUFFIXES):
        return bool(paths.suffix(old)) or not new.endswith(".txt")
    entered = {name.lower() for name in set(new.split("/")) - set(old.split("/"))}
    # In source code, a folder named `archive` may be a module for zip files.
    if entered == {"archive"} and not new.endswith(".md"):
        return False
    return not _ARCHIVES.isdisjoint(name.strip("._") for name in entered)


def judge_files(audit: Audit, past: Past, mentions: list[Mention]) -> Iterator[Stale]:
    judged = [(one, *found) for one in mentions if (found := _judge(audit, past, one))]
    outside = _kept_outside_git(audit, past, mentions) if judged else set()
    judged = [one for one in judged if audit.show(one[1]).partition("/")[0] not in outside]
    generic = _lines_with_made_up_files(past, mentions) if judged else set()
    judged = [x for x in judged if not (_line_of(x[0]) in generic and may_be_chance(audit, x[2]))]
    # What git ignores is made by a build or by each developer, even if it was once committed.
    asked = {form for _, path, _ in judged for form in _as_file_and_folder(audit, path)}
    ignored = ignored_among(audit.tree, audit.env.root, asked, audit.env.home) if asked else ()
    for _, path, stale in judged:
        if not any(form in ignored for form in _as_file_and_folder(audit, path)):
            yield stale


def may_be_chance(audit: Audit, stale: Stale) -> bool:
    """Say whether the match is so weak that other words of the text can overrule it.

    That is never so if the project's own instructions give the whole path of a file of its own.
    """
    mention = stale.mention
    is_whole = stale.subject in places_of(audit, mention)
    is_common = bool(_CONVENTIONAL.fullmatch(ending_of(mention)))
    return bool(stale.witness) and (mention.source.is_portable or is_common or not is_whole)


def _lines_with_made_up_files(past: Past, mentions: list[Mention]) -> set[tuple[str, int]]:
    """Find the lines that name a file which never existed, and so may speak of any project."""
    named = (one for one in mentions if one.reference.form is Form.PATH)
    return {
        _line_of(mention)
        for mention in named
        if "/" not in (ending := ending_of(mention)) and _FILE_OF_A_PROJECT.fullmatch(ending)
        if not (past.gone_with(ending) or past.present_with(ending))
    }


def _line_of(mention: Mention) -> tuple[str, int]:
    return mention.source.path, mention.reference.line


def _kept_outside_git(audit: Audit, past: Past, mentions: list[Mention]) -> set[str]:
    """Name the absent top folders in which git never had half of what the texts name.

    A tool fills such a folder, and what was committed of it came in by accident.
    """
    named: defaultdict[str, set[str]] = defaultdict(set)
    for mention in (one for one in mentions if one.reference.stance is Stance.PLAIN):
        top, *rest = ending_of(mention).split("/")
        # Without a slash after it, `api/users` may be a route.
        is_folder = len(rest) > 1 or mention.reference.target.endswith("/")
        named[top].update(f"{top}/{name}" for name in rest[:1] if is_folder)
    ever = {"/".join(audit.show(path).split("/")[:2]) for path in past.gone}
    absent = (top for top in named if not audit.tree.exists(paths.child(audit.env.root, top)))
    return {top for top in absent if len(named[top] - ever) >= max(2, len(named[top]) / 2)}


def _as_file_and_folder(audit: Audit, path: str) -> list[str]:
    is_file = paths.suffix(path) or audit.tree.entry(path)
    return [path] if is_file else [path, paths.child(path, "any")]


def _judge(audit: Audit, past: Past, mention: Mention) -> tuple[str, Stale] | None:
    reference, places, ending = mention.reference, places_of(audit, mention), ending_of(mention)
    is_link = reference.form is Form.LINK
    is_exact = is_link or mention.source.is_run
    if not is_exact and _is_generic(mention, ending):
        return None
    elsewhere = past.present_with(ending)
    if not places.keys().isdisjoint(elsewhere):
        return None  # a sparse checkout leaves it out
    if not elsewhere and (twin := twin_of(audit, mention, places)):
        return twin[0], _misspelt(audit, mention, *twin)
    gone = past.gone_with(ending)
    old = next((place for place in places if place in gone), None)
    if elsewhere and not is_exact and not (old and _has_left_for(audit, mention, elsewhere)):
        return None
    is_placed = is_exact or mention.source.is_foreign or reference.target.startswith(("../", "/"))
    if not old and not is_placed:
        gone = [path for path in gone if _may_shorten(audit, mention, path)]
        own = (path for path in gone if paths.is_within(path, mention.source.owner))
        old = next(own, gone[0] if gone and _is_distinct(audit, mention, False) else None)
    if old and (old in places or not _has_untracked_namesake(audit, past, old, ending)):
        base = places.get(old) or old.removesuffix(ending).rstrip("/")
        is_sure = is_exact or (not elsewhere and _is_distinct(audit, mention, old in places))
        return old, _departed(audit, past, mention, old, base, is_sure=is_sure)
    if is_link and not mention.source.is_skill and _is_meant_to_work(audit, mention):
        return next(iter(places)), _dead_link(audit, mention, next(iter(places)), elsewhere)
    return None


def _may_shorten(audit: Audit, mention: Mention, old: str) -> bool:
    """Say whether a text could name an old path by its end alone."""
    ending = ending_of(mention)
    # An example, or a name that many projects have, matches some old path's end by chance.
    if mention.reference.stance is Stance.EXAMPLE or _COMMON_END.fullmatch(ending):
        return False
    above = old.removesuffix(ending)
    skipped = set(paths.relative(above, mention.source.owner).split("/"))
    if not skipped.isdisjoint(_FOREIGN_FOLDERS):
        return False
    # `a/b` is also the form of a branch, a package and a repository.
    is_bare = not paths.suffix(ending) and not mention.reference.target.endswith("/")
    return not is_bare or audit.tree.exists(above + ending.partition("/")[0]) or "/" not in ending


def _has_left_for(audit: Audit, mention: Mention, elsewhere: list[str]) -> bool:
    """A path that is right from another folder is stale only if the text names no such folder."""
    ending = ending_of(mention)
    if len(elsewhere) > 1 or "/" not in ending:
        return False
    folder = paths.relative(elsewhere[0].removesuffix(f"/{ending}"), audit.env.root)
    # As in "Paths are relative to packages/core/", which no longer path there would say.
    is_named = re.search(rf"\b{re.escape(folder)}\b(?!/\w)", audit.text(mention.source.path))
    return not is_named and paths.name(folder).casefold() not in mention.section(audit).casefold()


def _has_untracked_namesake(audit: Audit, past: Past, old: str, ending: str) -> bool:
    """A plain `mv` leaves a file that git does not know yet."""
    is_fresh = past.gone[old].commit == UNCOMMITTED
    found = audit.files.likely([f"**/{paths.name(ending)}"]) if is_fresh else ()
    return any(file.endswith(f"/{ending}") for file in found)


def _is_generic(mention: Mention, ending: str) -> bool:
    """Say whether it would be as true of a project that never had such a file."""
    reference, is_portable = mention.reference, mention.source.is_portable
    is_word = is_portable and _ONE_WORD.fullmatch(ending) and not _is_a_script(mention, ending)
    if "/" not in ending and (reference.stance is Stance.EXAMPLE or is_word):
        return True
    is_own_file = ending.count("/") == 1 and bool(_COMPOUND_NAME.match(paths.name(ending)))
    return is_portable and bool(_CONVENTIONAL.fullmatch(ending)) and not is_own_file


def _is_a_script(mention: Mention, ending: str) -> bool:
    return mention.reference.is_code and ending.endswith((".sh", ".py", ".rb"))


def _is_distinct(audit: Audit, mention: Mention, is_whole_path: bool) -> bool:
    """Say whether it is unlikely to be the name of an old file by chance."""
    reference, ending = mention.reference, ending_of(mention)
    is_plain = reference.stance is Stance.PLAIN and not _MADE_UP.match(paths.name(ending))
    if not is_plain or reference.target.startswith("/"):
        return False
    is_marked = reference.is_code or bool(paths.suffix(ending))
    is_rare = bool(_COMPOUND_NAME.fullmatch(paths.name(ending))) and not _CONVENTIONAL.match(ending)
    # Each folder and a rare name count for it; a text from elsewhere and a partial match, against.
    may_be_borrowed = mention.source.is_portable and not _knows_the_project(audit, mention.source)
    doubts = may_be_borrowed + (not is_whole_path and not is_rare)
    return is_marked and ending.count("/") + is_rare > doubts


def _knows_the_project(audit: Audit, source: Source) -> bool:
    """Say whether the text names so many of the project's paths that it was written for it."""

    def count() -> int:
        named = (one for one in mentions_in(audit, source) if one.reference.form is Form.PATH)
        deep = {end for end in map(ending_of, named) if "/" in end and not end.startswith(".")}
        return sum(is_there(audit, paths.join(source.owner, ending)) for ending in deep)

    return audit.tree.remember(("known paths", source), count) >= _KNOWN_PATHS


def _is_meant_to_work(audit: Audit, mention: Mention) -> bool:
    """A link may also be a sample, a page of a website, or lead into an absent submodule."""
    reference, tree = mention.reference, audit.tree
    target, place = reference.target, next(iter(places_of(audit, mention)))
    is_file = re.fullmatch(r"(?!/)[\w./@ ()+-]+(?:\.[A-Za-z]\w{0,7}|/)", target)
    is_sample = re.search(r"\.\.\.|path/to|^www\.|\.(?:com|org|io|dev|html?)/?$|XX|YYYY|NN", target)
    nearest = next(filter(tree.is_folder, paths.upward(place)))
    is_plain = reference.stance is Stance.PLAIN and bool(tree.listing(nearest))
    return bool(is_file and not is_sample and is_plain)


def twin_of(audit: Audit, mention: Mention, places: dict[str, str]) -> tuple[str, str] | None:
    """Find the path that differs in letter case alone, and the folder that it starts from."""
    reference = mention.reference
    is_path = "/" in reference.target and paths.suffix(reference.target)
    is_name = reference.is_code and "." in reference.target and not mention.source.is_portable
    if reference.form is Form.LINK or ((is_path or is_name) and reference.stance is Stance.PLAIN):
        for place, base in places.items():
            twin = _in_other_case(audit.tree, audit.env.root, place)
            if twin and twin != mention.source.path:
                return twin, base
    return None


def _in_other_case(tree: Tree, root: str, path: str) -> str | None:
    found = root
    for name in paths.relative(path, root).split("/"):
        if not (spellings := tree.spellings(found, name)):
            return None
        found = exact if (exact := paths.child(found, name)) in spellings else min(spellings)
    return found if found != path else None


def _misspelt(audit: Audit, mention: Mention, twin: str, base: str) -> Stale:
    return Stale(
        mention=mention,
        subject=twin,
        message=f"{mention.reference.target} is {audit.show(twin)} in another letter case, "
        "so Linux does not find it",
        replacement=_respelled(audit, mention, twin, base),
        successor=twin,
        advice="write it in the file's own letter case",
    )


def _dead_link(audit: Audit, mention: Mention, place: str, elsewhere: list[str]) -> Stale:
    meant = paths.relative(elsewhere[0], mention.source.bases[0]) if len(elsewhere) == 1 else None
    return Stale(
        mention=mention,
        # Links that all lack one folder are mended together.
        subject=(paths.parent(place), paths.parent(elsewhere[0])) if meant else place,
        message=f"the link to {mention.reference.target} leads nowhere",
        advice=f"perhaps it means {meant}" if meant else "correct the link, or add the file",
    )


def _departed(
    audit: Audit, past: Past, mention: Mention, old: str, base: str, *, is_sure: bool
) -> Stale:
    departure, new = past.gone[old], past.successor_of(old)
    fate = f"renamed to {audit.show(new)}" if new else past.fate_of(old)
    return Stale(
        mention=mention,
        subject=_moved_folder(audit, old, new) if new else old,
        message=f"{audit.show(old)} is gone: it was {fate} {when(departure.commit)}",
        replacement=new and _respelled(audit, mention, new, base),
        successor=new,
        advice=f"name {audit.show(new)} instead" if new else "",
        last_seen=departure.last_seen,
        witness=None if is_sure else mention.reference.written,
    )


def _moved_folder(audit: Audit, old: str, new: str) -> str:
    """The files of a folder that moved as a whole are mended by one edit."""
    while paths.name(old) == paths.name(new) and not audit.tree.exists(paths.parent(old)):
        old, new = paths.parent(old), paths.parent(new)
    return old


def _respelled(audit: Audit, mention: Mention, new: str, base: str) -> str | None:
    """Write the new path in the manner of the old one."""
    reference = mention.reference
    written, is_link = reference.written, reference.form is Form.LINK
    climbs = is_link or written.startswith("../") or reference.folder
    if not (paths.is_within(new, base) or (climbs and not written.startswith("/"))):
        base = audit.env.root
    path = paths.relative(new, base)
    if not is_link and (above := reference.target.removesuffix(written)) != reference.target:
        # In a drawn tree, only a file that stays in its folder keeps its line.
        if not path.startswith(above := _CLIMB.sub("", above)):
            return None
        path = path.removeprefix(above)
    if is_link:
        path = (
            quote(path, errors="surrogateescape") if re.search("[% ()]", written + path) else path
        )
    elif not re.fullmatch(r"[\w./@+\[\]()-]+", path) and " " not in written:
        return None
    path = path.replace("/", "\\") if "\\" in written and "/" not in written else path
    opening = re.match(r"(?:mdc:)?(?:\./|/)?", written)
    ending = re.search(r"(?:/|:\d+)?$", written)
    lead = opening[0].removesuffix("./" if path.startswith("../") else "") if opening else ""
    return f"{lead}{path}{ending[0] if ending else ''}"
