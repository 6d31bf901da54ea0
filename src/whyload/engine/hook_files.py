"""Decisions for the files that hooks print or run, which share the fate of their hooks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from whyload.mechanisms.hook_commands import Reading
from whyload.mechanisms.hooks import Hooks, Registered
from whyload.model import Candidate, Cause, Code, Decision, Item, Kind, Reach, Status
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.runs.shell import Command

# A file that the harness refuses may not parse, so its commands are found by their look.
_COMMAND = regex(r'\b(?:command|bash)"?\s*[:=]\s*("(?>[^"\\\n]|\\.)*+")')
_REFUSALS = (Code.BAD_CONFIG, Code.UNKNOWN_KEY, Code.DISABLED, Code.UNTRUSTED)


def follow_hooks(run: Run, candidates: Sequence[Candidate]) -> None:
    if not run.harness.hooks:
        return
    hooks, kinds = run.use(Hooks), {candidate.path: candidate.kind for candidate in candidates}
    for entry in hooks.registered:
        _follow(run, entry, kinds)
    for fate, command in _refused_commands(run):
        variables = dict.fromkeys(hooks.declared.folder_variables, run.env.cwd)
        reading = hooks.read_command(Command(command, run.env.cwd, "", variables))
        for item, verb in _files(reading, kinds):
            if not run.ledger.at(item.path):
                _echo(run, fate, item, verb)


def _follow(run: Run, entry: Registered, kinds: Mapping[str, Kind]) -> None:
    hook, stop = entry.hook, entry.outlook.stop
    if not (fate := next((d for d in run.ledger.at(hook.path) if _is_of(d, hook.item)), None)):
        return
    fate = replace(fate, causes=fate.causes or (Cause(hook.path, hook.line),))
    # A JSON answer may be kept in a file, but other text is lost where only JSON is heard.
    is_passed_on = hook.reach is Reach.PLAIN or entry.outlook.text or not fate.tier
    for item, verb in _files(entry.reading, kinds):
        if item.kind is Kind.HOOK or is_passed_on:
            _echo(run, fate, item, verb)
    for cause in stop.causes[1:] if stop else ():
        if cause.path in kinds and cause.path != hook.path:
            _echo(run, fate, Item(cause.path, Kind.HOOK), "is meant to use")


def _is_of(decision: Decision, item: Item) -> bool:
    return decision.kind is item.kind and decision.name == item.name


def _files(reading: Reading, kinds: Mapping[str, Kind]) -> Iterator[tuple[Item, str]]:
    yield from ((Item(path, kinds[path]), "prints") for path in reading.printed if path in kinds)
    yield from ((Item(path, Kind.HOOK), "runs") for path in reading.scripts if path in kinds)


def _refused_commands(run: Run) -> Iterator[tuple[Decision, str]]:
    """Yield the commands of the hooks that were never registered, each with the reason."""
    refused: dict[str, list[Decision]] = {}
    for decision in run.ledger.all():
        if decision.code in _REFUSALS and decision.kind in (Kind.SETTINGS, Kind.HOOK):
            refused.setdefault(decision.path, []).append(decision)
    for path, decisions in refused.items():
        text = run.tree.text(path) or ""
        for written in (
            _COMMAND.findall(text, max(0, text.find("hooks"))) if "hooks" in text else ()
        ):
            with suppress(ValueError):
                command = json.loads(written)
                own = (one for one in decisions if (one.name or "").endswith(f": {command}"))
                yield next(own, decisions[0]), command


def _echo(run: Run, fate: Decision, item: Item, verb: str) -> None:
    if any(decision.tier for decision in run.ledger.at(item.path)):
        return
    reason = f"a hook in {run.show(fate.path)} {verb} it: {fate.reason}"
    is_text = item.kind is not Kind.HOOK and fate.status is not Status.SILENT
    text = (run.tree.text(item.path) or "") if is_text else fate.text
    echo = replace(fate, path=item.path, kind=item.kind, name=None, via=fate.path)
    run.ledger.record(replace(echo, reason=reason, text=text))
