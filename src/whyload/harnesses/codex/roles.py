"""Agent roles: what `spawn_agent` offers, and the instructions that a child gets."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.errors import ParseError
from whyload.formats.settings import Table, strings, table_at
from whyload.harnesses.codex import models, schema
from whyload.harnesses.codex.config import Config, in_each_layer
from whyload.harnesses.codex.facts import FACTS
from whyload.harnesses.codex.keys import CONFIG_KEYS
from whyload.harnesses.codex.models import Spawning
from whyload.harnesses.codex.schema import Flaw
from whyload.harnesses.codex.toml import parse_config
from whyload.mechanisms.callables import Agents
from whyload.mechanisms.collection import Clash, Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import Spot
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import OffIfFalse, switched_off
from whyload.model import Cause, Code, Item, Kind, Problem, Status
from whyload.runs.naming import name_in
from whyload.runs.reading import read_parsed
from whyload.wording import nearest

DISCOVERY = FACTS.observed(
    "agents",
    "Roles are TOML files at any depth in .codex/agents, or [agents.NAME] tables, and the project "
    "beats the home folder. A file needs name, description and developer_instructions. One unknown "
    "key or invalid setting drops it.",
    *("agent-folders", "agent-required-keys", "agent-overlays", "agent-wrong-values"),
)
BY_MODEL = FACTS.observed(
    "agents",
    "gpt-5.5 and gpt-5.6-luna see the roles only after a tool search, and a child on an older "
    "model never does. `enabled = false` under [agents] removes them.",
    *("agent-child-settings", "agent-tool-deferred", "switched-off"),
)
CHILD = FACTS.observed(
    "agents",
    "Descriptions are in the first request. A child gets the skills and AGENTS.md again, with the "
    "role's developer_instructions in place of the parent's. A role can also withhold skills.",
    *("agent-role", "agent-child-settings"),
)

BODY = "developer_instructions"
_NICKNAMES = "nickname_candidates"
_KEYS = CONFIG_KEYS | {"name", "description", _NICKNAMES}


class _OffOnOlderModels(OffIfFalse, frozen=True):
    def problem(self, settings: Settings, name: str) -> Problem | None:
        problem = super().problem(settings, name)
        is_heeded = problem and models.chosen(settings).spawning is not Spawning.EVERY_THREAD
        return problem if is_heeded else None


ROLES = Collection(
    roots=in_each_layer("agents"),
    files="**/*.toml",
    fact=DISCOVERY,
    naming=Naming.BY_FIELD,
    clash=Clash.LAST_WINS,
    built_in=("default", "explorer", "worker"),
    switches=(
        OffIfFalse("agents.enabled", BY_MODEL),
        _OffOnOlderModels("features.multi_agent", BY_MODEL),
    ),
    # The frame is the tool's parameter and the built-in roles, which come with the first role.
    listing=Listing(fact=CHILD, entry="{name}: {{\n{description}\n}}\n", frame=2272),
)


class Roles(Agents):
    """The fields of a role's page are the settings that its child gets."""

    def found_in(self, root: Spot) -> Iterator[Definition]:
        """Within one layer the first of a name wins, and tables come before files."""
        if not self.run.tree.entry(paths.parent(root.path)):
            return
        declared = (self._from_table(root, *table) for table in self._tables(root.path))
        first: dict[str, Definition] = {}
        for role in filter(None, [*declared, *super().found_in(root)]):
            if first.setdefault(role.name, role) is role:
                yield role
            else:
                self.shadow(role, first[role.name])

    def files_in(self, root: str) -> Iterable[str]:
        named = {file for _, _, file in self._tables(root)}
        return (path for path in super().files_in(root) if path not in named)

    def name_by_path(self, path: str, root: Spot) -> None:
        return None

    def page_of(self, item: Item) -> Page | None:
        try:
            table = read_parsed(self.run, item, parse_config)
        except ParseError as error:
            causes = (Cause(item.path, error.line),)
            self.run.reject(item, Problem(Code.BAD_CONFIG, f"it is {error}", "repair it", causes))
            return None
        return None if table is None else Page("", fields=table)

    def fault(self, item: Item, page: Page) -> Problem | None:
        return self._problem(item, flaw) if (flaw := _flaw(page.fields)) else None

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        named = replace(item, name=page.text("name").strip() or None)
        return Definition(named, page, root, page.text("description").strip(), page.text(BODY))

    def admits(self, definition: Definition) -> bool:
        """A file that no table names has to be complete."""
        if not (definition.name and definition.body):
            self._reject_lacking(definition, BODY if definition.name else "name")
        return bool(definition.name and definition.body)

    def settle(self, found: list[Definition]) -> None:
        """A role takes what it leaves out from its namesake in a lower layer."""
        whole: list[Definition] = []
        latest: dict[str, Definition] = {}
        for role in found:
            lower = latest.get(role.name)
            if not (description := role.description or (lower.description if lower else "")):
                self._reject_lacking(role, "description")
                continue
            only_describes = lower if lower and lower.page.fields and not role.page.fields else None
            if only_describes:
                whole.remove(only_describes)
            latest[role.name] = replace(only_describes or role, description=description)
            whole.append(latest[role.name])
        super().settle(whole)
        self.active.sort(key=lambda role: role.name)

    def why_off(self, definition: Definition) -> None:
        """The switches take the tool away, which `send` reports for all the roles at once."""

    @property
    def why_no_tool(self) -> Problem | None:
        return switched_off(self.run, self.declared.switches, "")

    def send(self, own_model: str = "") -> None:
        """`own_model` is the model that a child's role sets."""
        if not self.active:
            return
        run, is_main = self.run, self.run.thread == "main"
        model = models.named(own_model) if own_model else models.chosen(run.use(Settings))
        is_shown = model.spawning is Spawning.EVERY_THREAD or (
            model.spawning is Spawning.MAIN_THREAD and is_main
        )
        if problem := self.why_no_tool:
            self.withhold(problem)
        elif is_shown:
            super().send()
        elif is_main:
            how = f"{model.name} sees it once it searches for the tool that starts subagents"
            for role in self.active:
                run.accept(
                    role.item, how, BY_MODEL, status=Status.ELIGIBLE, tier=self.tier, text=role.body
                )

    def _tables(self, root: str) -> Iterator[tuple[Item, Table, str | None]]:
        """Yield each [agents.NAME] in the config.toml beside `root`, and the file that it names."""
        config = self.run.use(Config)
        if not (layer := config.layer_in(paths.parent(root))):
            return
        for name, entry in sorted(table_at(layer.table, "agents").items()):
            if isinstance(entry, dict):
                written = entry.get("config_file")
                file = config.path_in(layer, written) if isinstance(written, str) else None
                yield Item(layer.path, Kind.AGENT, name), entry, file

    def _from_table(
        self, root: Spot, item: Item, entry: Table, file: str | None
    ) -> Definition | None:
        run, name, description = self.run, item.name or "", _text(entry, "description")
        if file is None:
            return Definition(item, Page(""), root, description, "")
        if not run.tree.is_file(file):
            reason = f"the config_file of the role {name}, {run.show(file)}, does not exist"
            fix = f"give a path from {run.show(paths.parent(item.path))}/"
            run.reject(
                item, self._problem(item, Flaw(("agents", name, "config_file"), reason, fix))
            )
            return None
        if not (role := self.read(Item(file, Kind.AGENT), root)):
            return None
        named = replace(role.item, name=role.name or name)
        return replace(role, item=named, description=role.description or description)

    def _reject_lacking(self, role: Definition, key: str) -> None:
        near = [one for one in role.page.fields if key.endswith(f"_{one}")]
        fix = f"rename `{near[0]}` to `{key}`" if near else "add one"
        flaw = Flaw((), f"it has no `{key}`, which is required", fix)
        self.run.reject(role.item, self._problem(role.item, flaw))

    def _problem(self, item: Item, flaw: Flaw) -> Problem:
        causes = (self.run.place(item.path, *flaw.keys),)
        return Problem(Code.BAD_CONFIG, flaw.reason, flaw.fix, causes, DISCOVERY)


