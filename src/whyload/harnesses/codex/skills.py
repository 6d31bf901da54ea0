"""Finding skills, and the switches that hide them."""

from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.settings import dig
from whyload.harnesses.codex import plugins, skill_file, skill_policy
from whyload.harnesses.codex.config import Config, Layer
from whyload.harnesses.codex.facts import FACTS, SOURCE
from whyload.harnesses.codex.skill_policy import Policy
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.tree import Entry, Tree

DISCOVERY = FACTS.observed(
    "skills",
    "Skills come from .agents/skills and .codex/skills, in each folder from the root to the launch "
    "folder and at home, down to six folders deep and not in hidden ones. Equal names all stay.",
    *("skill-folders", "skill-chain", "skill-depth", "skill-duplicates"),
)
WIDTH = FACTS.documented(
    "skills", "The search of a skills folder is breadth first, and ends at 2,000 folders.", SOURCE
)
LINKS = FACTS.observed(
    "skills",
    "A linked skill folder is followed and counts once. A SKILL.md that is a link is skipped.",
    "skill-symlinks",
)
PREFIX = FACTS.observed(
    "skills",
    "A plugin manifest above a skill, even Claude Code's or Cursor's, renames it to PLUGIN:NAME.",
    *("skill-plugin-prefix", "skill-plugin-manifests"),
)
SWITCHES = FACTS.observed(
    "skills",
    "`allow_implicit_invocation: false` in agents/openai.yaml unlists a skill, and "
    "[[skills.config]] in the user's config disables one. `disable-model-invocation` does nothing.",
    *("skill-switches", "skill-yaml"),
)

_ROOTS = ("/.agents/skills/", "/.codex/skills/")
MAX_DEPTH = 6
MAX_FOLDERS = 2000
SYSTEM, PROJECT, USER = 1, 2, 3  # the order of the listing


class Skill(Struct, frozen=True):
    item: Item
    name: str
    description: str
    text: str
    root: str
    rank: int
    real_path: str
    policy: Policy
    foreign_switch: int | None  # the line of a `disable-model-invocation: true`


Switch = tuple[str, bool, Cause]  # a skill's name or real path, whether it is on, and where
Found = Skill | tuple[Item, Problem | LimitError]


class Finder:
    def __init__(self, config: Config) -> None:
        self.config, self.run, self.tree = config, config.run, config.run.tree
        self.twins: list[tuple[Item, str]] = []  # other paths to a skill that is kept
        self._all_switches = [(la, switch) for la in config.layers for switch in self.switches(la)]

    def find(self) -> list[Skill]:
        """The enabled skills, in the listing's order."""
        kept: dict[str, Skill] = {}
        switches = [switch for layer, switch in self._all_switches if not layer.in_project]
        for root, rank in self._roots().items():
            for found in self._scan(root, rank):
                if not isinstance(found, Skill):
                    self._reject(*found)
                elif off := switches and self.switched_off(found, switches):
                    self.run.reject(found.item, off)
                elif (first := kept.setdefault(found.real_path, found)) is not found:
                    self.twins.append((found.item, first.item.path))
        self._notice_additions(kept)
        return sorted(kept.values(), key=lambda s: (s.rank, s.name, s.real_path.split("/")))

    def _notice_additions(self, kept: dict[str, Skill]) -> None:
        for _, (selector, enabled, cause) in self._all_switches:
            is_unseen = selector not in kept and not self.run.ledger.at(selector)
            is_skill = selector.endswith("/SKILL.md") and self.tree.is_file(selector)
            is_elsewhere = not any(root in selector for root in (*_ROOTS, "/plugins/", "/.system/"))
            if enabled and is_unseen and is_skill and is_elsewhere:
                reason = f"[[skills.config]] adds no skill, so not {self.run.show(selector)}"
                fix = "link its folder into .agents/skills"
                problem = Problem(Code.UNKNOWN_KEY, reason, fix, (), SWITCHES)
                self.run.notice(cause.path, cause.line, problem)

    def _roots(self) -> dict[str, int]:
        config = self.config
        roots = {paths.child(f, ".codex/skills"): PROJECT for f in reversed(config.chain)}
        roots[paths.child(config.home, "skills")] = USER
        roots[paths.child(self.run.env.home, ".agents/skills")] = USER
        roots[paths.child(config.system, "skills")] = SYSTEM
        for plugin in plugins.enabled(config):
            roots |= dict.fromkeys(plugin.parts("skills", "skills"), USER)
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

    def switches(self, layer: Layer) -> Iterator[Switch]:
        for entry in dig(layer.table, "skills", "config") or []:
            name, path = entry.get("name"), entry.get("path")
            if isinstance(path, str) and name is None:
                selector = self.tree.resolve(self.config.path_in(layer, path))
            else:
                selector = name.strip() if isinstance(name, str) and path is None else None
            if not selector:
                continue
            cause = self.config.place(layer, "skills", name or path)
            if path and self.tree.is_folder(selector):
                reason = "a [[skills.config]] path that names a folder has no effect"
                problem = Problem(Code.BAD_CONFIG, reason, "end it in /SKILL.md", (), SWITCHES)
                self.run.notice(cause.path, cause.line, problem)
            yield selector, entry["enabled"], cause

    def idle_switch(self, skill: Skill) -> Problem | None:
        """An entry that was meant to disable a skill which is listed all the same."""
        for layer, (selector, enabled, cause) in self._all_switches:
            if enabled:
                continue
            if selector == paths.parent(skill.real_path):
                why, fix = "names its folder", "end that path in /SKILL.md"
            elif layer.in_project and selector in (skill.name, skill.real_path):
                why, fix = "is in a project's config", "move that entry to ~/.codex/config.toml"
            else:
                continue
            reason = f"the [[skills.config]] entry that would disable it {why}, and has no effect"
            return Problem(Code.BAD_CONFIG, reason, fix, (cause,), SWITCHES)
        return None

    def switched_off(self, skill: Skill, switches: list[Switch]) -> Problem | None:
        for selector, enabled, cause in reversed(switches):
            if selector in (skill.name, skill.real_path):
                reason = f"[[skills.config]] in {self.run.show(cause.path)} disables it"
                problem = Problem(Code.DISABLED, reason, "remove that entry", (cause,), SWITCHES)
                return None if enabled else problem
        return None


