"""What rules, skills and workflows share: their frontmatter, their names and their off switch."""

import re
from collections.abc import Iterable, Iterator
from typing import ClassVar

from whyload import paths
from whyload.formats import javascript, strict_yaml
from whyload.formats.settings import parse_json
from whyload.harnesses.cline.facts import FACTS
from whyload.mechanisms.collection import Definition, Definitions
from whyload.mechanisms.headers import Header, Page
from whyload.mechanisms.locations import Spot
from whyload.model import Cause, Code, Item, Problem
from whyload.regexes import regex
from whyload.runs.reading import blank

STRICT = FACTS.observed(
    "frontmatter",
    "Frontmatter is optional, and a BOM and CRLF do no harm. Invalid YAML, a key of the wrong type "
    "or an empty body drops the file, AGENTS.md too. `disabled: true` and `enabled: false` switch "
    "it off.",
    "rule-frontmatter",
    "broken-agents-md",
    "yaml-edges",
    "skill-files",
)

_FENCES = regex(r"---\r?\n(?P<header>.*?\n)---\r?\n?", re.DOTALL)
HEADER = Header(fact=STRICT, fences=_FENCES, parse=strict_yaml.parse_header)
MANAGED = ".cline"  # each folder in it that has a managed.json holds an organization's files

_PROSE = (".md", ".markdown", ".txt")


def stem(path: str) -> str:
    return paths.name(path).rpartition(".")[0] or paths.name(path)


class Pages(Definitions):
    text_keys: ClassVar[tuple[str, ...]] = ("name",)
    managed_name: ClassVar[str]  # of its file or folder in a managed folder

    def roots(self) -> Iterator[Spot]:
        spots = list(super().roots())
        yield from spots
        run, usual = self.run, next(spot for spot in spots if spot.location.anchor.in_project)
        top = paths.child(usual.folder, MANAGED)
        for name in sorted(run.tree.listing(top), key=javascript.locale_key):
            if run.peek_settings(f"{top}/{name}/managed.json", _as_present):
                yield Spot(f"{top}/{name}/{self.managed_name}", usual.folder, usual.location)

    def files_in(self, root: str) -> Iterable[str]:
        """A root may be one file. A folder's files come in the file system's order."""
        tree = self.run.tree
        found = [root] if tree.is_file(root) else tree.walk(root, depth=0)
        return [p for p in found if p.lower().endswith(_PROSE) or paths.name(p) == ".clinerules"]

    def fault(self, item: Item, page: Page) -> Problem | None:
        if problem := super().fault(item, page):
            return problem
        if not javascript.trim(page.body):
            return blank(STRICT)
        for key in (*self.text_keys, _switch_of(page)):
            kind, wanted = (str, "text") if key in self.text_keys else (bool, "true or false")
            if not isinstance(page.fields.get(key), kind | None):
                reason, cause = f"`{key}` has to be {wanted}", Cause(item.path, page.lines.get(key))
                return Problem(Code.FRONTMATTER, reason, f"correct `{key}`", (cause,), STRICT)
        return None

    def key_of(self, definition: Definition) -> str:
        return definition.name.lower()

    def why_off(self, definition: Definition) -> Problem | None:
        page, key = definition.page, _switch_of(definition.page)
        if page.fields.get(key) is not (key == "disabled"):
            return None
        reason = f"its frontmatter has `{key}: {str(page.fields[key]).lower()}`"
        causes = (Cause(definition.path, page.lines.get(key)),)
        return Problem(Code.DISABLED, reason, "remove that line", causes, STRICT)


def _switch_of(page: Page) -> str:
    return "enabled" if page.fields.get("disabled") is None else "disabled"


def _as_present(text: str) -> dict[str, object]:
    """Tell a JSON object, even an empty one, from a missing file."""
    return {"manifest": parse_json(text)}
