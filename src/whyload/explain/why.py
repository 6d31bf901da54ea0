"""Whether one file, skill or sentence reaches each harness's model, and if not, why."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.engine.limits import limits_passed
from whyload.engine.pointers import Style, pointers
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain import later, notes, sentences, targets
from whyload.explain.fixes import with_fixes
from whyload.explain.overview import tokens_by_file
from whyload.explain.stand_ins import OF_UNREAD_FILES, StandIns
from whyload.explain.targets import Target, TargetKind
from whyload.explain.threads import InSubagent, in_subagent
from whyload.explain.upgrades import Upgrades
from whyload.explain.versions import answered_for
from whyload.formats import frontmatter
from whyload.model import (
    Basis,
    Cause,
    Code,
    Decision,
    Fact,
    Kind,
    Load,
    Notice,
    Part,
    Phase,
    Scenario,
    Status,
    Tier,
    Trace,
)
from whyload.runs.ledger import progress
from whyload.spec.harness import Harness
from whyload.spec.versions import Answered
from whyload.wording import series, suggestion

if TYPE_CHECKING:
    from whyload.packages.copies import Copy

# Eager text of about this size is a tenth of what many runs ever hold. A convention of ours.
CROWDED_TOKENS = 5000


class Share(Struct, frozen=True):
    path: str
    tokens: int
    share: float  # of the user's eager text in the run


class Verdict(Struct, frozen=True, kw_only=True):
    harness: str
    basis: Basis
    version: str | None
    path: str
    status: Status
    phase: Phase | None = None
    code: Code | None = None
    tier: Tier | None = None
    reason: str
    causes: tuple[Cause, ...] = ()
    fix: str | None = None
    fix_traced: bool = False  # otherwise `fix` is worded as a suggestion
    fix_files: tuple[str, ...] = ()  # those that a traced fix changes
    fact: Fact | None = None
    tokens: int = 0  # of its text, as it arrives or would
    always: int = 0  # what it adds to every request
    notes: tuple[str, ...] = ()
    plugin_state: str | None = None  # where the target is a plugin
    subagent: InSubagent | None = None  # where the scenario ends with the start of one
    eager_tokens: int = 0
    crowding: tuple[Share, ...] = ()  # the largest eager files, where eager text crowds the run


class Explanation(Struct, frozen=True):
    target: Target
    verdicts: tuple[Verdict, ...]
    limits: tuple[Notice, ...] = ()  # those of whyload's that the project is past
    versions: tuple[Answered, ...] = ()


def why(
    workspace: Workspace, text: str, harnesses: Sequence[Harness], scenario: Scenario
) -> Explanation:
    """Diagnose `text`, and give each verdict a traced fix or a suggestion."""
    found = diagnose(workspace, text, harnesses, scenario)
    found = replace(found, versions=answered_for(harnesses))
    if found.target.kind is not TargetKind.PLUGIN:
        noted = (_with_versions(workspace, found.target, scenario, one) for one in found.verdicts)
        found = replace(found, verdicts=tuple(noted))
        return with_fixes(workspace, found, scenario, verdict)
    verdicts = (replace(one, fix=one.fix and suggestion(one.fix)) for one in found.verdicts)
    return replace(found, verdicts=tuple(verdicts))


def _with_versions(
    workspace: Workspace, target: Target, scenario: Scenario, given: Verdict
) -> Verdict:
    """Note the version from which the target loads, where that has changed."""
    harness = workspace.harness(given.harness)
    places = tuple(place for place in target.places if place.path == given.path)
    if not harness.changed_in or not places or given.phase is Phase.RESOLVE:
        return given

    def decide(trace: Trace) -> Decision:
        return max(_decisions(workspace, trace, replace(target, places=places)), key=_telling)

    known = (one for one in workspace.survey.candidates if one.path == given.path)
    candidate = next(known, None) or targets.candidate_for(workspace, given.path)
    upgrades = Upgrades(workspace, harness, candidate, scenario, decide)
    note = upgrades.advice() if given.status is not Status.LOADED else None
    note = note or (upgrades.requirement() if given.tier else None)
    return replace(given, notes=(*given.notes, note)) if note else given


def diagnose(
    workspace: Workspace,
    text: str,
    harnesses: Sequence[Harness],
    scenario: Scenario,
    kind: TargetKind | None = None,
) -> Explanation:
    """Unless `kind` says which, `text` is tried as a path, a name, a plugin, then a sentence."""
    if not workspace.has_packages:
        return _explained(workspace, text, harnesses, scenario, kind)
    from whyload.explain import resolve_phase

    try:
        found = _explained(workspace, text, harnesses, scenario, kind)
    except WhyloadError as error:
        return resolve_phase.of_absent(workspace, text, harnesses, error)
    return resolve_phase.amended(workspace, found)


def _explained(
    workspace: Workspace,
    text: str,
    harnesses: Sequence[Harness],
    scenario: Scenario,
    kind: TargetKind | None,
) -> Explanation:
    def traces_with(places: Sequence[Cause]) -> list[Trace]:
        candidates = {c.path: c for c in workspace.survey.candidates}
        for path in (place.path for place in places if place.path not in candidates):
            candidates[path] = targets.candidate_for(workspace, path)
        return [workspace.trace(h, scenario, list(candidates.values())) for h in harnesses]

    is_quotation = kind is TargetKind.SENTENCE
    target = None if is_quotation else targets.as_path(workspace, text)
    target = target and targets.with_installed_copies(workspace, target)
    traces = traces_with(target.places if target else ())
    if target is None:
        if not (is_quotation or len(text.split()) != 1 or targets.is_name(text, traces)):
            from whyload.explain.plugin_states import of_plugin_name

            if isinstance(found := of_plugin_name(workspace, text, traces), Explanation):
                return found
            target = found
        target = target or targets.as_name_or_sentence(workspace, text, traces, is_quotation)
        wanted = {place.path for place in target.places}
        if any(not wanted <= {d.path for d in trace.decisions} for trace in traces):
            traces = traces_with(target.places)
    stand_ins = StandIns(workspace, traces)
    verdicts = tuple(_after_sync(workspace, trace, stand_ins, target) for trace in traces)
    return Explanation(target, verdicts, limits_passed(traces, workspace.survey))


def verdict(workspace: Workspace, trace: Trace, target: Target) -> Verdict:
    """The fate of whichever of the target's files gets furthest."""
    decision = max(_decisions(workspace, trace, target), key=_telling)
    decision = _if_dangling(workspace, later.amended(workspace, trace, decision))
    same = _paths_of(workspace, trace, decision)
    sentence = sentences.normalize(target.text) if target.kind is TargetKind.SENTENCE else None
    standing = tokens_by_file(workspace, _paid_for(trace, decision, target))
    always = sum(standing.get(path, 0) for path in same)
    is_whole_server = decision.kind is Kind.MCP and decision.tier is Tier.ALWAYS
    eager = tokens_by_file(workspace, [load for load in trace.loads if _is_eager(load)])
    is_crowded = decision.status is not Status.SILENT and sum(eager.values()) >= CROWDED_TOKENS
    failed_imports = _failed_imports(workspace, trace, decision)
    there = in_subagent(trace, decision, same, sentence)
    causes = (*_causes(trace, decision, same, failed_imports), *(there.causes if there else ()))
    return Verdict(
        harness=trace.harness,
        basis=trace.basis,
        version=trace.version,
        path=decision.path,
        status=decision.status,
        phase=decision.phase,
        code=decision.code,
        tier=decision.tier,
        reason=decision.reason,
        causes=tuple(dict.fromkeys(causes)),
        fix=decision.fix,
        fact=decision.fact,
        tokens=always
        if is_whole_server
        else workspace.counter.count(decision.text) + decision.unquoted_tokens,
        always=always,
        notes=(
            *notes.on_the_rest(trace, decision),
            *notes.on_the_evidence(decision),
            *notes.Notes(trace).on(same, decision.kind, decision.reason),
            *(n.problem.reason for n in failed_imports),
            *later.notes(workspace, trace, decision),
        ),
        subagent=there,
        eager_tokens=sum(eager.values()),
        crowding=_largest(eager) if is_crowded else (),
    )


