"""The paths and patterns that the settings give for skills and commands, and packages' own."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.settings import strings, table_at
from whyload.globs import expand_braces, glob_matcher
from whyload.harnesses.pi.facts import FACTS
from whyload.harnesses.pi.settings import parse
from whyload.mechanisms.locations import Folders
from whyload.mechanisms.settings import Layer
from whyload.model import Code, Problem
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE
from whyload.runs.run import Run
from whyload.runs.walking import walk

LISTS = FACTS.observed(
    "settings",
    "`skills` in a settings file adds paths, which come first in that file's scope. There `!GLOB` "
    "and `-PATH` switch skills off, and `+PATH` on again. The skills of `packages` come last.",
    "skill-settings",
    "packages",
)

SIGNS = ("!", "+", "-")
_NPM = regex(r"npm:\s*(@?[^@\s]+)")
_GIT = regex(r"(?:git:(?!//)|(?=\w+://))(?:\w+://)?(?:\w+@)?([^/:]+)[/:]([^@#]+)")


class Filter(Struct, frozen=True):
    """A list of patterns, which count from `base`."""

    layer: Layer
    key: str
    base: str
    patterns: Sequence[str]

    def problem(self, path: str) -> Problem | None:
        wanted = [one for one in self.patterns if not one.startswith(SIGNS)]
        barred = self._first("-", path) or (not self._first("+", path) and self._first("!", path))
        is_unwanted = wanted and not any(self._matches(one, path) for one in wanted)
        if not barred and (not is_unwanted or self._first("+", path)):
            return None
        pattern = barred or wanted[0]
        reason = f"`{pattern}` under `{self.key}` leaves it out"
        causes = (self.layer.cause(self.key, pattern),)
        return Problem(Code.DISABLED, reason, "change that pattern", causes, LISTS)

    def _first(self, sign: str, path: str) -> str | None:
        test = self._matches if sign == "!" else self._names
        return next((p for p in self.patterns if p.startswith(sign) and test(p[1:], path)), None)

    def _names(self, written: str, path: str) -> bool:
        return paths.join(self.base, written) in _with_folder(path)

    def _matches(self, pattern: str, path: str) -> bool:
        forms = [
            form
            for one in _with_folder(path)
            for form in (one, paths.name(one), paths.relative(one, self.base))
        ]
        try:
            globs = [glob_matcher(one, dot=False, extended=True) for one in expand_braces(pattern)]
        except LimitError:
            return False
        return any(matches(form) for matches in globs for form in forms)


def _with_folder(path: str) -> list[str]:
    return [path, paths.parent(path)] if paths.name(path) == SKILL_FILE else [path]


Source = tuple[str, Sequence[Filter]]  # a file or a folder, and what limits it


def is_pattern(entry: str) -> bool:
    return entry.startswith(SIGNS) or "*" in entry or "?" in entry


def listed(run: Run, layer: Layer, key: str) -> Iterator[Source]:
    base, entries = paths.parent(layer.path), strings(layer.table.get(key))
    limits = [Filter(layer, key, base, list(filter(is_pattern, entries)))]
    for entry in (one for one in entries if not is_pattern(one)):
        yield run.use(Folders).locate(entry.strip(), base), limits


def packaged(run: Run, layer: Layer, key: str) -> Iterator[Source]:
    entries = layer.table.get("packages")
    for entry in entries if isinstance(entries, list) else ():
        source = table_at(entry).get("source", entry)
        if not isinstance(source, str) or not (folder := _installed(run, layer, source)):
            continue
        manifest = run.peek_settings(paths.child(folder, "package.json"), parse).get("pi")
        names = strings(manifest.get(key)) if isinstance(manifest, dict) else [key]
        limits = [Filter(layer, "packages", folder, [n for n in names if n.startswith(SIGNS)])]
        if isinstance(chosen := table_at(entry).get(key), list):
            limits.append(Filter(layer, "packages", folder, strings(chosen) or ["!*"]))
        for name in (one for one in names if not one.startswith(SIGNS)):
            yield from ((path, limits) for path in _expanded(run, paths.join(folder, name)))


def _installed(run: Run, layer: Layer, source: str) -> str | None:
    base = paths.parent(layer.path)
    if found := _NPM.match(source):
        folder = paths.join(base, f"npm/node_modules/{found[1]}")
    elif found := _GIT.match(source):
        folder = paths.join(base, f"git/{found[1]}/{found[2].removesuffix('.git')}")
    else:
        return run.use(Folders).locate(source, base)
    if run.tree.is_folder(folder):
        return folder
    what = f"the package {source} is not in {run.show(folder)}, so it is not counted"
    run.leave_out(layer.cause("packages", source), what, "start pi once to install it", LISTS)
    return None


def _expanded(run: Run, path: str) -> list[str]:
    if not (wild := re.search(r"[*?]", path)):
        return [path]
    top = path[: wild.start()].rpartition("/")[0]
    try:
        matches = glob_matcher(path[len(top) + 1 :])
    except LimitError:
        return []
    found = {one for file in walk(run, top, hidden=False) for one in paths.upward(file, top)[:-1]}
    return sorted(one for one in found if matches(paths.relative(one, top)))
