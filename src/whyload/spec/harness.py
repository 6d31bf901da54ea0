"""The declaration of a harness, and all that follows from it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from whyload.mechanisms import locations
from whyload.mechanisms.base import Mechanism, Row, as_code
from whyload.mechanisms.chain import Chain
from whyload.mechanisms.collection import Collection
from whyload.mechanisms.compaction import Compaction
from whyload.mechanisms.hook_system import HookSystem
from whyload.mechanisms.locations import Home
from whyload.mechanisms.plugins import PluginStore
from whyload.mechanisms.servers import ServerTable
from whyload.mechanisms.session import Session
from whyload.mechanisms.settings import Layers
from whyload.mechanisms.shell_tool import ShellTool
from whyload.model import THIS_PLATFORM, Basis, Fact, Kind, Platform
from whyload.spec.facts import Facts
from whyload.spec.program import Program
from whyload.spec.versions import (
    ByPlatform,
    ByVersion,
    Change,
    Standing,
    in_order,
    standing,
    transformed,
)
from whyload.tree import Tree

SHARED_FILE = "AGENTS.md"
_TOPICS = {Kind.RULE: "rules", Kind.SKILL: "skills", Kind.AGENT: "agents", Kind.PROMPT: "commands"}


def is_private_name(file: str) -> bool:
    """By convention such a file is one person's, and is not committed."""
    return ".local." in file or ".override." in file


class Place(Struct, frozen=True):
    """Where a harness reads one kind of file: a glob from the folder that the file belongs to."""

    kind: Kind
    pattern: str
    has_common_name: bool = False  # a file of its name in another folder is no slip

    @property
    def folder(self) -> str:
        """The fixed leading folders: `.claude/rules` of `.claude/rules/**/*.md`."""
        return self.pattern.partition("*")[0].rpartition("/")[0]

    def path_for(self, name: str) -> str:
        """Say where a primitive of this name would go."""
        return self.pattern.replace("**/SKILL", "*/SKILL").replace("**/", "").replace("*", name)


class Cost(Struct, frozen=True):
    """The first request of an empty project, with the default model."""

    tokens: int  # of a headless run
    model: str
    fact: Fact
    interactive: int = 0  # what a session in a terminal adds, where that is recorded


class PromptHook(Struct, frozen=True, kw_only=True):
    """How to add text to a prompt from a hook."""

    event: str
    cap: int  # the bytes of output that pass whole
    is_nested: bool = True  # under hookSpecificOutput
    expands_slash: bool = False  # it sends a skill itself when the prompt opens with /name
    mention_mark: str = ""  # it sends a skill itself wherever the prompt has this and its name
    # Another harness may run this one's hooks and not hear the answer. It sets this variable,
    # which a child of it inherits, and its events lack this key.
    foreign_variable: str = ""
    own_key: str = ""


