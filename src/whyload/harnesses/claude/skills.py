"""The skills and commands of one session: which wins a name, and when each is listed."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import cast

from msgspec.structs import replace

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.formats.gitignore import is_ignored
from whyload.harnesses.claude import bundled, changes, scopes
from whyload.harnesses.claude.bundled import BUILT_IN, TAKEN_NAMES
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import MANAGED, up_to_root
from whyload.harnesses.claude.header import HEADER, Page
from whyload.harnesses.claude.listing import LISTING, send_listing, why_entry_cut
from whyload.harnesses.claude.models import Model
from whyload.harnesses.claude.modes import Modes, Part
from whyload.harnesses.claude.plugins import ClaudePlugins
from whyload.harnesses.claude.skill_files import (
    COMMANDS,
    DISCOVERY,
    USER_ONLY,
    CommandFiles,
    Skill,
    SkillFiles,
)
from whyload.mechanisms.collection import Collection, Definition, name_clash
from whyload.mechanisms.locations import PERSONAL, Location, Spot
from whyload.mechanisms.plugins import PluginPart, in_plugins
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import Switch, switched_off
from whyload.model import Cause, Code, Fact, Item, Problem, Scope, Step
from whyload.runs.run import Run

SHADOWING = FACTS.observed(
    "skills",
    "For one name a personal skill wins, then the nearest project skill, a personal command and a "
    "project command. One that is hidden from the model, or waits on `paths`, takes no name.",
    "skill-shadowing",
    "skill-hidden-shadow",
    "skill-hidden-bundled",
    "skill-paths-shadowing",
)
ALIASES = FACTS.observed(
    "skills",
    "An alias goes to the first skill that claims it, hidden or not, unless a skill or a built-in "
    "has that very name. One with a space or most punctuation works, but is not listed.",
    "skill-aliases",
    "skill-aliases-called",
    "skill-aliases-later",
    "skill-bundled-alias-hidden",
)
HIDING = FACTS.observed(
    "skills",
    "`disable-model-invocation` or the skillOverrides setting unlists a skill, and /name still "
    "works unless it is off. A deny rule does not, unless it denies the whole Skill tool.",
    "deny-skill-tool",
    "deny-skill-forms",
    "deny-tool-star",
    "skill-invocation-flags",
    "skill-as-slash-command",
    "skill-overrides",
)
OF_PLUGINS = FACTS.observed(
    "plugins",
    "skillOverrides does not hide a plugin's skill. One with neither `description` nor "
    "`when_to_use` is not listed.",
    *("plugin-skill-overrides", "plugin-entry-hooks"),
)
LATER = FACTS.observed(
    "skills",
    "A subfolder's skills are listed after a read, edit or write below it, unless git ignores the "
    "folder, and names that clash get the folder as a prefix. `paths` withholds a skill found at "
    "launch until a file matches; nested skills and commands ignore it.",
    "skill-nested-packages",
    "skill-nested-clash",
    "skill-nested-note-length",
    "skill-paths-after-nested",
    "skill-ignored-by-git",
    "skill-paths",
    "skill-paths-nested",
)


class _OffIfOverridden(Switch, frozen=True):
    def problem(self, settings: Settings, name: str) -> Problem | None:
        if settings.value(self.key, name) not in bundled.HIDING_OVERRIDES:
            return None
        return _hidden_by(self.key, *settings.causes(self.key, name))


def _collection(folder: str, files: str, fact: Fact) -> Collection:
    return Collection(
        roots=(
            Location(MANAGED, f".claude/{folder}"),
            Location(PERSONAL, folder),
            up_to_root(f".claude/{folder}"),
            in_plugins(PluginPart(folder)),
        ),
        files=files,
        fact=fact,
        header=HEADER,
        switches=(_OffIfOverridden("skillOverrides", HIDING),),
        listing=LISTING,
    )


COMMAND_FILES = _collection("commands", "**/*.md", COMMANDS)
SKILLS = replace(
    _collection("skills", "*/SKILL.md", DISCOVERY), scoping=replace(scopes.PATHS, fact=LATER)
)


class ClaudeSkills(SkillFiles):
    def __init__(self, run: Run) -> None:
        self.config = run.use(Config)
        self._typed: dict[str, Skill] = {}  # what /name brings
        self._at_launch: dict[str, Skill] = {}  # what the model may call
        self._later: dict[str, list[Skill]] = {}  # the same, found since, by unprefixed name
        self._waiting: dict[str, tuple[Skill, Scope]] = {}
        self._alias_owners: dict[str, str] = {}  # the path of the first skill to claim each
        self._changed: set[str] = set()  # the names in `_later` that are yet to be announced
        self._announced: set[Item] = set()
        self._files: dict[str | None, Skill] = {}  # by real path
        self._twins: list[tuple[Item, str]] = []
        self._entered: set[str] = set()
        self._unsearched: list[str] = []  # folders whose skills come too late for the launch
        self._without_tool: tuple[str, tuple[Cause, ...]] | None = None
        super().__init__(run)

    def roots(self) -> Iterable[Spot]:
        if self.harness.has(changes.BORROWS_SKILLS):
            return super().roots()
        is_borrowed = self.config.folders.is_other_checkout
        found = super().roots()
        return (
            one for one in found if not (one.location.anchor.in_project and is_borrowed(one.path))
        )

    def settle(self, found: list[Definition]) -> None:
        skills = cast("list[Skill]", found)
        commands = cast("list[Skill]", self.run.use(CommandFiles).active)
        self._add(one for one in skills if not one.plugin)
        own = (one for one in commands if not one.plugin)
        self._add(sorted(own, key=lambda command: javascript.locale_key(command.name)))
        self._add(one for one in commands + skills if one.plugin)
        for skill, scope in list(self._waiting.values()):
            self._withhold(skill, scope)

    def found_at_launch(self) -> Iterable[Skill]:
        return (self._at_launch | self._typed).values()

    def send(self) -> None:
        if self.is_wanted:
            self._announce(
                [*self._at_launch.values(), *self._found_later(self._changed)], first=True
            )

    def touch(self, step: Step) -> None:
        if step.kind in scopes.PATHS.on:
            self.find_for(step.target)

    def enter(self, folder: str) -> None:
        """Each folder stands for a session of its own, so no other folder's skills are listed."""
        self._find_down_to(folder)
        self._announce(self._found_later(self._changed, newest_only=True))

    def find_for(self, path: str) -> None:
        """Find the skills that work on a file brings. They are listed at the end of the step."""
        if paths.is_within(paths.parent(path), self.run.env.cwd):
            for skill, scope in list(self._waiting.values()):
                if scope.matches(path):
                    del self._waiting[skill.name]
                    self._add_later(skill)
            if self.run.step or self.harness.has(changes.AWAITS_MENTIONED_SKILLS):
                self._find_down_to(paths.parent(path))
            else:
                self._unsearched.append(paths.parent(path))

    def _catch_up(self) -> None:
        while self.run.step and self._unsearched:
            self._find_down_to(self._unsearched.pop(0))

    def send_new(self) -> None:
        self._catch_up()
        self._announce(self._found_later(self._changed))

    def _announce(self, found: Iterable[Skill], *, first: bool = False) -> None:
        """List those of the skills that the model has not been told of."""
        new = self._settled(skill for skill in found if skill.item not in self._announced)
        self._announced.update(skill.item for skill in new)
        if self._without_tool:
            reason, causes = self._without_tool
            for skill in new:
                how = f"{reason}, which leaves only /{skill.name}"
                self.run.hold(skill.item, skill.body, how, HIDING, causes)
        elif new or first:
            send_listing(self.config, new, self.config.model, with_bundled=first)
        for item, twin in self._twins:
            self.run.merge(item, twin, DISCOVERY)
        self._twins.clear()
        self._changed.clear()

    def check_preloads(self, agent: Item, page: Page) -> None:
        for name in page.names("skills"):
            if (skill := self._typed.get(name)) and skill.page.is_true(USER_ONLY):
                reason = f"`skills` does not preload {name}, which has {USER_ONLY}"
                at = Cause(agent.path, page.lines.get("skills"))
                causes = (at, Cause(skill.path, skill.page.lines.get(USER_ONLY)))
                fix = "remove that key from the skill, or put its text in the subagent"
                self.run.notice(
                    at.path, at.line, Problem(Code.UNKNOWN_KEY, reason, fix, causes, HIDING)
                )

    def withhold_all(self, reason: str, causes: tuple[Cause, ...]) -> None:
        """The model has no Skill tool, so nothing is listed, now or later."""
        self._without_tool = reason, causes

    def list_for_child(self, model: Model) -> None:
        send_listing(self.config, self._listed(), model, with_bundled=True)

    def built_in_called(self, name: str) -> str | None:
        """Return the built-in that `name` calls, where no listed skill answers to it."""
        if name in bundled.ALIASES and (name in self._typed or name in self._alias_owners):
            return None  # a hidden skill has it
        own = bundled.ALIASES.get(name, name)
        return own if bundled.is_own_name(self.config, own) and own not in self._at_launch else None

    def for_model(self, name: str) -> Skill | None:
        listed = self._listed()
        if self.harness.has(changes.PREFERS_NAMES):
            return _called(name, listed)
        return next((one for one in listed if name in (one.name, one.alias)), None)

    def for_preload(self, name: str) -> Skill | None:
        """An agent's `skills` may leave out the name of a skill's plugin."""
        unprefixed = (one for one in self._listed() if one.plugin and one.name.endswith(f":{name}"))
        return self.for_model(name) or next(unprefixed, None)

    def for_user(self, name: str) -> Skill | None:
        skill = _called(name, self._settled(self._typed.values()))
        if not skill or self._is_off(skill, skill.name):
            return None
        return None if skill.page.is_false("user-invocable") else skill

    def _listed(self) -> list[Skill]:
        self._catch_up()
        return self._settled([*self._at_launch.values(), *self._found_later(self._later)])

    def _settled(self, skills: Iterable[Skill]) -> list[Skill]:
        """Take from each skill an alias that calls something else."""
        return [one if self._keeps_alias(one) else replace(one, alias="") for one in skills]

    def _keeps_alias(self, skill: Skill) -> bool:
        if not (alias := skill.alias) or not self.harness.has(changes.PREFERS_NAMES):
            return True
        is_name = alias in self._typed or alias in self._later
        is_name = is_name or bundled.is_own_name(self.config, alias)
        return not is_name and self._alias_owners.get(alias) == skill.path

    def _found_later(self, names: Iterable[str], *, newest_only: bool = False) -> Iterator[Skill]:
        for name in sorted(names, key=javascript.locale_key):
            namesakes = self._later[name]
            has_rival = name in self._typed or name in BUILT_IN
            has_rival |= not all(skill.package for skill in namesakes)
            clashes = has_rival or len(namesakes) > 1
            chosen = namesakes[-1:] if newest_only else namesakes
            for skill in sorted(chosen, key=lambda one: javascript.locale_key(one.package)):
                full = f"{skill.package}:{name}" if clashes and skill.package else name
                item = replace(skill.item, name=full)
                alias = skill.alias if full == name else ""
                named = replace(skill, item=item, alias=alias, has_rival=has_rival)
                if not self._is_hidden(named):
                    yield named

    def _add_later(self, skill: Skill) -> None:
        self._later.setdefault(skill.name, []).append(skill)
        self._changed.add(skill.name)
        self._alias_owners.setdefault(skill.alias, skill.path)

    def _find_down_to(self, folder: str) -> None:
        if self.is_wanted and paths.is_within(folder, self.run.env.cwd):
            for below in paths.downward(self.run.env.cwd, folder)[1:]:
                if below not in self._entered:
                    self._entered.add(below)
                    self._find_nested(below)

    def _find_nested(self, folder: str) -> None:
        run, root = self.run, self.config.folders.git_root
        own = next(one for one in self.declared.roots if one.anchor.in_project)
        found = cast("list[Skill]", list(self.found_in(Spot(f"{folder}/{own.path}", folder, own))))
        problem = _why_ignored(run, root, folder) if found and root else None
        for skill in found:
            if obstacle := problem or _why_reserved(self.config, skill):
                run.reject(skill.item, obstacle)
            else:
                self._add_later(replace(skill, package=paths.relative(folder, run.env.cwd)))

    def _add(self, skills: Iterable[Skill]) -> None:
        for skill in skills:
            off = self.run.use(ClaudePlugins).disabling(paths.parent(skill.path))
            if problem := off or _why_reserved(self.config, skill):
                self.run.reject(skill.item, problem)
                continue
            twin = self._files.setdefault(self.run.tree.resolve(skill.path), skill)
            if twin is not skill and skill.path.endswith(".md"):  # a manifest holds many commands
                self._twins.append((skill.item, twin.item.path))
                continue
            try:
                self._bind(skill)
            except LimitError as error:
                self.run.give_up(skill.item, error)

    def _bind(self, skill: Skill) -> None:
        run, name = self.run, skill.name
        can_wait = self.harness.collections[skill.item.kind].scoping and not skill.plugin
        if can_wait and (scope := scopes.scope_of(run, skill.path, skill.page, run.env.cwd)):
            if name in self._waiting:
                self._shadow(self._waiting[name][0], skill)
            self._waiting[name] = skill, scope
            return
        first = self._typed.setdefault(name, skill)
        if first is not skill and (name in self._at_launch or skill.page.is_true(USER_ONLY)):
            if self.harness.has(changes.HIDES_NAMESAKES):
                self._shadow(skill, self._at_launch.get(name, first))
            elif not self._is_hidden(skill):
                self._at_launch[skill.path] = skill  # listed, though its name calls the first
            return
        self._alias_owners.setdefault(skill.alias, skill.path)
        if not self._is_hidden(skill):
            self._at_launch[name] = skill

    def _withhold(self, skill: Skill, scope: Scope) -> None:
        if winner := self._at_launch.get(skill.name):
            del self._waiting[skill.name]
            self._shadow(skill, winner)
        elif skill.name in BUILT_IN:
            del self._waiting[skill.name]
            reason = f"a skill with `paths` cannot replace the built-in /{skill.name}"
            self.run.reject(
                skill.item, Problem(Code.SHADOWED, reason, "rename it", (), TAKEN_NAMES)
            )
        elif problem := scopes.check_patterns(self.run, skill.path, scope):
            self.run.reject(skill.item, problem)
        elif not self._is_hidden(skill):
            cut = why_entry_cut(self.config, skill)
            self.run.wait(skill.item, skill.body, scope, LATER, cut=cut)

    def _shadow(self, loser: Skill, winner: Skill) -> None:
        self.run.reject(loser.item, name_clash(self.run, loser.name, winner.path, SHADOWING))

    def _is_hidden(self, skill: Skill) -> bool:
        """Say whether a switch keeps a skill from the model. If so, its decision is made."""
        run, page, switch = self.run, skill.page, "skillOverrides"
        if by_mode := self._why_mode_forbids(skill):
            run.reject(skill.item, by_mode)
            return True
        off = (
            None if skill.plugin else switched_off(run, self.declared.switches, skill.setting_name)
        )
        if not off and page.is_true(switch := USER_ONLY):
            off = _hidden_by(switch, Cause(skill.path, page.lines.get(switch)))
        if not off:
            return self._is_undescribed(skill)
        if self._is_off(skill, skill.setting_name) or page.is_false("user-invocable"):
            run.reject(
                skill.item, replace(off, reason=f"{off.reason}, and /{skill.name} is off too")
            )
        else:
            run.hold(
                skill.item, skill.body, f"{switch} leaves only /{skill.name}", HIDING, off.causes
            )
        return True

    def _is_off(self, skill: Skill, name: str) -> bool:
        is_overridden = not skill.plugin and self.config.overrides.get(name) == "off"
        return is_overridden or bool(self._why_mode_forbids(skill))

    def _why_mode_forbids(self, skill: Skill) -> Problem | None:
        return self.run.use(Modes).why_off(Part.SKILLS, skill.path, of_plugin=bool(skill.plugin))

    def _is_undescribed(self, skill: Skill) -> bool:
        """Say whether a plugin's skill is unlisted for want of a description.

        If so, it is decided.
        """
        if not skill.plugin or skill.description or skill.page.text("when_to_use"):
            return False
        how = f"a plugin's skill with no description is not listed, which leaves only /{skill.name}"
        self.run.hold(skill.item, skill.body, how, OF_PLUGINS)
        return True


