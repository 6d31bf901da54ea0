"""Skills: where they are found, which of a name wins, and what the model sees of them."""

from msgspec.structs import replace

from whyload import paths
from whyload.errors import LimitError
from whyload.harnesses.gemini import tools
from whyload.harnesses.gemini.extensions import Extension
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.results import LIMIT, RESULT_CAP, Result, byte_size
from whyload.harnesses.gemini.settings import Settings
from whyload.harnesses.gemini.skill_file import Skill, parse_skill
from whyload.model import Cause, Code, Item, Kind, Piece, Problem, Tier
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
BUILT_IN = ("skill-creator", "antigravity-support")


class Skills:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self._enabled: dict[str, Skill] = {}
        self._twins: list[tuple[Skill, Skill]] = []

    def discover(self, extensions: list[Extension]) -> None:
        settings = self.settings
        roots = [paths.child(extension.folder, "skills") for extension in extensions]
        roots += [paths.child(settings.home, root) for root in ROOTS]
        files = [path for root in roots for path in self._files(root)]
        for root in ROOTS if self.run.env.cwd != settings.home else ():
            own = self._files(paths.child(self.run.env.cwd, root))
            files += [path for path in own if not settings.withholds(Item(path, Kind.SKILL))]
        found = [skill for path in files if (skill := self._read(path))]
        winners: dict[str, Skill | None] = dict.fromkeys(BUILT_IN)
        winners |= {skill.name: skill for skill in found}
        self._enabled = {name: s for name, s in winners.items() if s and self._is_enabled(s)}
        for skill in found:
            if (winner := winners[skill.name]) and winner is not skill:
                self._displace(skill, winner)

    def offer(self) -> None:
        missing = tools.why_missing(self.settings, tools.SKILL)
        for skill in self._enabled.values():
            entry = f"{skill.name}: {skill.description}"
            wrapper = 95 + len(skill.path) + 2 * len(skill.name)
            if missing:
                self.run.mention(skill.item, entry, Tier.ON_DEMAND, wrapper=wrapper)
                reason = f"it is listed, but cannot be activated: {missing.reason}"
                self.run.reject(skill.item, replace(missing, reason=reason))
            else:
                self.run.offer(skill.item, entry, skill.body, LISTING, wrapper=wrapper)
                self._add_caveats(skill)
        for skill, winner in self._twins:
            self.run.merge(skill.item, winner.path, FOLDERS)

    def withhold(self, problem: Problem) -> None:
        for skill in self._enabled.values():
            self.run.reject(skill.item, problem)

    def knows(self, name: str) -> bool:
        return name in self._enabled or name in BUILT_IN

    def activate(self, name: str, result: Result) -> str | None:
        """Send a skill's body. Returns its path, or None for a built-in one."""
        if not (skill := self._enabled.get(name)):
            return None
        pieces = [Piece(skill.path, skill.body)]
        result.add(skill.item, pieces, Tier.ON_DEMAND, LISTING, wrapper=139 + len(name))
        return skill.path

    def _add_caveats(self, skill: Skill) -> None:
        if len(skill.body) > LIMIT // 4 and byte_size(skill.body) > LIMIT:
            reason = f"its body is cut at {LIMIT:,} bytes when the skill is activated"
            fix = "move detail into files beside it"
            self.run.foresee_cut(skill.item, Problem(Code.CUT, reason, fix, (), RESULT_CAP))
        if skill.is_meant_for_user:
            reason = "`disable-model-invocation` has no effect, so the model may still use it"
            fix = "make it a command in .gemini/commands, or list it in `skills.disabled`"
            self.run.notice(skill.path, None, Problem(Code.FOREIGN_KEY, reason, fix, (), SWITCHES))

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
            parsed = self.run.tree.remember((parse_skill, path), lambda: parse_skill(path, data))
        except LimitError as error:
            self.run.give_up(item, error)
            return None
        if isinstance(parsed, Problem):
            self.run.reject(item, parsed)
            return None
        return parsed

    def _is_enabled(self, skill: Skill) -> bool:
        settings = self.settings
        if settings.is_off("skills", "enabled"):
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
        if paths.parent(paths.parent(skill.path)) == paths.parent(paths.parent(winner.path)):
            reason = f"{self.run.show(winner.path)} has the same name; the one read last wins"
            self.run.notice(skill.path, None, Problem(Code.RACE, reason, fix, problem.causes))
