"""The skills and commands of one session: which wins a name, and when each is listed."""

from collections.abc import Iterable

from msgspec.structs import replace
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.listing import send_listing
from whyload.harnesses.claude.plugins import Plugin
from whyload.harnesses.claude.skill_files import DISCOVERY, USER_ONLY, Skill, commands_in, skills_in

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.formats.gitignore import is_ignored
from whyload.harnesses.claude import scopes
from whyload.model import Cause, Code, Item, Kind, Problem, Scope

SHADOWING = FACTS.observed(
    "skills",
    "For one name a personal skill wins, then the nearest project skill, a personal command and a "
    "project command.",
    "skill-shadowing",
)
HIDING = FACTS.observed(
    "skills",
    "`disable-model-invocation` or the skillOverrides setting unlists a skill, and /name still "
    "works unless it is off. A deny rule does not unlist it.",
    "skill-invocation-flags",
    "skill-as-slash-command",
    "skill-overrides",
)
LATER = FACTS.observed(
    "skills",
    "A subfolder's skills are listed after a read, edit or write below it, unless git ignores the "
    "folder. `paths` withholds a skill, but not a command, until a file matches.",
    "skill-nested-packages",
    "skill-paths",
)


class Skills:
    def __init__(self, config: Config) -> None:
        self.run, self.config = config.run, config
        self._named: dict[str, Skill] = {}
        self._files: dict[str | None, Skill] = {}  # by real path
        self._waiting: list[tuple[Skill, Scope]] = []
        self._listed: list[Skill] = []
        self._announced = 0
        self._twins: list[tuple[Item, str]] = []
        self._entered: set[str] = set()

    def find(self, plugins: list[Plugin]) -> None:
        run, config = self.run, self.config
        folders = [f"{config.managed}/.claude", config.personal, *config.component_folders]
        for folder in folders:
            self._add(skills_in(run, f"{folder}/skills"))
        commands = [one for folder in folders for one in commands_in(run, f"{folder}/commands")]
        self._add(sorted(commands, key=lambda command: javascript.locale_key(command.name)))
        for key, finder in (("commands", commands_in), ("skills", skills_in)):
            for plugin in plugins:
                for place in plugin.places(key):
                    self._add(finder(run, place, plugin))

    def touch(self, path: str) -> None:
        cwd = self.run.env.cwd
        if not paths.is_within(paths.parent(path), cwd):
            return
        for folder in paths.downward(cwd, paths.parent(path))[1:]:
            if folder not in self._entered:
                self._entered.add(folder)
                self._enter(folder)
        if self.run.trying is None:
            matched = [skill for skill, scope in self._waiting if scope.matches(path)]
            self._waiting = [pair for pair in self._waiting if pair[0] not in matched]
            for skill in matched:
                self._admit(skill)

    def announce(self, *, first: bool = False) -> None:
        """List the skills that the model has not been told of."""
        new, self._announced = self._listed[self._announced :], len(self._listed)
        if new or first:
            send_listing(self.config, new, with_bundled=first)
        for item, twin in self._twins:
            self.run.merge(item, twin, DISCOVERY)
        self._twins.clear()

    def list_for_child(self) -> None:
        send_listing(self.config, self._listed, with_bundled=True)

    def for_model(self, name: str) -> Skill | None:
        skill = self._called(name)
        return skill if skill in self._listed else None

    def for_user(self, name: str) -> Skill | None:
        skill = self._called(name)
        if not skill or self.config.get("skillOverrides", skill.name) == "off":
            return None
        return None if skill.page.is_false("user-invocable") else skill

    def _called(self, name: str) -> Skill | None:
        aliased = (skill for skill in self._named.values() if skill.alias == name)
        return self._named.get(name) or next(aliased, None)

    def _enter(self, folder: str) -> None:
        run, root = self.run, self.config.git_root
        found = list(skills_in(run, f"{folder}/.claude/skills"))
        if found and root and is_ignored(run.tree, root, folder, run.env.home):
            reason = f"git ignores {run.show(folder)}/, so its skills are not looked for"
            files = (paths.child(above, ".gitignore") for above in paths.upward(folder, root)[1:])
            causes = tuple(Cause(file) for file in files if run.tree.is_file(file))
            fix = "stop ignoring that folder, or launch in it"
            for skill in found:
                run.reject(skill.item, Problem(Code.NOT_READ, reason, fix, causes, LATER))
            return
        for skill in found:
            if skill.name in self._named:
                name = f"{paths.relative(folder, run.env.cwd)}:{skill.name}"
                self._add([replace(skill, name=name, item=replace(skill.item, name=name))])
            else:
                self._add([skill])

    def _add(self, skills: Iterable[Skill]) -> None:
        for skill in skills:
            twin = self._files.setdefault(self.run.tree.resolve(skill.item.path), skill)
            if twin is not skill:
                self._twins.append((skill.item, twin.item.path))
            elif (winner := self._named.setdefault(skill.name, skill)) is not skill:
                reason = f"{self.run.show(winner.item.path)} has the same name, and wins"
                causes, fix = (Cause(winner.item.path),), "rename or remove one of them"
                self.run.reject(skill.item, Problem(Code.SHADOWED, reason, fix, causes, SHADOWING))
            elif not self._is_withheld(skill):
                self._admit(skill)

    def _is_withheld(self, skill: Skill) -> bool:
        run, item = self.run, skill.item
        if item.kind is not Kind.SKILL or skill.plugin or skill.page.is_true(USER_ONLY):
            return False
        try:
            scope = scopes.scope_of(run, item.path, skill.page, run.env.cwd)
        except LimitError as error:
            run.give_up(item, error)
            return True
        if scope:
            self._waiting.append((skill, scope))
            if problem := scopes.check_patterns(run, item.path, scope):
                run.reject(item, problem)
            else:
                run.wait(item, skill.page.body, scope, LATER)
        return scope is not None

    def _admit(self, skill: Skill) -> None:
        run, item, page = self.run, skill.item, skill.page
        override = self.config.get("skillOverrides", skill.name)
        if override == "off":
            causes = self.config.cause("skillOverrides", skill.name)
            reason, fix = "skillOverrides turns it off", "remove that override"
            run.reject(item, Problem(Code.DISABLED, reason, fix, causes, HIDING))
        elif page.is_true(USER_ONLY):
            causes = (Cause(item.path, page.lines.get(USER_ONLY)),)
            if page.is_false("user-invocable"):
                reason = "it is hidden from both the model and the user"
                fix = f"remove {USER_ONLY} or user-invocable"
                run.reject(item, Problem(Code.DISABLED, reason, fix, causes, HIDING))
            else:
                run.hold(item, page.body, f"{USER_ONLY} leaves only /{skill.name}", HIDING, causes)
        elif override == "user-invocable-only":
            causes = self.config.cause("skillOverrides", skill.name)
            run.hold(item, page.body, f"skillOverrides leaves only /{skill.name}", HIDING, causes)
        else:
            self._listed.append(skill)
