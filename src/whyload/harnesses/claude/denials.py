"""Permission rules that deny files, and with them the instructions that those files hold."""

import re
from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.globs import Matcher, gitignore_matcher
from whyload.harnesses.claude.config import Config, Layer
from whyload.harnesses.claude.facts import FACTS
from whyload.model import Code, Item, Kind, Problem

DENIED = FACTS.observed(
    "settings",
    "A Read(...) rule in permissions.deny also keeps a matching instruction file, rule, import or "
    "@ mention from loading. Skills are not affected.",
    "deny-read",
    "deny-read-patterns",
)

_FILE_RULE = re.compile(r"(Read|Edit)\((.+)\)")


class _Rule(Struct, frozen=True):
    written: str
    layer: Layer
    tool: str
    base: str
    matches: Matcher


class Denials:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._rules = list(self._parse())

    def why_denied(self, path: str, *, to_change: bool = False) -> Problem | None:
        for rule in self._rules:
            applies = (to_change or rule.tool == "Read") and paths.is_within(path, rule.base)
            if applies and rule.matches(paths.relative(path, rule.base)):
                at = self.config.run.place(rule.layer.path, "deny", rule.written)
                reason = f"permissions.deny in {self.config.run.show(at.path)} has {rule.written}"
                return Problem(Code.DISABLED, reason, "narrow that rule", (at,), DENIED)
        return None

    def _parse(self) -> Iterator[_Rule]:
        for written, layer in self.config.entries("permissions", "deny"):
            if found := _FILE_RULE.fullmatch(written):
                base, pattern = self._anchor(found[2], layer)
                try:
                    matches = gitignore_matcher([pattern.removesuffix("/**") or "**"])
                except LimitError as error:
                    self.config.run.give_up(Item(layer.path, Kind.SETTINGS), error)
                else:
                    yield _Rule(written, layer, found[1], base, matches)

    def _anchor(self, pattern: str, layer: Layer) -> tuple[str, str]:
        """The folder that a pattern starts at, and the pattern as a gitignore line there."""
        env = self.config.run.env
        if pattern.startswith("//"):
            return paths.upward(env.cwd)[-1], pattern[1:]
        if pattern.startswith("~/"):
            return env.home, pattern[1:]
        if pattern.startswith("/") and not layer.in_project:
            return paths.parent(layer.path), pattern
        return env.cwd, pattern.removeprefix("./")