def _if_dangling(workspace: Workspace, decision: Decision) -> Decision:
    """A link that leads nowhere may be meant for a folder, so its place is not to blame."""
    tree, path = workspace.tree, decision.path
    if decision.code is not Code.NOT_READ or not tree.is_link(path) or tree.resolve(path):
        return decision
    reason, fix = "it is a symlink that dangles or loops", "create its target, or delete the link"
    return replace(decision, code=Code.UNREADABLE, reason=reason, fix=fix, causes=(), fact=None)


def _after_sync(workspace: Workspace, trace: Trace, stand_ins: StandIns, target: Target) -> Verdict:
    """Answer for a file that the harness never reads by the copy that sync made of it."""
    own = verdict(workspace, trace, target)
    if own.code not in OF_UNREAD_FILES:
        return own
    if not (copy := stand_ins.of(trace.harness, own.path)):
        if sources := series(map(workspace.env.display, stand_ins.sources_of(own.path)), most=3):
            note = f"it is generated for other agents, so ask about {sources}"
            return replace(own, fix=None, notes=(*own.notes, note))
        return own
    account, show = stand_ins.account_of(copy), workspace.env.display
    own = replace(own, causes=(Cause(copy.path),), fix=None, fact=None)
    if copy.is_pointer:
        return replace(own, code=Code.LINK_ONLY, reason=account)
    renewal = [suggestion(copy.way_out(show))] if copy.is_stale or copy.is_edited else []
    if target.kind is TargetKind.SENTENCE:  # a copy that held it would have been the answer
        reason = f"its file comes through a copy in {show(copy.path)}, which lacks the sentence"
        return replace(own, reason=reason, notes=(*own.notes, *renewal))
    there = _of_copy(workspace, trace, copy)
    if copy.key:  # the rest of a settings file has nothing to do with this text
        there = replace(there, causes=own.causes, notes=())
    reason, noted = f"{account}: {there.reason}", (*there.notes, *renewal)
    return replace(there, path=own.path, reason=reason, fix=None, notes=noted)