def _searched(tree: Tree, root: str) -> list[str]:
    """The folders that are looked into, breadth first."""
    queue, seen = [(root, 0)], {tree.resolve(root)}
    for folder, depth in queue:
        for name, entry in sorted(tree.listing(folder).items()) if depth < MAX_DEPTH else ():
            if entry is Entry.FILE or name.startswith(".") or len(queue) >= MAX_FOLDERS:
                continue
            path = paths.child(folder, name)
            if tree.is_folder(path) and (real := tree.resolve(path)) not in seen:
                seen.add(real)
                queue.append((path, depth + 1))
    return [folder for folder, _ in queue]


def _skills_in(tree: Tree, root: str, rank: int) -> Iterator[Found]:
    for name, entry in tree.listing(root).items():
        if entry is Entry.LINK and not tree.exists(path := paths.child(root, name)):
            reason, fix = "it is a symlink that dangles or loops", "point it at a skill folder"
            yield Item(path, Kind.SKILL, name), Problem(Code.UNREADABLE, reason, fix)
    for folder in _searched(tree, root):
        if "SKILL.md" not in tree.listing(folder):
            continue
        path = paths.child(folder, "SKILL.md")
        item = Item(path, Kind.SKILL, paths.name(folder))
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
    header = skill_file.parse(item.path, paths.name(paths.parent(real)), data)
    if isinstance(header, Problem):
        return item, header
    policy = skill_policy.read(tree, paths.parent(item.path))
    if policy.excludes:
        reason, fix = "`products` in its agents/openai.yaml leaves Codex out", "add codex to it"
        return item, Problem(Code.DISABLED, reason, fix, (policy.excludes,), SWITCHES)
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
        policy=policy,
        foreign_switch=header.lines[foreign] if header.fields.get(foreign) is True else None,
    )


def _plugin_at(tree: Tree, folder: str) -> str | None:
    """The name in the nearest plugin manifest at or above `folder`."""

    def look() -> str | None:
        if (manifest := plugins.manifest_in(tree, folder)) is not None:
            name = manifest.get("name")
            return name if isinstance(name, str) and name.strip() else paths.name(folder)
        above = paths.parent(folder)
        return None if above == folder else _plugin_at(tree, above)

    return tree.remember((_plugin_at, folder), look)


def why_unread(tree: Tree, path: str) -> Problem | None:
    """Why a SKILL.md is not found, where a skills folder holds it."""
    for root in _ROOTS:
        owner, _, below = path.partition(root)
        folders = below.split("/")[:-1]
        if any(folder.startswith(".") for folder in folders):
            reason, fix = "hidden folders are not searched", "drop the dot from the folder's name"
            return Problem(Code.MISPLACED, reason, fix, (Cause(path),), DISCOVERY)
        if len(folders) > MAX_DEPTH:
            reason = f"it is more than {MAX_DEPTH} folders below {root.strip('/')}"
            return Problem(Code.MISPLACED, reason, "move it up", (Cause(path),), DISCOVERY)
        top = owner + root.rstrip("/")
        if folders and path.endswith("/SKILL.md") and len(_searched(tree, top)) >= MAX_FOLDERS:
            reason = f"the search of {root.strip('/')} ends at {MAX_FOLDERS:,} folders, before it"
            fix = "move bulky folders, such as node_modules, out of there"
            return Problem(Code.CUT, reason, fix, (Cause(top),), WIDTH)
    return None
