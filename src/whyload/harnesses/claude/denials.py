"""Permission rules that deny files, and with them the instructions that those files hold."""

from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.globs import Matcher, gitignore_matcher
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.settings import Layer
from whyload.model import Code, Item, Kind, Problem
from whyload.regexes import regex
from whyload.runs.run import Run

DENIED = FACTS.observed(
    "settings",
    "A Read(...) rule in permissions.deny also keeps a matching instruction file, rule, import or "
    "@ mention from loading, and a bare Read keeps them all. Skills are not affected, and nor are "
    "personal files and what they import.",
    "deny-read",
    "deny-read-patterns",
    "deny-read-tool",
    "deny-read-personal",
    "deny-edit-tool",
)

_FILE_RULE = regex(r"(Read|Edit)\((.+)\)")
_SKILL_RULE = regex(r"Skill\(/?(?P<name>.+?)(?P<is_prefix>[ :]\*)?\)")
# The tools that a rule with a path stops. A bare Edit or Write stops only itself.
_COVERS = {"Read": ("Read", "Edit", "Write"), "Edit": ("Edit", "Write")}


class _Rule(Struct, frozen=True):
    written: str
    layer: Layer
    tools: tuple[str, ...]
    base: str
    matches: Matcher


class Denials(Mechanism):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.config = run.use(Config)
        self._top = paths.upward(run.env.cwd)[-1]
        self._rules = list(self._parse())

    def why_denied(self, path: str, tool: str = "Read") -> Problem | None:
        """Why the Read, Edit or Write tool may not have this file."""
        for rule in self._rules:
            applies = tool in rule.tools and paths.is_within(path, rule.base)
            if applies and rule.matches(paths.relative(path, rule.base)):
                at = rule.layer.cause("deny", rule.written)
                reason = f"permissions.deny in {self.run.show(at.path)} has {rule.written}"
                return Problem(Code.DISABLED, reason, "narrow that rule", (at,), DENIED)
        return None

    def denies_skill(self, *names: str) -> bool:
        """Say whether a rule stops the model from calling a skill that goes by these names."""
        return any(_stops_skill(rule, name) for rule, _ in self.config.deny_rules for name in names)

    def _parse(self) -> Iterator[_Rule]:
        for written, layer in self.config.deny_rules:
            if written in _COVERS["Read"]:
                tools = _COVERS["Read"] if written == "Read" else (written,)
                yield _Rule(written, layer, tools, self._top, lambda path: True)
            elif found := _FILE_RULE.fullmatch(written):
                base, pattern = self._anchor(found[2], layer)
                try:
                    matches = gitignore_matcher([pattern.removesuffix("/**") or "**"])
                except LimitError as error:
                    self.run.give_up(Item(layer.path, Kind.SETTINGS), error)
                else:
                    yield _Rule(written, layer, _COVERS[found[1]], base, matches)

    def _anchor(self, pattern: str, layer: Layer) -> tuple[str, str]:
        """Return the folder that a pattern starts at, and the pattern as a gitignore line there."""
        env = self.run.env
        if pattern.startswith("//"):
            return self._top, pattern[1:]
        if pattern.startswith("~/"):
            return env.home, pattern[1:]
        if pattern.startswith("/") and not layer.in_project:
            return paths.parent(layer.path), pattern
        return env.cwd, pattern.removeprefix("./")


def _stops_skill(rule: str, name: str) -> bool:
    if not (found := _SKILL_RULE.fullmatch(rule)):
        return rule == "Skill"
    return name.startswith(found["name"]) if found["is_prefix"] else name == found["name"]