def _of_copy(workspace: Workspace, trace: Trace, copy: "Copy") -> Verdict:
    real = workspace.tree.resolve
    routes = tuple(Cause(one.path) for one in trace.decisions if real(one.path) == copy.path)
    whole = verdict(workspace, trace, Target(copy.path, TargetKind.PATH, routes))
    if not (copy.marker and copy.marker.is_block):
        return whole
    tokens = workspace.counter.count(copy.marker.text)  # the rest of that file is other text
    return replace(whole, tokens=tokens, always=min(whole.always, tokens))


def _paid_for(trace: Trace, decision: Decision, target: Target) -> list[Load]:
    """A server shares its file with other servers and settings, which its name does not mean."""
    if target.kind is TargetKind.PATH:
        return trace.first_request
    if decision.kind is Kind.MCP:
        return [x for x in trace.first_request if (x.kind, x.name) == (Kind.MCP, decision.name)]
    return [load for load in trace.first_request if load.kind is not Kind.MCP]


def _paths_of(workspace: Workspace, trace: Trace, decision: Decision) -> set[str]:
    """List each path by which the trace may know this file, such as its links."""
    resolve = workspace.tree.resolve
    file = resolve(decision.path)
    links = (d.path for d in trace.decisions if file and resolve(d.path) == file)
    return {decision.path, decision.via or decision.path, *links}


def _telling(decision: Decision) -> tuple[object, ...]:
    """Prefer the decision that got furthest; of a settings file, one about what it defines."""
    return decision.kind is not Kind.SETTINGS, bool(decision.tier), progress(decision)


def _decisions(workspace: Workspace, trace: Trace, target: Target) -> list[Decision]:
    places = {place.path: place for place in target.places}
    found = [decision for decision in trace.decisions if decision.path in places]
    if target.kind is TargetKind.SENTENCE:
        sentence = sentences.normalize(target.text)
        return [_for_sentence(workspace, trace, d, places[d.path], sentence) for d in found]
    if target.kind is TargetKind.NAME:
        # One settings file defines many primitives.
        name = targets.bare_name(target.text)
        named = {d.path for d in found if (d.name or "").casefold() == name}
        return [d for d in found if d.path not in named or (d.name or "").casefold() == name]
    return found


