"""Finding and reading skills and commands, which the harness treats as one kind of thing."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.formats import javascript
from whyload.formats.frontmatter import comment_cut, why_missing
from whyload.harnesses.claude import changes, false_imports
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.header import (
    BEHIND_MARK,
    REPAIR,
    Page,
    check_keys,
    read_page,
    size_of,
)
from whyload.harnesses.claude.plugin_layout import why_link_refused
from whyload.mechanisms.callables import Commands, Skills
from whyload.mechanisms.collection import Definition, Definitions
from whyload.mechanisms.locations import Spot
from whyload.mechanisms.plugins import InPlugin, Plugin, PluginPart, Plugins, in_plugins, plugin_at
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.runs.naming import SKILL_FILE, is_skill_file
from whyload.runs.run import Run
from whyload.runs.walking import walk

DISCOVERY = FACTS.observed(
    "skills",
    "Skills are .claude/skills/NAME/SKILL.md, exactly one folder deep, in the home folder and from "
    "the launch folder up to the git root. .agents/skills is not read; symlinks are followed.",
    "skill-discovery",
    "skill-ancestors",
    "skill-symlinks",
)
NAMING = FACTS.observed(
    "skills",
    "The folder names a skill, and a different `name` is an alias. With no usable description, the "
    "body's first line stands in.",
    "skill-name-vs-folder",
    "skill-frontmatter-missing",
)
COMMANDS = FACTS.observed(
    "commands",
    "Commands are the .md files at any depth in .claude/commands, with folders joined by a colon. "
    "They are listed for the model and invoked just as skills are.",
    "command-expansion",
)

USER_ONLY = "disable-model-invocation"
_KEYS = ("description", "when_to_use", USER_ONLY, "user-invocable", "paths")
_MAX_BYTES = 1_000_000
_STAND_IN = ", so its first line stands in for the description"
_STAND_IN_LENGTH = 100
_PLACE_NOTE, _RIVAL_NOTE = 63, 99  # characters, besides the folder and the name


class Skill(Definition, frozen=True):
    page: Page
    alias: str = ""
    plugin: Plugin | None = None
    package: str = ""  # the subfolder that a nested skill belongs to
    escapes_brackets: bool = True  # in its listing entry
    has_rival: bool = False  # whether a skill of no subfolder has its name

    @property
    def setting_name(self) -> str:
        """Its name in settings, which never has a folder's prefix."""
        return self.name.removeprefix(f"{self.package}:")

    @property
    def tier(self) -> Tier:
        return Tier.ON_DEMAND if self.item.kind is Kind.SKILL else Tier.INVOKED

    @property
    def forks(self) -> bool:
        return self.page.text("context") == "fork"

    @property
    def listed_text(self) -> str:
        text = self.description or _first_line(self.page.body)
        when = self.page.text("when_to_use")
        text += self._place_note + (f" - {when}" if when else "")
        return text.replace("<", "&lt;").replace(">", "&gt;") if self.escapes_brackets else text

    @property
    def _place_note(self) -> str:
        """A stand-in, of just the same length, for the note on where a nested skill applies."""
        if not self.package:
            return ""
        length = (_RIVAL_NOTE + len(self.setting_name)) if self.has_rival else _PLACE_NOTE
        note = (
            f" (a note that it is for {self.package}/, and to be used for work in {self.package}/"
        )
        return note.ljust(length + 2 * len(self.package) - 1, ".") + ")"


class _Files(Definitions):
    """Reads skills and commands alike."""

    kinds = (Kind.SKILL, Kind.PROMPT)

    def roots(self) -> Iterable[Spot]:
        return (root for root in super().roots() if self.run.tree.entry(root.path))

    def read(self, item: Item, root: Spot) -> Skill | None:
        run, path, plugin = self.run, item.path, plugin_at(root)
        item = Item(path, item.kind, _prefixed(plugin, item.name or ""))
        if refusal := why_link_refused(run, root, path):
            run.reject(item, refusal)
            return None
        if size_of(run, path) > _MAX_BYTES:
            reason = f"it is over {_MAX_BYTES:,} bytes, so it is skipped"
            run.reject(
                item, Problem(Code.CUT, reason, "move most of it to other files", (), DISCOVERY)
            )
            return None
        if not (page := read_page(run, item)):
            return None
        check_keys(run, path, page, _KEYS)
        if not self.harness.has(changes.READS_LOOSE_FLAGS):
            page = _with_strict_flags(page)
        if problem := lost_description(run, path, page):
            if plugin:
                reason = problem.reason.replace(_STAND_IN, ", so it has no description")
                problem = replace(problem, reason=reason)
            run.notice(path, problem.causes[0].line, problem)
        alias = ""
        if item.kind is Kind.SKILL:
            false_imports.check_skill(run, path, page, DISCOVERY)
            alias = (name := page.text("name")) and _prefixed(plugin, name)
            if alias and paths.parent(path) == root.path:  # a plugin names the skill's own folder
                item = Item(path, item.kind, alias)
        alias = "" if alias == item.name else alias
        description = (isinstance(root, InPlugin) and root.description) or page.text("description")
        escapes = self.harness.has(changes.ESCAPES_BRACKETS)
        return Skill(item, page, root, description, page.body, alias, plugin, "", escapes)


