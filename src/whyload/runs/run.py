"""The record of one scenario on one harness. A session reports to it; it becomes the trace."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from whyload.errors import LimitError, ParseError
from whyload.formats.settings import Parser, Table, position_of
from whyload.model import (
    ActivePlugin,
    Basis,
    Cap,
    Cause,
    Code,
    Decision,
    Environment,
    Fact,
    FixedCost,
    Hook,
    Item,
    Kind,
    Load,
    Notice,
    Part,
    Piece,
    Problem,
    Scenario,
    Scope,
    Status,
    Subagent,
    Tier,
)
from whyload.runs import problems
from whyload.runs.ledger import Ledger, blaming, silenced
from whyload.runs.pieces import text_by_file
from whyload.runs.shell import Command, Output, Shell
from whyload.tree import READ_LIMIT, Tree

if TYPE_CHECKING:
    from whyload.mechanisms.base import Mechanism
    from whyload.spec.harness import Harness

AnyMechanism = TypeVar("AnyMechanism", bound="Mechanism")
AT_LAUNCH = "at launch"
IN_SUBAGENT = "in the subagent only"
_REMEMBERED_SETTINGS = 32


class StartFailure(Exception):
    """Raised by a session where the real harness would exit before its first request."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.reason)
        self.problem = problem

    @classmethod
    def because(cls, why: str, fix: str, cause: Cause, fact: Fact | None) -> "StartFailure":
        return cls(Problem(Code.FATAL_CONFIG, f"it does not start: {why}", fix, (cause,), fact))


@lru_cache(_REMEMBERED_SETTINGS)
def _parsed_once(parse: Parser, text: str) -> Table:
    """Each trial and proof has a tree of its own, and most of their settings are the same."""
    return parse(text)