class Harness(Struct, frozen=True, kw_only=True, dict=True):
    id: str
    name: str
    basis: Basis
    facts: Facts
    program: Program | None = None
    parent: str | None = None  # the harness that this one is a fork of
    parent_version: str | None = None
    # Words that stand in braces in its paths, such as {dir}, so that a fork can change them.
    names: Mapping[str, str] = {}
    is_launched_in_folder: bool = True  # as an editor is not

    home: Home | None = None
    settings: Layers | None = None
    instructions: Chain
    rules: Collection | None = None
    skills: Collection | None = None
    agents: Collection | None = None
    commands: Collection | None = None
    plugins: PluginStore | None = None
    hooks: HookSystem | None = None
    servers: ServerTable | None = None
    shell: ShellTool | None = None
    compaction: Compaction | None = None
    cost: Cost | None = None

    session: type[Session] = Session
    quirks: tuple[type[Mechanism], ...] = ()  # each takes the place of what it subclasses

    # Paths that it reads and that belong to another harness or to all, so are no sign of this one.
    borrows: tuple[str, ...] = (".agents",)
    more_signs: tuple[str, ...] = ()
    more_places: tuple[Place, ...] = ()  # that only a quirk reads

    prompt_hook: PromptHook | None = None
    is_opt_in: bool = False  # an install serves it only when asked to by name
    leads_catalog: bool = False  # in the runtime, its skills and agents shadow their namesakes
    # Whether a file in a skill's folder, beside its frontmatter, hides the skill from the model.
    hides_skill: Callable[[Tree, str], bool] | None = None

    # `at` fills these in.
    version: str | None = None
    changed_in: tuple[str, ...] = ()  # the versions in which anything changed, oldest first

    # Versions and forks

    def has(self, change: Change) -> bool:
        """Say whether this version is one with the change."""
        known = self._has_by_identity  # each launch asks, and a change is slow to hash
        if id(change) not in known:
            is_own = any(change is own for own in self.facts.changes)
            version = self.version if is_own else self.parent_version
            known[id(change)] = version is None or in_order(version) >= in_order(change.version)
        return known[id(change)]

    @cached_property
    def _has_by_identity(self) -> dict[int, bool]:
        return {}

    @property
    def standing(self) -> Standing | None:
        """None for a harness of which no version was recorded."""
        recorded = self.facts.recorded
        return standing(self.version, recorded) if self.version and recorded else None

    def at(self, version: str | None = None, platform: Platform = THIS_PLATFORM) -> "Harness":
        """Give each value as it is in one version, by default the newest, and on one platform."""

        version = version or self.facts.version
        changed_in = {change.version for change in self.facts.changes}

        def settled(value: Any) -> Any:
            while isinstance(value, ByVersion | ByPlatform):
                changed_in.update(value.since if isinstance(value, ByVersion) else ())
                value = (
                    value.at(version) if isinstance(value, ByVersion) else value.values[platform]
                )
            if type(value) is str and "{" in value:
                for name, word in self.names.items():
                    value = value.replace(f"{{{name}}}", word)
            return value

        plain = transformed(self, settled)
        return replace(plain, version=version, changed_in=tuple(sorted(changed_in, key=in_order)))

    def derive(self, version: str, **changes: Any) -> "Harness":
        """Declare a fork of this harness as it was in `version`. It needs facts of its own."""
        facts: Facts = changes["facts"]

        def inherited(value: Any) -> Any:
            return facts.as_known_here(value) if isinstance(value, Fact) else value

        def pinned(value: Any) -> Any:
            return pinned(value.at(version)) if isinstance(value, ByVersion) else value

        changes = {"program": None} | changes
        fork = replace(transformed(self, pinned), parent=self.id, parent_version=version, **changes)
        return transformed(fork, inherited)

    # What follows from the declaration

    @cached_property
    def collections(self) -> dict[Kind, Collection]:
        declared = self.rules, self.skills, self.agents, self.commands
        return {kind: one for kind, one in zip(_TOPICS, declared, strict=True) if one}

    @cached_property
    def replacements(self) -> dict[type, type[Mechanism]]:
        """For each kind of mechanism that a quirk replaces, that quirk. A later one wins."""
        return {base: quirk for quirk in self.quirks for base in quirk.__mro__}

    @cached_property
    def places(self) -> tuple[Place, ...]:
        """Where it reads a project's files. The first place of a kind is the one to recommend."""
        return tuple(dict.fromkeys([*self._declared_places(), *self.more_places]))

    def _declared_places(self) -> Iterator[Place]:
        chain = self.instructions
        names = [*filter(None, [chain.usual]), *chain.names]
        yield from (Place(Kind.INSTRUCTION, name) for name in names)
        for kind, collection in self.collections.items():
            roots = locations.in_project(collection.roots)
            yield from (Place(kind, f"{root}/{collection.files}") for root in roots)
        settings = locations.in_project(self.settings.files) if self.settings else []
        yield from (Place(Kind.SETTINGS, file) for file in settings)
        for kind, declared in ((Kind.HOOK, self.hooks), (Kind.MCP, self.servers)):
            if declared:
                files = [*locations.in_project(declared.files), *settings[: declared.in_settings]]
                yield from (Place(kind, file) for file in files)

    @cached_property
    def signs(self) -> tuple[str, ...]:
        """The paths in a project that show this harness to be in use."""
        fixed = (place.folder if "*" in place.pattern else place.pattern for place in self.places)
        covered = (*self.borrows, *self.more_signs)
        own = (path for path in fixed if not _is_under(path, covered))
        return tuple(dict.fromkeys([*own, *self.more_signs]))

    def claims(self, written: str) -> bool:
        """Say whether a path, from the folder that it belongs to, is this vendor's alone."""
        return written != SHARED_FILE and _is_under(written, self.signs)

    def folders_for(self, kind: Kind, *, personal: bool) -> list[str]:
        """List the folders to write a kind of primitive to, from the project or the home folder."""
        roots = self.collections[kind].roots if kind in self.collections else ()
        return locations.from_home(roots, self.home) if personal else locations.in_project(roots)

    @property
    def home_variables(self) -> tuple[str, ...]:
        """The variables that move its personal files, and so are left out with the home folder."""
        return self.home.variables if self.home else ()

    @property
    def scope_key(self) -> str | None:
        """The frontmatter key that limits a rule to some files."""
        return self.rules.scoping.key if self.rules and self.rules.scoping else None

    @property
    def loads_on_touch(self) -> bool:
        return bool(self.instructions.nested or self.scope_key)

    @property
    def expands_imports(self) -> bool:
        return self.instructions.imports is not None

    def can_import(self, host: str, target: str) -> bool:
        imports = self.instructions.imports
        return imports is not None and imports.can_bring(host, target)

    def rows(self) -> Iterator[Row]:
        """Give its values, for the table that compares the harnesses."""
        yield from self.instructions.rows()
        for kind, collection in self.collections.items():
            yield from collection.rows(_TOPICS[kind])
            if more := [place.pattern for place in self.more_places if place.kind is kind]:
                yield Row(f"{_TOPICS[kind]}: also", as_code(more), collection.fact)
        for declared in (self.settings, self.plugins, self.hooks, self.servers):
            yield from declared.rows() if declared else ()
        for later in (self.shell, self.compaction):
            yield from later.rows() if later else ()
        if cost := self.cost:
            tokens = f"{cost.tokens + cost.interactive:,} tokens"
            headless = f" ({cost.tokens:,} headless)" if cost.interactive else ""
            yield Row("cost: own prompt and tools", tokens + headless, cost.fact)


def _is_under(path: str, tops: tuple[str, ...]) -> bool:
    return f"{path}/".startswith(_as_folders(tops))


@cache
def _as_folders(tops: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{top}/" for top in tops)