class SkillFiles(_Files, Skills):  # type: ignore[misc]
    def found_in(self, root: Spot) -> Iterator[Definition]:
        """A plugin's path may be one skill's own folder."""
        path = paths.child(root.path, SKILL_FILE)
        if not plugin_at(root) or not self.run.tree.is_file(path):
            return super().found_in(root)
        return filter(None, [self.read(Item(path, self.kind, paths.name(root.path)), root)])

    def files_in(self, root: str) -> Iterator[str]:
        tree = self.run.tree
        for name in sorted(tree.listing(root), key=javascript.locale_key):
            if tree.entry(path := f"{root}/{self.declared.files.replace('*', name)}"):
                yield path
            elif tree.is_link(link := f"{root}/{name}") and not tree.exists(link):
                self.run.read(Item(link, self.kind, name))  # for the decision on a dangling link


class CommandFiles(_Files, Commands):  # type: ignore[misc]
    def files_in(self, root: str) -> list[str]:
        """A folder with a SKILL.md is one command, and its other files are its resources."""
        is_file = self.run.tree.is_file(root)  # a plugin's manifest may name one
        files = [root] if is_file else list(walk(self.run, root, order=str))
        bundles = {paths.parent(path): path for path in files if is_skill_file(path)}
        pages = (path for path in files if path.endswith(paths.suffix(self.declared.files)))
        return [path for path in pages if bundles.get(paths.parent(path)) in (None, path)]

    def name_by_path(self, path: str, root: Spot) -> str:
        if path == root.path:
            return (isinstance(root, InPlugin) and root.name) or paths.stem(path)
        written = paths.parent(path) if is_skill_file(path) else path.removesuffix(".md")
        return (paths.relative(written, root.path) or paths.name(root.path)).replace("/", ":")

    def settle(self, found: list[Definition]) -> None:
        """Commands share their names with the skills, which settle both."""
        self.active = [*found, *self._in_manifests()]

    def _in_manifests(self) -> Iterator[Skill]:
        """Yield the commands whose text stands in a plugin's manifest."""
        plugins = self.run.use(Plugins)
        for plugin in plugins.enabled:
            path = plugin.place.path
            root = InPlugin(path, plugin.folder, in_plugins(PluginPart.COMMANDS), plugin)
            for name, command in plugins.parts(plugin).command_table.items():
                if isinstance(body := command.get("content"), str):
                    item = Item(path, self.kind, _prefixed(plugin, name))
                    description = str(command.get("description") or "")
                    yield Skill(item, Page(body), root, description, body, "", plugin)


def _with_strict_flags(page: Page) -> Page:
    given = (key for key in (USER_ONLY, "user-invocable") if key in page.fields)
    flags = {key: page.fields[key] is True or page.fields[key] == "true" for key in given}
    return replace(page, fields={**page.fields, **flags})


def _prefixed(plugin: Plugin | None, name: str) -> str:
    return f"{plugin.name}:{name.removeprefix(f'{plugin.name}:')}" if plugin else name


def lost_description(run: Run, path: str, page: Page) -> Problem | None:
    """Say why a description that the author wrote is not the one that the model sees."""
    key = lost_description, path, run.harness.version
    return run.tree.remember(key, lambda: _why_lost(path, page))


def _why_lost(path: str, page: Page) -> Problem | None:
    line: int | None = 1
    cut = comment_cut(page.header)
    if cut and page.fields and cut.lost not in page.text("description"):
        causes = (Cause(path, page.lines.get("description")),)
        return Problem(Code.FRONTMATTER, cut.reason, cut.fix, causes, REPAIR)
    if page.error:
        reason, line = f"its frontmatter is invalid YAML ({page.error})", page.error.line
        fix = "repair the YAML: quote the description, and keep it on one line"
    elif isinstance(page.fields.get("description"), list | dict):
        reason, line = "its description is not a string", page.lines.get("description")
        fix = "put the description in quotes"
    elif page.is_behind_mark:
        reason, fix = BEHIND_MARK
    elif page.header is None and re.search(r"^---\s*\n(name|description):", page.body[:300], re.M):
        reason, fix = why_missing(page.body)
    else:
        return None
    reason += _STAND_IN
    return Problem(Code.FRONTMATTER, reason, fix, (Cause(path, line),), REPAIR)


def _first_line(body: str) -> str:
    line = re.sub(r"^#+\s+", "", javascript.trim(javascript.trim(body).partition("\n")[0]))
    if javascript.length(line) > _STAND_IN_LENGTH:
        return javascript.head(line, _STAND_IN_LENGTH - 3) + "..."
    return line or "Skill"
