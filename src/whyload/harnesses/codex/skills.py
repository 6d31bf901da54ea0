"""Finding skills, and the switches that hide them."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError, ParseError
from whyload.formats import yaml12
from whyload.formats.settings import dig, line_of, parse_json
from whyload.harnesses.codex import skill_file
from whyload.harnesses.codex.config import Config
from whyload.harnesses.codex.facts import FACTS
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.tree import Tree

DISCOVERY = FACTS.observed(
    "skills",
    "Skills come from .agents/skills and .codex/skills, in each folder from the root to the launch "
    "folder and at home, down to six folders deep and not in hidden ones. Equal names all stay.",
    *("skill-folders", "skill-chain", "skill-depth", "skill-duplicates"),
)
LINKS = FACTS.observed(
    "skills",
    "A linked skill folder is followed and counts once. A SKILL.md that is a link is skipped.",
    "skill-symlinks",
)
PREFIX = FACTS.observed(
    "skills",
    "A plugin manifest above a skill, even Claude Code's, renames it to PLUGIN:NAME.",
    "skill-plugin-prefix",
)
SWITCHES = FACTS.observed(
    "skills",
    "`allow_implicit_invocation: false` in agents/openai.yaml unlists a skill, and "
    "[[skills.config]] in the user's config disables one. `disable-model-invocation` does nothing.",
    "skill-switches",
)

MAX_DEPTH = 6
SYSTEM, PROJECT, USER = 1, 2, 3  # the order of the listing
_MANIFESTS = (".codex-plugin/plugin.json", ".claude-plugin/plugin.json")
_IMPLICIT = "allow_implicit_invocation"


class Skill(Struct, frozen=True):
    item: Item
    name: str
    description: str
    text: str
    root: str
    rank: int
    real_path: str
    unlisted_by: Cause | None
    foreign_switch: int | None  # the line of a `disable-model-invocation: true`


Found = Skill | tuple[Item, Problem | LimitError]


class Finder:
    def __init__(self, config: Config) -> None:
        self.config, self.run, self.tree = config, config.run, config.run.tree
        self.twins: list[tuple[Item, str]] = []  # other paths to a skill that is kept

    def find(self) -> list[Skill]:
        """The enabled skills, in the listing's order."""
        kept: dict[str, Skill] = {}
        switches = self._switches()
        for root, rank in self._roots().items():
            for found in self._scan(root, rank):
                if not isinstance(found, Skill):
                    self._reject(*found)
                elif off := switches and self._switched_off(found, switches):
                    self.run.reject(found.item, off)
                elif (first := kept.setdefault(found.real_path, found)) is not found:
                    self.twins.append((found.item, first.item.path))
        return sorted(kept.values(), key=lambda s: (s.rank, s.name, s.real_path.split("/")))

    def _roots(self) -> dict[str, int]:
        config = self.config
        roots = {paths.child(f, ".codex/skills"): PROJECT for f in reversed(config.chain)}
        roots[paths.child(config.home, "skills")] = USER
        roots[paths.child(self.run.env.home, ".agents/skills")] = USER
        roots[paths.child(config.system, "skills")] = SYSTEM
        for folder in config.chain:
            roots.setdefault(paths.child(folder, ".agents/skills"), PROJECT)
        return roots

    def _reject(self, item: Item, why: Problem | LimitError) -> None:
        if isinstance(why, Problem):
            self.run.reject(item, why)
        else:
            self.run.give_up(item, why)

    def _scan(self, root: str, rank: int) -> list[Found]:
        tree = self.tree
        return tree.remember((_skills_in, root, rank), lambda: list(_skills_in(tree, root, rank)))

    def _switches(self) -> list[tuple[str, bool, Cause]]:
        """The user's [[skills.config]] entries: a name or a real path, and whether it is on."""
        switches = []
        for layer in self.config.layers:
            for entry in [] if layer.in_project else dig(layer.table, "skills", "config") or []:
                name, path = entry.get("name"), entry.get("path")
                if isinstance(path, str) and name is None:
                    selector = self.tree.resolve(self.config.path_in(layer, path))
                else:
                    selector = name.strip() if isinstance(name, str) and path is None else None
                if selector:
                    cause = self.config.place(layer, "skills", name or path)
                    switches.append((selector, entry.get("enabled") is not False, cause))
        return switches

    def _switched_off(
        self, skill: Skill, switches: list[tuple[str, bool, Cause]]
    ) -> Problem | None:
        for selector, enabled, cause in reversed(switches):
            if selector in (skill.name, skill.real_path):
                reason = f"[[skills.config]] in {self.run.show(cause.path)} disables it"
                problem = Problem(Code.DISABLED, reason, "remove that entry", (cause,), SWITCHES)
                return None if enabled else problem
        return None


