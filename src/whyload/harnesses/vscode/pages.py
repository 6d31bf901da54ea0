"""How VS Code finds and reads a rule, a skill, an agent or a prompt."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar

from whyload import paths
from whyload.errors import LimitError, ParseError
from whyload.formats import yaml12
from whyload.globs import split_commas
from whyload.harnesses._editors import KeyByKey, Pages, read_keys
from whyload.harnesses.vscode.facts import FACTS, docs
from whyload.harnesses.vscode.settings import PROFILE, VSCodeSettings
from whyload.mechanisms.collection import Definition
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import Location, Spot
from whyload.model import Code, Item, Problem
from whyload.regexes import regex
from whyload.runs.run import Run

_HEADER = FACTS.documented(
    "text",
    "Frontmatter starts on line 1, and an unclosed header swallows the whole file. Keys that can "
    "be read count despite errors in others, and booleans are exactly `true` or `false`.",
    docs("custom-instructions"),
    "microsoft/vscode: the prompt file parser, from a copy in another repository",
)

# The profile keeps every kind of file in this one folder, and tells them apart by their endings.
IN_PROFILE = Location(PROFILE, "prompts")

_FIELD = regex(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t#-].*|\r?$))*)", re.MULTILINE)
_OPENING = regex(r"---[ \t]*\r?\n")
_CONSTANTS = {"true": True, "false": False, "": None}


def _value(written: str) -> Any:
    bare = written.strip()
    if "\n" in written.rstrip() or bare.startswith(("'", '"', "[", "{")):
        try:
            return yaml12.parse(f"key:{written}").fields.get("key")
        except LimitError:
            raise
        except ParseError:
            # Such as a list of bare `**/*.ts`, which YAML takes for aliases.
            if bare.startswith("- "):
                return [entry.strip(" \r\"'") for entry in re.findall(r"(?m)^[ \t]*- (.*)", bare)]
            if bare.startswith("[") and bare.endswith("]"):
                return [entry.strip(" \"'") for entry in split_commas(bare[1:-1])]
    bare = bare.partition(" #")[0].rstrip()
    return _CONSTANTS.get(bare, bare)


def _trimmed(key: str, written: str) -> Any:
    value = _value(written)
    return value.strip() or None if isinstance(value, str) else value


HEADER = KeyByKey(fact=_HEADER, parse=lambda header: read_keys(header, _FIELD, _trimmed))


class VSCodePages(Pages):
    setting: ClassVar[str] = ""  # the key that adds folders, and switches them off
    more_roots: ClassVar[tuple[Location, ...]] = ()

    def __init__(self, run: Run) -> None:
        self.settings = run.use(VSCodeSettings)
        super().__init__(run)

    def roots(self) -> Iterable[Spot]:
        spots = self.settings.spots([*self.declared.roots, *self.more_roots], self.setting)
        self._off = [spot for spot, is_on in spots if not is_on]
        return [spot for spot, _ in spots]

    def ending_in(self, root: Spot) -> str:
        """Return what the name of a file has to end in."""
        return self.declared.files.rpartition("*")[2]

    def read(self, item: Item, root: Spot) -> Definition | None:
        ending, fact = self.ending_in(root), self.declared.fact
        if root in self._off:
            self.run.reject(item, self.settings.switched_off(self.setting, fact))
        elif item.path.endswith(ending):
            return super().read(item, root)
        elif root.location != IN_PROFILE:
            reason = f"only names that end in {ending} load from this folder"
            fix = f"rename it to {paths.stem(item.path)}{ending}"
            self.run.reject(item, Problem(Code.MISPLACED, reason, fix, fact=fact))
        return None

    def fault(self, item: Item, page: Page) -> Problem | None:
        if page.header is not None or not _OPENING.match(page.body):
            return None
        reason = "its frontmatter is never closed, and swallows the whole file"
        fix = "end the frontmatter with a line of just ---"
        return Problem(Code.FRONTMATTER, reason, fix, fact=_HEADER)
