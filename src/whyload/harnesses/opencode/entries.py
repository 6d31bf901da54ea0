"""The files that an entry of `instructions` names."""

from collections.abc import Iterator

from whyload import paths
from whyload.errors import LimitError
from whyload.globs import check_limits, expand_braces, glob_matcher
from whyload.harnesses.opencode.facts import FACTS
from whyload.harnesses.opencode.layout import Layout
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.tree import Entry, Tree
from whyload.tree.base import MAX_WALK_DEPTH

RELATIVE = FACTS.observed(
    "globs",
    "A relative `instructions` entry is a glob for files, hidden ones too. It is tried in every "
    "folder from the launch folder to the root, and never in the config file's own folder.",
    *("instructions-globs", "instructions-base-folder", "instructions-glob-dialect"),
    "instructions-miswritten",
)
ABSOLUTE = FACTS.observed(
    "globs",
    "An absolute or ~/ entry expands wildcards in its last segment only.",
    "instructions-absolute",
)

_MAGIC = regex(r"[*?\[\\]|[+@!]\(")


def is_rooted(entry: str) -> bool:
    return entry.startswith("~/") or paths.is_absolute(entry)


def has_wildcards(entry: str) -> bool:
    return "{" in entry or bool(_MAGIC.search(entry))


def files_named(run: Run, layout: Layout, entry: str) -> list[str]:
    """Raises LimitError."""
    if is_rooted(entry):
        path = layout.locate(entry)
        return matches(run.tree, paths.parent(path), paths.name(path), dot=False)
    folders = layout.project_chain or [layout.extra or layout.personal]
    return [path for folder in folders for path in matches(run.tree, folder, entry)]


def matches(tree: Tree, folder: str, pattern: str, *, dot: bool = True) -> list[str]:
    def scan() -> list[str]:
        found: set[str] = set()
        for alternative in expand_braces(pattern):
            check_limits(alternative)
            if len(segments := alternative.split("/")) > MAX_WALK_DEPTH:
                raise LimitError(f"a pattern is over whyload's limit of {MAX_WALK_DEPTH} folders")
            found.update(_descend(tree, folder, segments, dot))
        return sorted(found)

    return tree.remember((matches, folder, pattern, dot), scan)


def _descend(tree: Tree, start: str, segments: list[str], dot: bool) -> list[str]:
    reached = [start]
    for index, segment in enumerate([*segments, "*"] if segments[-1] == "**" else segments):
        if segment == "**":
            # As in bash, a `**` that is not first enters linked folders, but none below them.
            found = [p for f in reached for p in _folders_below(tree, f, dot, links=index > 0)]
        elif _MAGIC.search(segment):
            fits = glob_matcher(segment, dot=dot, extended=True)
            found = [paths.child(f, n) for f in reached for n in tree.listing(f) if fits(n)]
        else:
            found = [paths.join(folder, segment) for folder in reached]
        reached = list(dict.fromkeys(found))
    return [path for path in reached if segments[-1] and tree.is_file(path)]


def _folders_below(tree: Tree, top: str, dot: bool, links: bool) -> Iterator[str]:
    pending = [top]
    while pending:
        yield (folder := pending.pop())
        for name, entry in tree.listing(folder).items():
            if entry is Entry.FOLDER and (dot or name[0] != "."):
                pending.append(paths.child(folder, name))
            elif entry is Entry.LINK and links:
                yield paths.child(folder, name)
