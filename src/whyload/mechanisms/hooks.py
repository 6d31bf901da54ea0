"""Hooks: commands that a harness runs on its events, and whose output can add context.

Every hook passes through `Hooks.admit`, which makes it eligible only if nothing is seen to stop it.
"""

import json
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import ClassVar

from msgspec import Struct, field
from msgspec.structs import replace

from whyload.formats.hook_tables import Handler, handlers
from whyload.formats.settings import Table, parse_json
from whyload.formats.shell_lines import GIT_ROOT, UNKNOWN
from whyload.mechanisms import hook_entries, locations
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.compaction import Conversation
from whyload.mechanisms.hook_commands import Reading, read_command
from whyload.mechanisms.hook_entries import Flaw, unknown_event
from whyload.mechanisms.hook_faults import Listener, judge_of
from whyload.mechanisms.hook_outlook import Outlook, outlook
from whyload.mechanisms.hook_system import GUARD_EVENTS, Event, Loss, Matchers
from whyload.mechanisms.locations import Spot
from whyload.mechanisms.plugins import Plugin, PluginPart, Plugins, plugin_at
from whyload.mechanisms.settings import Layer, Settings
from whyload.mechanisms.switches import switched_off
from whyload.model import Cause, Code, Hook, Item, Kind, Problem, Reach, Status, Tier
from whyload.regexes import regex
from whyload.runs.ledger import silenced
from whyload.runs.run import Run
from whyload.runs.shell import Command, Output
from whyload.wording import clip, nearest

_LONGEST_TIMEOUT, _SHORTEST_SECONDS = 10**9, 0.1
_HOOK_FILE_KEYS = {"hooks", "version", "description", "$schema"}
_NOT_STARTED = (126, 127)  # the statuses with which a shell says so
_KNOWS_ITS_PLACE = regex(r"\$\{?0|BASH_SOURCE|__file__|__dirname|import|require|_ROOT")
_REACHES = {
    Reach.PLAIN: "its plain or JSON output",
    Reach.JSON: "only its JSON additionalContext",
    Reach.CODE: "whatever its code adds",
}


class Registered(Struct):
    hook: Hook
    handler: Handler
    plugin: Plugin | None = None
    command: Command | None = None  # none for a hook that is no shell command
    reading: Reading = field(default_factory=Reading)
    outlook: Outlook = Outlook()


