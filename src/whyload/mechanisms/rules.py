"""Rules: files in a rules folder, which load at launch or wait for work on a matching path."""

from typing import ClassVar

from whyload.errors import LimitError
from whyload.formats.settings import strings
from whyload.mechanisms.collection import Definition, Definitions, Scoping
from whyload.mechanisms.locations import Spot
from whyload.model import Kind, Scope, Step, Tier
from whyload.runs.reading import blank
from whyload.runs.run import Run


class Rules(Definitions):
    kind = Kind.RULE
    kinds: ClassVar[tuple[Kind, ...]] = (Kind.RULE,)

    def __init__(self, run: Run) -> None:
        self.waiting: dict[str, tuple[Definition, Scope]] = {}  # by path
        super().__init__(run)

    def name_by_path(self, path: str, root: Spot) -> None:
        return None

    def send(self) -> None:
        for rule in self.active:
            try:
                scope = self.scope_of(rule)
            except LimitError as error:
                self.run.give_up(rule.item, error)
                continue
            if not rule.body:
                self.run.reject(rule.item, blank(self.declared.fact))
            elif scope and self.declared.scoping:
                self.waiting[rule.path] = rule, scope
                self.run.wait(rule.item, rule.body, scope, self.declared.scoping.fact)
            else:
                self.send_rule(rule, None)

    def touch(self, step: Step) -> None:
        scoping = self.declared.scoping if self.waiting else None
        if not scoping or step.kind not in scoping.on:
            return
        for rule, scope in [one for one in self.waiting.values() if one[1].matches(step.target)]:
            del self.waiting[rule.path]
            self.send_rule(rule, scope)

    def send_rule(self, rule: Definition, scope: Scope | None) -> None:
        tier, wrapper = (
            Tier.SCOPED if scope else Tier.ALWAYS,
            self.declared.wrapper.around(rule.path),
        )
        self.run.send(rule.item, rule.body, tier, self.declared.fact, wrapper=wrapper, scope=scope)

    def scope_of(self, rule: Definition) -> Scope | None:
        """Return None for a rule that applies everywhere. Raises LimitError."""
        scoping = self.declared.scoping
        if not scoping or not (patterns := self.patterns_of(rule, scoping)):
            return None
        line = rule.page.lines.get(scoping.key)
        return Scope(scoping.dialect, (self.base_of(rule),), tuple(patterns), line).checked()

    def patterns_of(self, rule: Definition, scoping: Scoping) -> list[str]:
        return strings(rule.page.fields.get(scoping.key))

    def base_of(self, rule: Definition) -> str:
        return rule.root.folder if rule.root.location.anchor.in_project else self.run.env.cwd