def not_toml(path: str, code: Code) -> Problem:
    fix = (
        f"rewrite it as .codex/agents/{name_in(path)}.toml, with name, description "
        "and developer_instructions"
    )
    return Problem(code, "its roles are TOML files in .codex/agents", fix, (), DISCOVERY)


def _flaw(table: Table) -> Flaw | None:
    """Find what makes Codex skip a role's file."""
    for key in table:
        if key not in _KEYS:
            fix = next((f"rename it to `{m}`" for m in nearest(key, _KEYS)), "remove it")
            if isinstance(table[key], dict) and table[key].keys() & {"name", "description", BODY}:
                fix = f"remove the [{key}] header, so that its keys stand at the top level"
            return Flaw((key,), f"`{key}` is no setting, and one unknown key drops the role", fix)
    if flaw := schema.wrong_type(table) or schema.flaw_of_servers(table):
        return flaw
    for key in ("description", BODY):
        if key in table and not _text(table, key):
            return Flaw((key,), f"its `{key}` has no text", "fill it in")
    if _NICKNAMES in table and not _are_nicknames(table[_NICKNAMES]):
        fix = "list distinct names of ASCII letters, digits, spaces, hyphens and underscores"
        return Flaw((_NICKNAMES,), f"its `{_NICKNAMES}` are not valid", fix)
    return None


def _are_nicknames(value: object) -> bool:
    names = {name.strip() for name in strings(value)}
    is_distinct = isinstance(value, list) and 0 < len(value) == len(names)
    return is_distinct and all(re.fullmatch(r"[\w -]+", name, re.ASCII) for name in names)


def _text(table: Table, key: str) -> str:
    value = table.get(key)
    return value.strip() if isinstance(value, str) else ""