class Hooks(Mechanism):
    """Registers the hooks, runs those of an event, and takes their output as the harness does."""

    kinds: ClassVar[tuple[Kind, ...]] = (Kind.SETTINGS, Kind.HOOK)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.registered: list[Registered] = []
        self._broken_events: dict[str, Problem] = {}
        self._by_action: dict[Hashable, list[Registered]] = {}
        if declared := self.harness.hooks:
            self.declared = declared
            layers = [one for one in (self.sources() if self.is_wanted else ()) if self._vet(one)]
            for layer in layers:
                self.declare(layer)

    # Where they stand

    def sources(self) -> Iterable[Layer]:
        settings = self.run.use(Settings).layers if self.declared.in_settings else []
        files = map(self.read, locations.spots(self.run, self.declared.files))
        return [*settings, *filter(None, files), *self.of_plugins()]

    def of_plugins(self) -> Iterable[Layer]:
        return self.run.use(Plugins).layers(PluginPart.HOOKS, self.read)

    def read(self, spot: Spot) -> Layer | None:
        table = self.run.read_settings(spot.path, parse_json, self.declared.fact)
        text, in_project = self.run.tree.text(spot.path) or "", spot.location.anchor.in_project
        return None if table is None else Layer(spot.path, table, text, in_project)

    # Whether they are sound

    def _vet(self, layer: Layer) -> bool:
        """Find the flaws that reach beyond one hook. False if the file has no hooks left."""
        for flaw in hook_entries.flaws(self.declared, layer.table.get("hooks")):
            if flaw.loss is Loss.EVENT:
                self._broken_events.setdefault(flaw.keys[0], self._problem_of(layer, flaw))
            elif flaw.loss is Loss.FILE:
                problem = self._problem_of(layer, flaw)
                self.run.notice(layer.path, problem.causes[0].line, problem)
                self.run.overrule(Item(layer.path, Kind.SETTINGS), problem)
                return False
        return "hooks" in layer.table

    def declare(self, layer: Layer) -> None:
        events, flawed = layer.table.get("hooks"), set()
        for flaw in hook_entries.flaws(self.declared, events):
            self.refuse(layer, flaw.keys[0], self._problem_of(layer, flaw))
            flawed.add((flaw.keys[0], flaw.position))
        for handler in handlers(events):
            if (handler.event, handler.position) in flawed:
                continue
            if problem := self.fault(layer, handler):
                cause = layer.cause("hooks", handler.event)
                self.refuse(layer, handler.event, replace(problem, causes=(cause,)))
            else:
                self.register(layer, handler)
        self._settle_file(layer)

    def fault(self, layer: Layer, handler: Handler) -> Problem | None:
        declared, event = self.declared, handler.event
        if event not in declared.events:
            own = declared.by_standard_name.get(event)
            meant = [own] if own else nearest(event, declared.events, cutoff=0.6)
            example = f"remove it, or use an event such as {next(iter(declared.events))}"
            return unknown_event(event, meant, declared.fact, example)
        if declared.is_grouped and not self.label_of(layer, handler).strip():
            reason = f"a hook on {event} is not a command, and is ignored"
            return Problem(Code.BAD_CONFIG, reason, 'give it "type": "command" and a "command"')
        return None

    def refuse(self, layer: Layer, event: str, problem: Problem) -> None:
        self.run.notice(layer.path, problem.causes[0].line, problem)
        if not layer.path.endswith(
            ".md"
        ):  # a skill or an agent is not silenced by one of its hooks
            self.run.reject(Item(layer.path, Kind.HOOK, event), problem)

    def why_off(self, layer: Layer, entry: Registered) -> Problem | None:
        name = str(entry.handler.fields.get("name") or entry.hook.command)
        distrust = self.run.use(Settings).distrust
        return distrust or switched_off(self.run, self.declared.switches, name)

    def condition(self, entry: Registered) -> str:
        """Say what else has to hold for a hook to run, which no file shows."""
        return ""

    def _problem_of(self, layer: Layer, flaw: Flaw) -> Problem:
        causes, fact = (layer.cause("hooks", *flaw.keys),), self.declared.strictness.fact
        return Problem(Code.BAD_CONFIG, flaw.consequence, flaw.fix, causes, fact)

    def _settle_file(self, layer: Layer) -> None:
        """A file of nothing but hooks, none of which can add anything, shares their fate."""
        hooks = [one for one in self.run.ledger.at(layer.path) if one.kind is Kind.HOOK]
        if hooks and layer.table.keys() <= _HOOK_FILE_KEYS and not any(one.tier for one in hooks):
            whole = replace(hooks[0], kind=Kind.SETTINGS, name=None, via=layer.path)
            self.run.ledger.overrule(whole)

    # What they run

    def label_of(self, layer: Layer, handler: Handler) -> str:
        """Give the command line, or what stands for a hook that has none. Empty for no hook."""
        command = handler.fields.get("command")
        is_command = handler.fields.get("type") == "command" and isinstance(command, str)
        return str(command) if is_command else ""

    def command_for(self, entry: Registered) -> Command | None:
        declared, cwd = self.declared, self.run.env.cwd
        if entry.handler.fields.get("type", "command") != "command":
            return None
        variables = dict.fromkeys(declared.folder_variables, cwd)
        if entry.plugin:
            variables |= dict.fromkeys(declared.plugin_variables, entry.plugin.folder)
        seconds, shell = self.seconds_for(entry.handler), declared.launch.shell
        return Command(entry.hook.command, cwd, "", variables, seconds, shell)

    def seconds_for(self, handler: Handler) -> float:
        timeout = self.declared.timeout
        written = handler.fields.get(timeout.key)
        is_set = isinstance(written, int | float) and 0 < written < _LONGEST_TIMEOUT
        return written / timeout.per_second if is_set and written else timeout.default_seconds

    def reach_of(self, handler: Handler) -> Reach:
        return self._event(handler.event).reach

    def read_command(self, command: Command, *, has_plugin_root: bool = False) -> Reading:
        env, launch = self.run.env, self.declared.launch
        unset = self._unset_variables(has_plugin_root)
        variables = {name: "" for name in unset if not env.variables.get(name)}
        variables |= {"HOME": env.home, GIT_ROOT: env.root, **command.variables}
        marks = launch.marks_executable or not launch.is_posix
        return read_command(
            self.run.tree, command.line, command.cwd or None, variables, marks_executable=marks
        )

    def _unset_variables(self, has_plugin_root: bool) -> tuple[str, ...]:
        """List the variables that other harnesses give such a hook, and this one does not."""
        given = self.declared.plugin_variables if has_plugin_root else ()
        return tuple(name for name in self.declared.launch.unset_variables if name not in given)

    # Their fate

    def _is_guard(self, event: str) -> bool:
        name = self.own_name(event)
        standard = self._event(name).standard or name
        return standard.casefold() in map(str.casefold, GUARD_EVENTS)

    def hook_of(self, layer: Layer, handler: Handler) -> Hook:
        label = self.label_of(layer, handler)
        return Hook(
            path=layer.path,
            event=handler.event,
            command=label,
            reach=self.reach_of(handler),
            matcher=handler.matcher,
            line=handler.line(layer.text, label),
            is_guard=self._is_guard(handler.event),
        )

    def report_missing(self, layer: Layer, entry: Registered) -> None:
        """Report the missing script of a hook that is not registered yet."""
        if not self.why_off(layer, entry):
            entry.command = self.command_for(entry)
            for fault in (one for one in self._outlook(entry).faults if one.missing):
                self.run.notice(fault.causes[0].path, fault.causes[0].line, fault)

    def register(self, layer: Layer, handler: Handler) -> None:
        hook = self.hook_of(layer, handler)
        entry = Registered(hook, handler, plugin_at(layer))
        if off := self.why_off(layer, entry) or self._broken_events.get(hook.event):
            self.run.reject(hook.item, off)
        else:
            entry.command = self.command_for(entry)
            self.admit(entry)

    def admit(self, entry: Registered) -> None:
        """Take a hook that the harness registers, whether or not this scenario fires it."""
        run, hook = self.run, entry.hook
        run.hooks[hook] = None
        self.registered.append(entry)
        entry.outlook = self._outlook(entry)
        for fault in entry.outlook.faults:
            run.notice(fault.causes[0].path, fault.causes[0].line, fault)
        if stop := entry.outlook.stop:
            run.reject(hook.item, stop)
            return
        self._report_repeat(entry)
        fact, causes = self.declared.fact, (Cause(hook.path, hook.line),)
        runs = " ".join(filter(None, [f"it runs on {hook.event}", self.condition(entry)]))
        if hook.reach is Reach.NONE:
            reason = f"{runs}, and its output does not reach the model"
            fix = "to add context, use an event whose output does"
            run.reject(hook.item, Problem(Code.HOOK_UNHEARD, reason, fix, causes, fact))
        elif cut := self._foreseen_cut(entry):
            cut = replace(cut, reason=f"{runs}, and {cut.reason}")
            decision = replace(silenced(hook.item, cut), status=Status.PARTIAL)
            run.ledger.record(replace(decision, tier=Tier.INVOKED))
        else:
            reason = f"{runs}; {_REACHES[hook.reach]} can reach the model"
            run.accept(hook.item, reason, fact, status=Status.ELIGIBLE, tier=Tier.INVOKED)

    def why_never_due(self, entry: Registered) -> Problem | None:
        event, names = self._event(entry.hook.event), self.declared.tool_names
        return hook_entries.matcher_fault(
            self.matchers_for(entry.hook), entry.handler, event, names
        )

    def _outlook(self, entry: Registered) -> Outlook:
        run, hook, command = self.run, entry.hook, entry.command
        is_of_plugin = bool(entry.plugin) or hook.path.endswith(".md")
        if command:
            entry.reading = self.read_command(command, has_plugin_root=is_of_plugin)
        if never := self.why_never_due(entry):
            never = replace(never, causes=(Cause(hook.path, hook.line),))
            return Outlook(never, (never,))
        if not command:
            return Outlook()
        folder = entry.plugin.folder if entry.plugin else None
        judge = judge_of(run, self.declared, hook, command.cwd or None, folder)
        judge = replace(judge, unset_variables=self._unset_variables(is_of_plugin))
        if command.cwd not in ("", run.env.cwd) and not run.tree.is_folder(command.cwd):
            missing = judge.missing_folder(command.cwd)
            return Outlook(missing, (missing,))
        self._report_short_timeout(entry, command)
        if entry.reading.stumbles and not self.declared.launch.is_posix:
            return Outlook()
        return outlook(entry.reading, judge, self._listener(hook))

    def _report_short_timeout(self, entry: Registered, command: Command) -> None:
        hook, timeout = entry.hook, self.declared.timeout
        if timeout.per_second > 1 and (seconds := command.time_limit or 1) < _SHORTEST_SECONDS:
            reason = (
                f"`{timeout.key}` counts milliseconds, so the hook is stopped after {seconds} s"
            )
            fix, cause = f"multiply it by {timeout.per_second:,}", Cause(hook.path, hook.line)
            self.run.notice(hook.path, hook.line, Problem(Code.HOOK_FAILS, reason, fix, (cause,)))

    def _foreseen_cut(self, entry: Registered) -> Problem | None:
        """A file that it prints may be too long even where the rest of its output is unknown."""
        tree, printed = self.run.tree, entry.reading.printed
        files = [tree.text(path) or "" for path in printed if entry.hook.reach is Reach.PLAIN]
        longest = entry.outlook.text or max(files, key=len, default="")
        cut = self.within_cap(entry, longest.replace(UNKNOWN, ""))[1]
        return cut and replace(cut, causes=(*cut.causes, *map(Cause, printed)))

    def _report_repeat(self, entry: Registered) -> None:
        if not entry.command or not self.declared.repeats.fact:
            return
        hook, earlier = entry.hook, self._by_action.setdefault(self._action(entry), [])
        is_merged = any(self.identity(one) == self.identity(entry) for one in earlier)
        first = None if is_merged else next((e for e in earlier if self._overlap(e, entry)), None)
        earlier.append(entry)
        if first:
            other = Cause(first.hook.path, first.hook.line)
            reason = f"the {hook.event} hook `{clip(hook.command, 60)}` runs twice"
            causes, fact = (Cause(hook.path, hook.line), other), self.declared.repeats.fact
            for here, there in dict.fromkeys([causes, causes[::-1]]):
                where = "this file" if here.path == there.path else self.run.show(there.path)
                said = f"{reason}: {where} has it too"
                problem = Problem(Code.HOOK_TWICE, said, "keep one of them", (here, there), fact)
                self.run.notice(here.path, here.line, problem)

    def _action(self, entry: Registered) -> Hashable:
        """Return a key that two hooks share if they do the same, however each spells it."""
        words, fields = entry.reading.action, entry.handler.fields
        said: Hashable = tuple(self._script_or_word(entry, word) for word in words)
        if not words or UNKNOWN in "".join(words):
            said = entry.hook.command, entry.plugin and entry.plugin.folder
        return self.own_name(entry.hook.event), said, repr([fields.get(k) for k in ("if", "env")])

    def _script_or_word(self, entry: Registered, word: str) -> str:
        """A copy of a script does the same as its original, unless it looks around itself."""
        tree = self.run.tree
        text = tree.text(word) if word in entry.reading.scripts else None
        return text if text and not _KNOWS_ITS_PLACE.search(text) else word

    def _overlap(self, one: Registered, other: Registered) -> bool:
        event = self._event(one.hook.event)
        matchers = {one.hook.matcher or "*", other.hook.matcher or "*"}
        if event.subjects is None or len(matchers) == 1:  # two words may tell apart what we cannot
            return len(matchers) == 1 or not all(re.fullmatch(r"\w+", word) for word in matchers)
        known = self.declared.matchers.tools if event.on_tool else event.subjects
        return any(self.matches(one.hook, s) and self.matches(other.hook, s) for s in known)

    # Running them

    def own_name(self, event: str) -> str:
        """Give the one name of an event that has several spellings."""
        return event

    def matchers_for(self, hook: Hook) -> Matchers:
        return self.declared.matchers

    def matches(self, hook: Hook, subject: str | None) -> bool:
        return subject is None or hook_entries.takes(self.matchers_for(hook), hook.matcher, subject)

    def identity(self, entry: Registered) -> Hashable:
        """Hooks of one event that have the same run once."""
        if (keys := self.declared.repeats.merged_by) is None:
            return id(entry)
        values = repr([entry.handler.fields.get(key) for key in keys])
        return entry.hook.command, values, entry.plugin and entry.plugin.folder

    def due(self, event: str, *subjects: str | None) -> list[Registered]:
        """List the commands of an event whose matchers fit one of `subjects`."""
        chosen: dict[Hashable, Registered] = {}
        for entry in self.registered if self.run.shell else ():
            is_of_event = entry.command and self.own_name(entry.hook.event) == event
            if is_of_event and any(self.matches(entry.hook, subject) for subject in subjects):
                chosen.setdefault(self.identity(entry), entry)
        return list(chosen.values())

    def compact(self) -> None:
        """A start hook's text is lost for good unless the hook runs again, run here or not."""
        conversation, declared = self.run.use(Conversation), self.harness.compaction
        source = declared.start_source if declared else None
        for hook in (entry.hook for entry in self.registered if not entry.outlook.stop):
            is_at_start = self._event(self.own_name(hook.event)).standard == "SessionStart"
            if is_at_start and not (source and self.matches(hook, source)):
                conversation.lose_start_hook(hook, source)

    def outputs(
        self, entries: Sequence[Registered], event: Table
    ) -> list[tuple[Registered, Output]]:
        """Run hooks side by side with `event` on their input, if the run allows that."""
        commands = [self.prepared(one, one.command, event) for one in entries if one.command]
        outputs = self.run.execute(commands, [entry.hook.item for entry in entries])
        return [(entry, output) for entry, output in zip(entries, outputs, strict=True) if output]

    def prepared(self, entry: Registered, command: Command, event: Table) -> Command:
        return replace(command, stdin=json.dumps(event, separators=(",", ":")))

    def heard(self, entry: Registered, output: Output) -> str | None:
        """Give the context in a hook's output, and report any that is dropped."""
        hook, listener = entry.hook, self._listener(entry.hook)
        heard = listener.hear(output) if listener else None
        if isinstance(heard, str):
            return heard
        if output.status in _NOT_STARTED:
            said = clip(output.stderr.strip().rpartition("\n")[2], 120)
            reason = f"the {hook.event} hook fails with status {output.status}: {said}"
            causes = (Cause(hook.path, hook.line),)
            heard = Problem(
                Code.HOOK_FAILS, reason, "run the command by hand, and repair it", causes
            )
        if heard and not entry.outlook.stop:
            self.silence(hook, heard)
        return None

    def silence(self, hook: Hook, problem: Problem) -> None:
        """A hook that was admitted turns out to add nothing, unless it did on another call."""
        self.run.notice(hook.path, hook.line, problem)
        is_heard = any(Item(x.path, x.kind, x.name) == hook.item for x in self.run.loads)
        if not is_heard and not hook.path.endswith(".md"):
            self.run.overrule(hook.item, problem)

    def limit_for(self, entry: Registered) -> int:
        """Give the size of output that passes whole, or 0 if any does."""
        cap = self.declared.answers and self.declared.answers.cap
        applies = cap and (not cap.events or self.own_name(entry.hook.event) in cap.events)
        return cap.limit if cap and applies else 0

    def within_cap(self, entry: Registered, text: str, used: int = 0) -> tuple[str, Problem | None]:
        """`used` is what earlier hooks took, where several share one cap."""
        cap, limit = self.declared.answers and self.declared.answers.cap, self.limit_for(entry)
        if not cap or not limit or (size := cap.measure(text)) + used <= limit:
            return text, None
        reason = f"it prints {size:,} {cap.unit}; output over {limit:,} {cap.effect}"
        fix, causes = f"print less, or {cap.other_fix}", (Cause(entry.hook.path, entry.hook.line),)
        return cap.keep(text, max(0, limit - used)), Problem(
            Code.CUT, reason, fix, causes, cap.fact
        )

    def _event(self, name: str) -> Event:
        return self.declared.events.get(name, Event())

    def _listener(self, hook: Hook) -> Listener | None:
        answers = self.declared.answers
        return Listener(self.declared, answers, hook) if answers else None