def _for_sentence(
    workspace: Workspace, trace: Trace, decision: Decision, place: Cause, sentence: str
) -> Decision:
    """Say what becomes of one sentence of a file, given what becomes of the file."""
    sources = (decision.path, decision.via)
    for load in (load for load in trace.loads if load.dropped_at is None):
        if any(p.path in sources and sentences.holds(p.text, sentence) for p in load.pieces):
            return _arrived(decision, load)
    if decision.tier is None:
        return decision
    if sentences.holds(decision.text, sentence):
        if decision.code is Code.LISTING_CUT:  # the body is whole, whatever the listing lost
            return replace(decision, status=Status.ELIGIBLE)
        return decision
    text = workspace.tree.text(place.path) or ""
    return _left_out(decision, place, text, sentence)


def _arrived(decision: Decision, load: Load) -> Decision:
    if decision.status is Status.LOADED:
        return decision
    reason = load.trigger
    if load.part is Part.LISTING:
        reason += ", in its listing entry"
    elif decision.status is Status.PARTIAL:
        reason += "; the file is cut, but this sentence is kept"
    return replace(decision, status=Status.LOADED, reason=reason, code=None, causes=(), fix=None)


def _left_out(decision: Decision, place: Cause, text: str, sentence: str) -> Decision:
    silent = replace(decision, status=Status.SILENT, tier=None, text="")
    in_header = sentences.in_frontmatter(text, place.line or 1)
    if decision.code is Code.CUT or (decision.code is Code.LISTING_CUT and in_header):
        return replace(silent, reason=f"the sentence lies past a cut: {decision.reason}")
    if in_header and decision.status is Status.MANUAL:
        return replace(silent, reason=f"its description is not listed: {decision.reason}")
    cut = frontmatter.comment_cut(frontmatter.split(text.removeprefix(frontmatter.BOM)).header)
    if in_header and cut and sentences.holds(f"{cut.kept} {cut.lost}", sentence):
        reason, fix = cut.reason, cut.fix
    elif in_header:
        reason, fix = "it is in frontmatter that is not sent", "move it below the frontmatter"
    elif sentences.in_comment(text, sentence):
        reason, fix = "it is in an HTML comment, which is stripped", "take it out of the comment"
    else:
        reason, fix = "this part of the file is not sent", "see `whyload trace --text` for what is"
    return replace(silent, code=Code.STRIPPED, reason=reason, fix=fix, causes=(place,), fact=None)


def _causes(
    trace: Trace, decision: Decision, same: set[str], failed_imports: list[Notice]
) -> tuple[Cause, ...]:
    """List the causes of the decision, then of each notice that concerns the file."""
    causes = [*decision.causes, *(Cause(notice.path, notice.line) for notice in failed_imports)]
    for notice in trace.notices:
        blamed = [Cause(notice.path, notice.line), *notice.problem.causes]
        if any(cause.path in same for cause in blamed):
            causes += [c for c in blamed if all(c.path != known.path for known in causes)]
    return tuple(dict.fromkeys(causes))


def _failed_imports(workspace: Workspace, trace: Trace, decision: Decision) -> list[Notice]:
    """Broken imports that give this file's name, in the wrong folder or letter case."""
    if decision.code is not Code.NOT_READ and decision.kind is not Kind.RESOURCE:
        return []
    name, blamed = paths.name(decision.path).casefold(), {c.path for c in decision.causes}

    @cache
    def lines_naming_it(path: str) -> set[int]:
        found = (p for p in pointers(path, workspace.tree.text(path) or "") if p.style is Style.AT)
        return {p.line for p in found if paths.name(p.written).casefold() == name}

    broken = (n for n in trace.notices if n.problem.code is Code.BROKEN_IMPORT)
    return [n for n in broken if n.path not in blamed and n.line in lines_naming_it(n.path)]


def _is_eager(load: Load) -> bool:
    eager_tier = load.tier in (Tier.ALWAYS, Tier.SCOPED)
    is_held = load.thread == "main" and load.dropped_at is None
    return eager_tier and load.part is Part.TEXT and is_held


def _largest(tokens: dict[str, int]) -> tuple[Share, ...]:
    total = sum(tokens.values())
    largest = sorted(tokens.items(), key=lambda pair: -pair[1])[:3]
    return tuple(Share(path, count, count / total) for path, count in largest if count * 20 > total)
