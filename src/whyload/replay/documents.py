"""The JSON that `replay` prints. Keys are a contract: add to them, never rename them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import to_builtins
from msgspec.structs import asdict

from whyload.explain.documents import Json
from whyload.model import Notice
from whyload.replay.comparison import Comparison
from whyload.replay.history import Arrival, History, Thread, Turn
from whyload.replay.pairing import Difference, Side
from whyload.replay.question import Question
from whyload.replay.removals import Removal
from whyload.replay.rule import Edit
from whyload.replay.things import Thing
from whyload.replay.totals import Totals
from whyload.spec.transcripts import Transcript


def of_transcript(transcript: Transcript) -> Json:
    return {
        "harness": transcript.harness,
        "id": transcript.id,
        "file": transcript.path,
        "cwd": transcript.cwd,
        "version": transcript.version,
        "modified": _time(transcript.modified),
    }


def of_run(history: History) -> Json:
    return of_transcript(history.transcript) | {
        "model": history.model,
        "uncounted": _uncounted(history.uncounted),
        "not_recorded": history.unrecorded or None,
        "passed_over": dict(history.passed_over),
    }


def _uncounted(notices: Iterable[Notice]) -> list[Json]:
    return [{"server": n.server, "reason": n.problem.reason, "fix": n.problem.fix} for n in notices]


def of_timeline(history: History, comparison: Comparison) -> Json:
    """Turns are made as they are printed: a long run's would not fit in memory at once."""
    return {
        "turns": map(_turn, history.main.turns),
        "arrivals": map(of_arrival, history.main.arrivals),
        "subagents": map(_subagent, history.subagents),
        "comparison": to_builtins(comparison.rows),
        "comparison_complete": comparison.is_complete,
    }


def _subagent(thread: Thread) -> Json:
    return {
        "name": thread.name,
        "called_at": thread.called_at,
        "turns": list(map(_turn, thread.turns)),
        "arrivals": list(map(of_arrival, thread.arrivals)),
    }


def _turn(turn: Turn) -> Json:
    return {
        "turn": turn.number,
        "tokens": turn.tokens,
        "sources": turn.by_source,
        "guidance_share": round(turn.share, 4),
        "usage": turn.usage,
        "follows_compaction": turn.follows_compaction,
        "steps": [f"{step.kind}:{step.target}" for step in turn.steps],
    }


def of_arrival(arrival: Arrival) -> Json:
    result = asdict(arrival)
    del result["digest"]
    if arrival.text is None:
        del result["text"]
    return result


def of_rule(history: History, question: Question, edits: list[Edit], homes: list[str]) -> Json:
    sightings = [
        of_arrival(arrival) | {"subagent": thread.name}
        for thread in history.threads
        for arrival in thread.sightings
    ]
    return {
        "sentence": question.sentence,
        "against": question.against,
        "written_in": homes,
        "sightings": sightings,
        "edits": [_edit(edit, question) for edit in edits],
    }


def _edit(edit: Edit, question: Question) -> Json:
    standing = edit.standing
    examples = {
        "read": standing.examples,
        "files": standing.example_files,
        "in_request": standing.examples_in_request,
        "other_output": standing.examples_elsewhere,
    }
    return {
        "turn": edit.turn,
        "subagent": edit.subagent,
        "path": edit.path,
        "in_request": edit.answer,
        "since": standing.since,
        "tokens_back": standing.tokens_back,
        "from": standing.nearest and of_arrival(standing.nearest),
        "dropped_after": standing.lost and standing.lost.last_turn,
        "counter_examples": None if question.against is None else examples,
    }


def of_totals(totals: Totals, price: float | None) -> Json:
    return {
        "runs": totals.runs,
        "requests": totals.requests,
        "idle_rules": totals.idle_rules,
        "passed_over": totals.passed_over,
        "projects": totals.projects,
        "since": _time(totals.since),
        "first": _time(totals.period.first),
        "last": _time(totals.period.last),
        "days": totals.period.days,
        "price": price,
        "things": [_thing(thing, price) for thing in totals.things],
        "remove": [_removal(removal, price) for removal in totals.removals],
        "files": to_builtins(totals.files),
        "unused_skills": to_builtins(totals.unused_skills),
        "uncounted": {harness: _uncounted(found) for harness, found in totals.uncounted.items()},
    }


def _time(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _thing(thing: Thing, price: float | None) -> Json:
    spent = thing.spent
    return {
        "kind": thing.sort,
        "name": thing.name,
        "state": thing.state,
        "plugin": thing.plugin,
        "project": thing.project,
        "paths": list(thing.paths),
        "harnesses": sorted(thing.harnesses),
        "uses": thing.known_uses,
        "runs_used": thing.runs_used,
        "last_used": _time(thing.last_used),
        "runs_offered": thing.runs_offered,
        "tokens": spent.tokens,
        "listing_tokens": spent.listing,
        "body_tokens": spent.body,
        "predicted_tokens": spent.predicted,
        "is_counted": thing.is_counted,
        "money": None if price is None else asdict(spent.money(price)),
        "kept_because": thing.kept_because,
    }


def _removal(removal: Removal, price: float | None) -> Json:
    thing = removal.thing
    about = _thing(thing, price)
    return {key: about[key] for key in ("kind", "name", "project", "paths", "tokens", "money")} | {
        "runs": thing.runs_judged,
        "days": thing.judged.days,
        "how": removal.how,
        "also_loaded_by": removal.also_loaded_by,
    }


def of_difference(difference: Difference) -> Json:
    return {
        "path": difference.path,
        "form": difference.form,
        "is_personal": difference.is_personal,
        "sides": list(map(_side, difference.sides)),
    }


def _side(side: Side | None) -> Json | None:
    return {"tokens": side.tokens, "is_recorded": side.is_recorded} if side else None
