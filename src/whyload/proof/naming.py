"""Find the tracked files that name a path which a plan takes away."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from urllib.parse import quote, unquote

from msgspec import Struct

from whyload import paths
from whyload.edits import Plan
from whyload.engine.survey import files_in
from whyload.engine.workspace import Workspace
from whyload.regexes import regex
from whyload.tree import Tree
from whyload.tree.links import symlinks

_PATH = regex(r"[\w.@%+~$/\\{}:-]+")
_ROOTED = regex(r"[$}]|://|^/[^/]*$")  # what may stand for the project root before a path
# What may touch a path without being part of a longer one: an option, a default, emphasis.
_BEFORE = r"(?:(?<![\w./-])(?:-[A-Za-z](?=\.)|_*)|:-)(?:\./)?"
_AFTER = r"(?![./_-]*[^\W_])"
# They record or hide paths, and nothing breaks when one of those goes.
_RECORDS = {".gitignore", "whyload.lock", "apm.lock.yaml", "apm.lock"}
_OWN_FOLDER_DEPTH = (
    3  # .claude/skills/NAME; a shallower folder is the harness's, and is named often
)


class Mention(Struct, frozen=True):
    file: str
    line: int | None  # None for a symlink
    named: str

    def in_words(self, show: Callable[[str], str]) -> str:
        where = (
            f"{show(self.file)}:{self.line} names" if self.line else f"{show(self.file)} links to"
        )
        return f"{where} {show(self.named)}"


def mentions(before: Workspace, after: Tree, plan: Plan, moved: Collection[str]) -> list[Mention]:
    """List what still names one of the `moved` files, or a folder that goes with them."""
    root = before.env.root
    gone = {*moved, *_emptied_folders(after, root, moved)}
    # A file that speaks of itself takes those words along.
    own_lines = {(file, line.strip()) for file in moved for line in _lines(before.tree, file)}
    names = {form for path in gone for form in (paths.name(path), _escaped(paths.name(path)))}
    routes = {path: path for path in gone} | _through_links(before, after, gone)
    spellings = cache(lambda folder: _spellings(routes, root, folder))
    files = {*_holding(before, names), *plan.after}
    found = [
        Mention(file, number, path)
        for file in sorted(files)
        if paths.name(file) not in _RECORDS and not (after.is_link(file) or plan.is_backup(file))
        for number, line in enumerate(_lines(after, file), 1)
        if any(name in line for name in names)
        for path in dict.fromkeys(
            (
                *_spelled_in(line, spellings(paths.parent(file))),
                *_led_to_by(line, paths.parent(file), root, routes, names),
            )
        )
        if (path, line.strip()) not in own_lines
    ]
    ignored = before.unshared({mention.file for mention in found})
    return [m for m in found if m.file not in ignored] + list(_broken_links(before, after, gone))


def _lines(tree: Tree, file: str) -> list[str]:
    text = tree.text(file) or ""
    return [] if "\0" in text else text.split("\n")


def _emptied_folders(after: Tree, root: str, moved: Iterable[str]) -> set[str]:
    above = {up for path in moved for up in paths.upward(paths.parent(path), root)}
    deep = (up for up in above if paths.relative(up, root).count("/") + 1 >= _OWN_FOLDER_DEPTH)
    return {folder for folder in deep if next(after.walk(folder), None) is None}


def _escaped(name: str) -> str:
    """Spell a path as a link does."""
    return quote(os.fsencode(name))


def _through_links(before: Workspace, after: Tree, gone: Collection[str]) -> dict[str, str]:
    """Map each path that led to a `gone` one through a linked folder to that one."""
    targets = {link: before.tree.resolve(link) for link in symlinks(before.tree, before.env.root)}
    routes = {
        paths.join(link, paths.relative(path, target)): path
        for link, target in targets.items()
        for path in gone
        if target and paths.is_within(path, target)
    }
    return {route: path for route, path in routes.items() if not after.exists(route)}


def _holding(workspace: Workspace, names: Collection[str]) -> Iterable[str]:
    """Shortlist the files that hold one of `names`. Git is quicker than reading them all."""
    listed = workspace.tree.files_holding(workspace.env.root, *sorted(names))
    return files_in(workspace.tree, workspace.survey.folders) if listed is None else listed


def _spellings(routes: Mapping[str, str], root: str, folder: str) -> dict[str, str]:
    """Map each plain way in which a file in `folder` can write a path to that path."""
    found = {paths.relative(r, base): path for r, path in routes.items() for base in (root, folder)}
    return {written: path for written, path in found.items() if not _is_plain_word(written)}


def _is_plain_word(written: str) -> bool:
    """Such a word names nothing, even if a folder is called that."""
    return "/" not in written and "." not in written


def _spelled_in(line: str, spellings: Mapping[str, str]) -> Iterator[str]:
    """Find the paths that stand in `line` as they are, whatever signs they hold or touch."""
    plain = unquote(line).replace("\\ ", " ").replace("\\", "/")
    for written, path in spellings.items():
        if written in plain and re.search(_BEFORE + re.escape(written) + _AFTER, plain):
            yield path


def _led_to_by(
    line: str, folder: str, root: str, routes: Mapping[str, str], names: Collection[str]
) -> Iterator[str]:
    """Find the paths that a word reaches by a detour, as in $ROOT/a.md or ../docs/a.md."""
    for word in (word for word in _PATH.findall(line) if any(name in word for name in names)):
        written = unquote(word).replace("\\", "/").lstrip("@").rstrip(".:/}")
        written = re.sub(r":\d+\Z", "", written)
        if _is_plain_word(written):
            continue
        options = [paths.join(folder, written), paths.join(root, written.lstrip("/"))]
        slashes = (found.start() for found in re.finditer("/", written))
        tails = (written[at + 1 :] for at in slashes if _ROOTED.search(written[:at]))
        options += (paths.join(root, tail) for tail in tails if "/" in tail or "://" not in written)
        yield from (routes[route] for route in options if route in routes)


def _broken_links(before: Workspace, after: Tree, gone: Collection[str]) -> Iterator[Mention]:
    for link in symlinks(before.tree, before.env.root):
        target = before.tree.resolve(link)
        if target in gone and after.is_link(link) and not after.is_file(link):
            yield Mention(link, None, target or link)