def _hidden_by(switch: str, *causes: Cause) -> Problem:
    reason = f"{switch} hides it from the model"
    return Problem(Code.DISABLED, reason, "remove that switch", causes, HIDING)


def _called(name: str, skills: list[Skill]) -> Skill | None:
    by_name = (skill for skill in skills if skill.name == name)
    by_alias = (skill for skill in skills if skill.alias == name)
    # A plugin's skill also answers to its `name` without the plugin's.
    unprefixed = (skill for skill in skills if skill.plugin and skill.page.text("name") == name)
    return next(chain(by_name, by_alias, unprefixed), None)


def _why_reserved(config: Config, skill: Skill) -> Problem | None:
    name = next((n for n in (skill.name, skill.alias) if n.lower() in bundled.RESERVED), None)
    path = skill.path
    if not name or not config.harness.has(changes.RESERVES_NAMES):
        return None
    if any(paths.is_within(path, own) for own in (config.folders.personal, config.folders.managed)):
        return None
    reason = f"the name {name} is reserved for a bundled skill, which a project cannot replace"
    causes = (Cause(path, skill.page.lines.get("name")),)
    fix = "give it another name, in its path and in its frontmatter"
    return Problem(Code.SHADOWED, reason, fix, causes, bundled.RESERVATION)


def _why_ignored(run: Run, root: str, folder: str) -> Problem | None:
    if not is_ignored(run.tree, root, folder, run.env.home):
        return None
    reason = f"git ignores {run.show(folder)}/, so its skills are not looked for"
    files = (paths.child(above, ".gitignore") for above in paths.upward(folder, root)[1:])
    causes = tuple(Cause(file) for file in files if run.tree.is_file(file))
    return Problem(
        Code.NOT_READ, reason, "stop ignoring that folder, or launch in it", causes, LATER
    )