class Run:
    def __init__(
        self,
        harness: "Harness",
        tree: Tree,
        env: Environment,
        scenario: Scenario,
        shell: Shell | None = None,
        kinds: Collection[Kind] = frozenset(Kind),
    ) -> None:
        self.harness, self.tree, self.env, self.scenario = harness, tree, env, scenario
        self._replacements = harness.replacements
        self._mechanisms: dict[type, Any] = {}
        self.shell, self.kinds = shell, frozenset(kinds)
        self.step, self.thread, self.trigger = 0, "main", AT_LAUNCH
        # After the scenario the session enters further folders. What they bring is kept apart.
        self.entered: str | None = None
        self.loads: list[Load] = []
        self.later_loads: list[Load] = []
        self.ledger = Ledger(tree.spelled if tree.ignores_case else None)
        self.hooks: dict[Hook, None] = {}
        self.notices: dict[Notice, None] = {}
        self.parsed: dict[str, None] = {}  # the settings and state files that it has read
        self.caps: list[Cap] = []
        self.plugins: list[ActivePlugin] = []
        self.servers: list[Item] = []
        self.subagents: list[Subagent] = []
        self.fixed_cost: FixedCost | None = None
        self.wrapper_characters = 0
        # A hook may remember a session, so each run that can start one is new to it.
        self.session_id = f"whyload-{os.urandom(6).hex()}" if shell else "whyload"

    def use(self, kind: "type[AnyMechanism]") -> "AnyMechanism":
        """Return this run's mechanism of that kind, or the harness's quirk that takes its place."""
        made: Any = self._replacements.get(kind, kind)
        mechanism: AnyMechanism | None = self._mechanisms.get(made)
        if mechanism is None:
            # It is stored first, since making it may need another that refers back to it.
            mechanism = self._mechanisms[made] = made.__new__(made)
            made.__init__(mechanism, self)
        return mechanism

    def close(self) -> None:
        """Drop the mechanisms, which refer back to the run and would wait for the collector."""
        self._mechanisms.clear()

    # Looking

    def wants(self, *kinds: Kind) -> bool:
        """Say whether the caller cares for any of these.

        If not, a mechanism may skip finding them.
        """
        return not self.kinds.isdisjoint(kinds)

    def show(self, path: str) -> str:
        """Show a path as a message does."""
        return self.env.display(path)

    def place(self, path: str, *words: str) -> Cause:
        """Where a key or a value stands in a file, found by the words that lead to it."""
        return Cause(path, *position_of(self.tree.text(path) or "", *words))

    def read_bytes(self, item: Item) -> bytes | None:
        """Return None for a missing file, and for an unreadable one, which is also rejected."""
        if not self.tree.entry(item.path):
            return None
        try:
            data = self.tree.read(item.path)
        except OSError as error:
            self.reject(item, problems.unreadable(self.tree, item.path, error))
            return None
        if len(data) == READ_LIMIT:
            reason = f"only whyload's limit of {READ_LIMIT:,} bytes is read, so figures may be low"
            self.notice(item.path, None, Problem(Code.OVER_LIMIT, reason, "shorten the file"))
        return data

    def read(self, item: Item) -> str | None:
        """Do as `read_bytes` does, and decode as lossy UTF-8. A byte order mark stays."""
        known = self.tree.texts  # each launch reads the root's
        if item.path not in known:
            if (data := self.read_bytes(item)) is None or len(data) == READ_LIMIT:
                return None if data is None else data.decode("utf-8", "replace")
            known[item.path] = data.decode("utf-8", "replace")
        return known[item.path]

    def read_settings(
        self, path: str, parse: Parser, fact: Fact | None = None, *, fatal: bool = False
    ) -> Table | None:
        """Read a settings file. One that does not parse is rejected, or stops the start."""
        item = Item(path, Kind.SETTINGS)
        if (text := self.read(item)) is None:
            return None
        try:
            table = self._parsed(path, text, parse)
        except LimitError as error:
            self.give_up(item, error)
        except ParseError as error:
            cause, fix = Cause(path, error.line), error.hint or f"repair {self.show(path)}"
            if fatal:
                why = f"{self.show(path)} is {error}"
                raise StartFailure.because(why, fix, cause, fact) from error
            reason = f"the whole file is ignored: {error}"
            self.reject(item, Problem(Code.BAD_CONFIG, reason, fix, (cause,), fact))
        else:
            self.accept(item, "read as settings", fact)
            return table
        return None

    def peek_settings(self, path: str, parse: Parser) -> Table:
        """Read a file that is no primitive, and that counts as empty if missing or broken."""
        try:
            return self._parsed(path, text, parse) if (text := self.tree.text(path)) else {}
        except LimitError as error:
            self.notice(path, error.line, problems.past_limit(path, error))
        except ParseError:
            pass
        return {}

    def _parsed(self, path: str, text: str, parse: Parser) -> Table:
        def parse_whole() -> Table:
            # Its first part alone would look broken, which the harness does not find it.
            if self.tree.size(path) > READ_LIMIT:
                raise LimitError(f"over whyload's limit of {READ_LIMIT:,} bytes")
            return _parsed_once(parse, text)

        table = self.tree.remember((parse, path), parse_whole)
        self.parsed[path] = None
        return table

    # What arrives

    def send(
        self,
        item: Item,
        text: str | Sequence[Piece],
        tier: Tier,
        fact: Fact | None,
        *,
        trigger: str | None = None,
        wrapper: int = 0,
        cut: Problem | None = None,
        scope: Scope | None = None,
    ) -> None:
        """A primitive's text enters the current request, after all that was sent before.

        Pieces attribute inlined imports to their own files. `wrapper` counts the characters that
        the harness puts around the text, and `cut` says why some of the text is missing.
        """
        load = self._add(item, text, tier, Part.TEXT, trigger, wrapper)
        reason = load.trigger if self.thread == "main" else f"{load.trigger}, {IN_SUBAGENT}"
        for path, own in ({item.path: ""} | text_by_file(load.pieces)).items():
            source = item if path == item.path else Item(path, item.kind)
            how = reason if source is item else f"{reason}, inside {self.show(item.path)}"
            if garbling := problems.garbling_of(own, fact):
                self.reject(source, garbling)
            else:
                self._decide(source, Status.LOADED, how, tier, fact, own, cut, scope)
                if "\ufffd" in own and (lossy := problems.lost_characters(self.tree, path)):
                    self.notice(path, lossy.causes[0].line, lossy)

    def offer(
        self,
        item: Item,
        entry: str,
        body: str,
        fact: Fact | None,
        *,
        tier: Tier = Tier.ON_DEMAND,
        wrapper: int = 0,
        cut: Problem | None = None,
    ) -> None:
        """A listing entry enters the request, and the model may then ask for `body`."""
        self._add(item, entry, tier, Part.LISTING, None, wrapper)
        reason = f"listed {self.trigger}; the model decides whether to use it"
        self._decide(item, Status.ELIGIBLE, reason, tier, fact, body, cut)

    def mention(self, item: Item, entry: str, tier: Tier, *, wrapper: int = 0) -> None:
        """Send a listing entry that settles nothing, such as a row in an index of rules."""
        self._add(item, entry, tier, Part.LISTING, None, wrapper)

    def accept(
        self,
        item: Item,
        reason: str,
        fact: Fact | None,
        *,
        status: Status = Status.LOADED,
        tier: Tier = Tier.ALWAYS,
        text: str = "",
        unquoted: int = 0,
    ) -> None:
        """The harness takes the primitive. `unquoted` tokens come with `text`, once it is used."""
        self._decide(item, status, reason, tier, fact, text, unquoted=unquoted)

    def send_unquoted(self, item: Item, names: str, tokens: int, tier: Tier, trigger: str) -> None:
        """A listing of `names` enters the request, with `tokens` more whose text is not known."""
        self._add(item, names, tier, Part.LISTING, trigger, 0, tokens)

    def merge(self, item: Item, twin: str, fact: Fact | None) -> None:
        """The primitive is left out because `twin`, decided already, carries the same text."""
        if kept := self.ledger.best(twin):
            reason = f"{kept.reason}; sent once, as {self.show(twin)}"
            same = replace(kept, path=item.path, kind=item.kind, reason=reason, via=twin)
            self.ledger.record(replace(same, fact=fact or kept.fact))

    # What does not

    def wait(
        self, item: Item, text: str, scope: Scope, fact: Fact | None, *, cut: Problem | None = None
    ) -> None:
        """A scoped primitive is accepted, and arrives once a file in `scope` is touched.

        `text` is what will arrive, and `cut` says why that will not be all.
        """
        problem = problems.waits_for_match(self.env, self.scenario, item, scope, fact)
        self.ledger.record(
            replace(silenced(item, problem), tier=Tier.SCOPED, text=text, scope=scope)
        )
        self.foresee_cut(item, cut)

    def foresee_cut(self, item: Item, cut: Problem | None) -> None:
        """The primitive has not arrived, and will be cut when it does."""
        if cut:
            blamed = blaming(item, cut)
            line = next((cause.line for cause in blamed.causes if cause.path == item.path), None)
            self.notice(item.path, line, blamed)

    def hold(
        self, item: Item, body: str, how: str, fact: Fact | None, causes: tuple[Cause, ...] = ()
    ) -> None:
        """Only the user can call it. `how` says so and why; `causes` is what hid it, if any."""
        fix = "to let the model pick it, remove that switch" if causes else ""
        decision = silenced(item, Problem(Code.USER_ONLY, how, fix, causes, fact))
        held = replace(
            decision, status=Status.MANUAL, tier=Tier.INVOKED, text=body, fix=fix or None
        )
        self.ledger.record(held)

    def reject(self, item: Item, problem: Problem) -> None:
        """The primitive cannot arrive. With no causes given, the file itself is to blame."""
        self.ledger.record(silenced(item, blaming(item, problem)))

    def overrule(self, item: Item, problem: Problem) -> None:
        """Reject a primitive that was accepted before its fault came to light."""
        self.ledger.overrule(silenced(item, problem))

    def give_up(self, item: Item, error: LimitError) -> None:
        """The file is past one of whyload's limits, so what the harness does is not known."""
        problem = problems.past_limit(item.path, error)
        self.reject(item, problem)
        self.notice(item.path, error.line, problem)

    def notice(self, path: str, line: int | None, problem: Problem) -> None:
        """Something that the author would want to know, whatever the file's status."""
        self.notices[Notice(path, line, problem)] = None

    def broken_import(
        self, importer: Cause, meant: str | None, reason: str, fix: str, fact: Fact | None
    ) -> None:
        """Note an import that brings nothing. `meant` is the file it aimed at, if that exists."""
        problem = Problem(Code.BROKEN_IMPORT, reason, fix, (importer,), fact)
        self.notice(importer.path, importer.line, problem)
        if meant:
            self.reject(Item(meant, Kind.INSTRUCTION), problem)

    def refuse_step(self, reason: str) -> None:
        fix = "`whyload show --all` lists what is on offer"
        problem = Problem(Code.REFUSED_STEP, f"step {self.step} is refused: {reason}", fix)
        self.notice(self.env.cwd, None, problem)

    # Costs and limits

    def cap(self, name: str, used: int, limit: int, unit: str, fact: Fact | None) -> None:
        """`used` is what the files ask for before any cut, so it may pass `limit`."""
        if self.step == 0 and self.entered is None:
            self.caps.append(Cap(name, used, limit, unit, self.env.cwd, fact))

    def leave_out(
        self, cause: Cause, what: str, fix: str, fact: Fact | None = None, server: str | None = None
    ) -> None:
        """The totals lack something that the request has. `what` names it and says why."""
        problem = Problem(Code.UNCOUNTED, what, fix, (cause,), fact)
        self.notices[Notice(cause.path, cause.line, problem, server)] = None

    def own_cost(
        self, tokens: int, model: str, basis: Basis = Basis.OBSERVED, interactive: int | None = None
    ) -> None:
        """Record the cost of an empty project: prompt, tools, built-in skills and subagents.

        `tokens` are a headless run's. A terminal adds `interactive`, or else the declared amount.
        """
        if interactive is None:
            interactive = self.harness.cost.interactive if self.harness.cost else 0
        self.fixed_cost = FixedCost(tokens + interactive, model, basis, interactive)

    def frame(self, characters: int) -> None:
        """Record the harness's own text that the user's files cause, such as a listing's header."""
        if self.step == 0 and self.thread == "main" and self.entered is None:
            self.wrapper_characters += characters

    # Subagents and hooks

    @contextmanager
    def child(self, name: str, lacks: Mapping[Kind, Problem] | None = None) -> Iterator[None]:
        """Treat what is sent in this block as a subagent's first request."""
        self.subagents.append(Subagent(self.step, name, lacks or {}))
        self.thread = "child"
        try:
            yield
        finally:
            self.thread = "main"

    def execute(self, commands: Sequence[Command], sources: Sequence[Item]) -> list[Output | None]:
        """Run commands side by side. None for each that is not allowed to run, or times out."""
        if self.shell is None or self.entered is not None or not commands:
            return [None] * len(commands)
        outputs = self.shell.run_all(commands)
        for source, output in zip(sources, outputs, strict=True):
            if output.status is None:
                reason = f"stopped after {output.seconds:.1f} s: {source.name or 'its command'}"
                fix = "make it quicker or quieter, or raise --hook-timeout"
                self.notice(source.path, None, Problem(Code.UNPREDICTABLE, reason, fix))
        return [None if output.status is None else output for output in outputs]

    def _add(
        self,
        item: Item,
        text: str | Sequence[Piece],
        tier: Tier,
        part: Part,
        trigger: str | None,
        wrapper: int,
        unquoted: int = 0,
    ) -> Load:
        load = Load(
            step=self.step,
            thread=self.thread,
            path=item.path,
            kind=item.kind,
            name=item.name,
            tier=tier,
            part=part,
            trigger=trigger or self.trigger,
            pieces=(Piece(item.path, text),) if isinstance(text, str) else tuple(text),
            unquoted_tokens=unquoted,
        )
        if self.entered is None:
            self.loads.append(load)
            self.frame(wrapper)
        else:
            self.later_loads.append(load)
        return load

    def _decide(
        self,
        item: Item,
        status: Status,
        reason: str,
        tier: Tier,
        fact: Fact | None,
        text: str,
        cut: Problem | None = None,
        scope: Scope | None = None,
        unquoted: int = 0,
    ) -> None:
        if self.entered is not None:
            problem = problems.waits_below(self.env, self.scenario, item, self.entered, fact)
            waiting = replace(silenced(item, problem), folder=self.entered)
            self.ledger.record(replace(waiting, tier=tier, text=text, scope=scope))
            self.foresee_cut(item, cut)
        elif cut:
            decision = silenced(item, blaming(item, cut))
            self.ledger.record(
                replace(decision, status=Status.PARTIAL, tier=tier, text=text, scope=scope)
            )
        else:
            self.ledger.record(
                Decision(
                    path=item.path,
                    kind=item.kind,
                    name=item.name,
                    status=status,
                    reason=reason,
                    tier=tier,
                    fact=fact,
                    text=text,
                    unquoted_tokens=unquoted,
                    scope=scope,
                )
            )
