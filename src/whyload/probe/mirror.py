"""Paths in a scratch copy. Each is the real one below the box, so the nesting is kept."""

import os
import re
from collections.abc import Callable, Collection

from msgspec.structs import replace

from whyload import paths
from whyload.model import Environment, Scenario, Step, StepKind
from whyload.probe.box import base_variables, matching
from whyload.probe.installed import Installed
from whyload.regexes import regex

GIT_POINTERS = (".git", "gitdir", "commondir")

_PATH_START = r"(?:(?<=file://)|(?<=\(/)|(?<![\w./~-]))"  # a permission rule has Read(//path)

# A colon may be part of a POSIX folder's name, so it counts only before an absolute path.
_BETWEEN_FOLDERS = regex("([,;])" if os.name == "nt" else "(,|:(?=/))")


class Mirror:
    """Translates between real paths and those of a copy that holds `copied`."""

    def __init__(
        self, box: str, real: Environment, installed: Installed, copied: Collection[str] = ()
    ) -> None:
        self.box, self.real, self._installed = box, real, installed
        self._top = paths.child(box, "fs")
        self._copied_paths = _pattern_for({real.root, real.home} - {"/"}, copied)
        # A folder that is named after a checkout's path is renamed along with it.
        self._renamed: dict[str, str] = {}
        key_of = installed.driver.folder_key
        checkouts = {real.root, *(p.partition("/.git/")[0] for p in copied if "/.git/" in p)}
        keys = [(key_of(folder), key_of(self.inside(folder))) for folder in checkouts]
        self._renamed = {f"/{then}/": f"/{now}/" for then, now in keys if then}

    def inside(self, path: str) -> str:
        path = paths.join("/", path.replace(":", "", 1) if os.name == "nt" else path) + "/"
        for then, now in self._renamed.items():
            path = path.replace(then, now)
        return paths.join(self._top, path.strip("/") or ".")

    def outside(self, path: str) -> str:
        if not paths.is_within(path, self._top):
            return path
        rest = self.restored(path).lstrip("/")
        return f"{rest[:1]}:{rest[1:]}" if os.name == "nt" else f"/{rest}"

    def restored(self, text: str) -> str:
        """Put the real paths back into text from the copy."""
        for then, now in self._renamed.items():
            text = text.replace(now, then)
        return text.replace(self._top, "")

    def repointed(self, path: str, text: str) -> str:
        """Make the absolute paths in a file's text lead into the copy."""
        if paths.name(path) in GIT_POINTERS:
            return re.sub(r"(?m)(?:^|(?<=^gitdir: ))(?:\w:)?/.*", lambda m: self.inside(m[0]), text)
        is_prose = path.lower().endswith(".md")  # where a longer path could move a cut

        def moved(found: re.Match[str]) -> str:
            is_import = text[found.start() - 1 : found.start()] == "@"
            return self.inside(found[0]) if is_import or not is_prose else found[0]

        return self._copied_paths.sub(moved, text)

    def environment(self) -> Environment:
        real, installed, home = self.real, self._installed, self.inside(self.real.home)
        passed = matching(real.variables, installed.passed_variables)
        for name in passed.keys() - set(installed.harness.home_variables):
            passed[name] = self.repointed(name, passed[name])
        for name in passed.keys() & set(installed.harness.home_variables):
            parts = _BETWEEN_FOLDERS.split(passed[name])
            parts[::2] = [self.inside(paths.join(real.cwd, one.strip())) for one in parts[::2]]
            passed[name] = "".join(parts) if passed[name] else ""
        variables = base_variables(real.variables, self.box, home) | passed
        root, cwd = self.inside(real.root), self.inside(real.cwd)
        return replace(real, root=root, cwd=cwd, home=home, variables=variables)

    def scenario(self, real: Scenario) -> Scenario:
        moved = relocated(real, self.inside, lambda command: self.repointed("command", command))
        return replace(moved, prompt=self.repointed("prompt", real.prompt))


def relocated(
    scenario: Scenario, move: Callable[[str], str], reword: Callable[[str], str] = str
) -> Scenario:
    """`move` changes the path of each touch, and `reword` the command of each shell step."""

    def changed(step: Step) -> Step:
        if step.kind is StepKind.SHELL:
            return Step(step.kind, reword(step.target))
        return Step(step.kind, move(step.target)) if step.touches_file else step

    return replace(scenario, steps=tuple(map(changed, scenario.steps)))


def _pattern_for(roots: set[str], copied: Collection[str]) -> re.Pattern[str]:
    """Anything under `roots`. Elsewhere only what was copied: /usr/bin/env has to stay itself."""
    outer = {
        above
        for path in copied
        if not any(paths.is_within(path, root) for root in roots)
        for above in paths.upward(path)
        if not any(paths.is_within(root, above) for root in roots)
    }
    forms = [rf"{re.escape(root)}(?![\w.-])" for root in roots]
    forms += [rf"{re.escape(path)}(?!/?[\w.-])" for path in outer - {"/"}]
    either = "|".join(sorted(forms, key=len, reverse=True)) or "(?!)"
    return re.compile(rf"{_PATH_START}(?:{either})")
