"""Skills: where they are found, which of a name wins, and what the model sees of them."""

import codecs
import re

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError, ParseError
from whyload.formats import javascript
from whyload.harnesses.gemini import header
from whyload.harnesses.gemini.extensions import Extension
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.settings import Settings
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.session import Run

FOLDERS = FACTS.observed(
    "skills",
    "Skills come from extensions, then .gemini/skills and .agents/skills in the home folder, then "
    "the same two in the launch folder only. A later one replaces an earlier one of its name.",
    "skill-folders",
    "skill-shadowing",
    "project-config-is-cwd-only",
)
LAYOUT = FACTS.observed(
    "skills",
    "SKILL.md counts in a skills folder or one level down, hidden folders aside. The frontmatter "
    "names the skill, with a colon turned into a dash.",
    "skill-layout-and-names",
)
REQUIRED = FACTS.observed(
    "frontmatter",
    "A skill needs frontmatter on line one with `name` and `description`. If it is not valid YAML, "
    "those two are read line by line. A BOM, CRLF and UTF-16 do no harm.",
    "skill-frontmatter",
)
LISTING = FACTS.observed(
    "skill listing",
    "Every name and description is listed whole, with no budget. Each activation sends the body, "
    "without imports.",
    "skill-listing-has-no-budget",
    "skill-invocation",
)
SWITCHES = FACTS.observed(
    "skill listing",
    "`disable-model-invocation` is ignored. `skills.disabled` in the settings hides a skill.",
    "skill-invocation-flags",
)

ROOTS = (".gemini/skills", ".agents/skills")
BUILT_IN = ("skill-creator",)
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Skill(Struct, frozen=True):
    path: str
    name: str
    description: str
    body: str

    @property
    def item(self) -> Item:
        return Item(self.path, Kind.SKILL, self.name)


class Skills:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self._enabled: dict[str, Skill] = {}
        self._twins: list[tuple[Skill, Skill]] = []

    def discover(self, extensions: list[Extension]) -> None:
        roots = [paths.child(extension.folder, "skills") for extension in extensions]
        for folder in dict.fromkeys([self.settings.home, self.run.env.cwd]):
            roots += [paths.child(folder, root) for root in ROOTS]
        found = [s for root in roots for path in self._files(root) if (s := self._read(path))]
        winners: dict[str, Skill | None] = dict.fromkeys(BUILT_IN)
        winners |= {skill.name: skill for skill in found}
        self._enabled = {name: s for name, s in winners.items() if s and self._is_enabled(s)}
        for skill in found:
            if (winner := winners[skill.name]) and winner is not skill:
                self._displace(skill, winner)

    def offer(self) -> None:
        for skill in self._enabled.values():
            entry = f"{skill.name}: {skill.description}"
            wrapper = 95 + len(skill.path) + 2 * len(skill.name)
            self.run.offer(skill.item, entry, skill.body, LISTING, wrapper=wrapper)
        for skill, winner in self._twins:
            self.run.merge(skill.item, winner.path, FOLDERS)

    def withhold(self, problem: Problem) -> None:
        for skill in self._enabled.values():
            self.run.reject(skill.item, problem)

    def use(self, name: str) -> None:
        if skill := self._enabled.get(name):
            self.run.send(skill.item, skill.body, Tier.ON_DEMAND, LISTING)
        elif name not in BUILT_IN:
            self.run.refuse_step(f"it has no skill named {name}")

    def _files(self, root: str) -> list[str]:
        tree = self.run.tree
        names = [n for n in tree.listing(root) if not n.startswith(".") and n != "node_modules"]
        folders = [root, *(paths.child(root, name) for name in sorted(names, reverse=True))]
        return [path for folder in folders if tree.entry(path := paths.child(folder, "SKILL.md"))]

    def _read(self, path: str) -> Skill | None:
        item = Item(path, Kind.SKILL)
        if (data := self.run.read_bytes(item)) is None:
            return None
        try:
            parsed = self.run.tree.remember((_parse, path), lambda: _parse(path, _decode(data)))
        except LimitError as error:
            self.run.give_up(item, error)
            return None
        if isinstance(parsed, Problem):
            self.run.reject(item, parsed)
            return None
        return parsed

    def _is_enabled(self, skill: Skill) -> bool:
        settings = self.settings
        if settings.value("skills", "enabled") is False:
            reason, fix = "`skills.enabled` is false", "remove that setting"
            causes = settings.causes("skills", "enabled")
        else:
            causes = tuple(
                layer.cause("skills", "disabled", name)
                for name, layer in settings.union("skills", "disabled").items()
                if name.lower() == skill.name.lower()
            )
            reason, fix = f"`skills.disabled` lists {skill.name}", "take it off that list"
        if causes:
            self.run.reject(skill.item, Problem(Code.DISABLED, reason, fix, causes, SWITCHES))
        return not causes

    def _displace(self, skill: Skill, winner: Skill) -> None:
        if (skill.description, skill.body) == (winner.description, winner.body):
            self._twins.append((skill, winner))
            return
        reason = f"{self.run.show(winner.path)} is also named {skill.name}, and replaces it"
        fix = "change the `name` of one of them, or remove one"
        problem = Problem(Code.SHADOWED, reason, fix, (Cause(winner.path),), FOLDERS)
        self.run.reject(skill.item, problem)


def _decode(data: bytes) -> str:
    encoding = next((name for mark, name in _ENCODINGS if data.startswith(mark)), "utf-8-sig")
    return data.decode(encoding, "replace")


def _parse(path: str, text: str) -> Skill | Problem:
    split = header.split(text)
    if split.header is None:
        return Problem(Code.FRONTMATTER, *header.why_missing(text), fact=REQUIRED)
    fields = _yaml_fields(split.header) or _line_fields(split.header)
    if missing := [key for key in ("name", "description") if key not in fields]:
        reason = f"its frontmatter has no `{missing[0]}`, which is required"
        return Problem(Code.FRONTMATTER, reason, f"add a `{missing[0]}:` line", (), REQUIRED)
    name = re.sub(r'[:\\/<>*?"|]', "-", fields["name"])
    return Skill(path, name, fields["description"], javascript.trim(split.body))


def _yaml_fields(text: str) -> dict[str, str] | None:
    try:
        fields = header.parse(text).fields
    except LimitError:
        raise
    except ParseError:
        return None
    is_complete = all(isinstance(fields.get(key), str) for key in ("name", "description"))
    return fields if is_complete else None


def _line_fields(text: str) -> dict[str, str]:
    """The last `name:` and `description:` at any indent, the latter with its indented lines."""
    fields: dict[str, str] = {}
    continues = False
    for line in re.split(r"\r?\n", text):
        if continues and re.match(r"[ \t]+\S", line):
            fields["description"] = f"{fields['description']} {line.strip()}".strip()
        elif found := re.match(r"\s*(name|description):(.*)", line):
            fields[found[1]], continues = found[2].strip(), found[1] == "description"
        else:
            continues = False
    return fields