def _skills_in(tree: Tree, root: str, rank: int) -> Iterator[Found]:
    for path in tree.walk(root, depth=MAX_DEPTH, hidden=False, order=str):
        if not path.endswith("/SKILL.md"):
            if tree.is_link(path) and paths.parent(path) == root and not tree.exists(path):
                reason, fix = "it is a symlink that dangles or loops", "point it at a skill folder"
                yield Item(path, Kind.SKILL), Problem(Code.UNREADABLE, reason, fix)
            continue
        item = Item(path, Kind.SKILL, paths.name(paths.parent(path)))
        if tree.is_link(path):
            reason = "it is a symlink, and only linked folders are followed"
            fix = "link the skill's whole folder, or copy the file"
            yield item, Problem(Code.LINK_REFUSED, reason, fix, (), LINKS)
            continue
        try:
            yield _read(tree, item, root, rank)
        except OSError as error:
            reason = f"it cannot be read: {error.strerror}"
            yield item, Problem(Code.UNREADABLE, reason, "make it a readable file")
        except LimitError as error:
            yield item, error


def _read(tree: Tree, item: Item, root: str, rank: int) -> Found:
    data, real = tree.read(item.path), tree.resolve(item.path) or item.path
    header = skill_file.parse(real, data)
    if isinstance(header, Problem):
        causes = tuple(Cause(item.path, cause.line) for cause in header.causes)
        return item, Problem(header.code, header.reason, header.fix, causes, header.fact)
    plugin = _plugin_at(tree, paths.parent(real))
    name = f"{plugin}:{header.name}" if plugin else header.name
    foreign = "disable-model-invocation"
    return Skill(
        item=Item(item.path, Kind.SKILL, name),
        name=name,
        description=header.description,
        text=data.decode(),
        root=root,
        rank=rank,
        real_path=real,
        unlisted_by=_explicit_only(tree, paths.parent(item.path)),
        foreign_switch=header.lines[foreign] if header.fields.get(foreign) is True else None,
    )


def _plugin_at(tree: Tree, folder: str) -> str | None:
    """The name in the nearest plugin manifest at or above `folder`."""

    def look() -> str | None:
        for manifest in _MANIFESTS:
            if manifest.partition("/")[0] in tree.listing(folder):
                with suppress(ParseError):
                    text = tree.text(paths.child(folder, manifest)) or ""
                    if isinstance(name := parse_json(text).get("name", ""), str):
                        return name if name.strip() else paths.name(folder)
        above = paths.parent(folder)
        return None if above == folder else _plugin_at(tree, above)

    return tree.remember((_plugin_at, folder), look)


def _explicit_only(tree: Tree, folder: str) -> Cause | None:
    path = paths.child(folder, "agents/openai.yaml")
    if "agents" in tree.listing(folder) and _IMPLICIT in (text := tree.text(path) or ""):
        with suppress(ParseError):
            if dig(yaml12.parse(text).value, "policy", _IMPLICIT) is False:
                return Cause(path, line_of(text, _IMPLICIT))
    return None


def why_unread(path: str) -> Problem | None:
    """Why a SKILL.md is not found, where a skills folder holds it."""
    for root in ("/.agents/skills/", "/.codex/skills/"):
        folders = path.partition(root)[2].split("/")[:-1]
        if any(folder.startswith(".") for folder in folders):
            reason, fix = "hidden folders are not searched", "drop the dot from the folder's name"
            return Problem(Code.MISPLACED, reason, fix, (Cause(path),), DISCOVERY)
        if len(folders) > MAX_DEPTH:
            reason = f"it is more than {MAX_DEPTH} folders below {root.strip('/')}"
            return Problem(Code.MISPLACED, reason, "move it up", (Cause(path),), DISCOVERY)
    return None
