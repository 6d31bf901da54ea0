"""What `probe` found, drawn for a terminal."""

from collections.abc import Iterator

from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.harnesses import built_in
from whyload.model import Environment, Kind, Part
from whyload.probe.comparison import Arrival, Verdict
from whyload.probe.project import Probe
from whyload.probe.suite import SuiteResult
from whyload.spec.versions import bare_id
from whyload.wording import clip, plural

_PASSAGES_SHOWN = 3
_LISTINGS_SHOWN = 3  # more entries that agree fold into one line
_COLOURS = {Verdict.AGREES: "green", Verdict.VARIES: "yellow"}


def _title(result: Probe | SuiteResult, verdict: str) -> str:
    is_modelled = result.version in built_in(bare_id(result.harness)).facts.recorded
    other = "" if is_modelled else f" (whyload models {result.modelled_version})"
    return f"{result.harness} {result.version}{other}: {verdict}"


def draw_probe(screen: Screen, env: Environment, result: Probe, everything: bool) -> None:
    wrong = len(result.mismatches)
    screen.heading(_title(result, plural(wrong, "difference") if wrong else "as predicted"))
    screen.gap()
    screen.table(list(_rows(env, result, everything)), right={1, 2}, shorten=0)
    screen.gap()
    for arrival in result.arrivals:
        if arrival.cut:
            screen.paragraph(f"{_label(env, arrival)} is cut: {arrival.cut}", hanging=2)
        if arrival.detail:
            how = "came with" if arrival.predicted == 0 else "came without"
            screen.paragraph(f'{_label(env, arrival)} {how} "{arrival.detail}"', hanging=2)
    for note in result.notes:
        screen.paragraph(note, hanging=2)
    _draw_unattributed(screen, result, everything)
    if wrong:
        screen.paragraph(
            f"To report it, run this again with --harness {result.harness} --save case.json"
        )


def _rows(env: Environment, result: Probe, everything: bool) -> Iterator[list[Text]]:
    yield dimmed("tokens", "predicted", "observed", "")
    steps = (step.title(env) for step in result.scenario.steps)
    for step, title in enumerate(["launch", *steps]):
        yield [Styled(f"{step}  {title}", "bold"), "", "", ""]
        if step == 0:
            yield from _own_rows(result)
        arrivals = [arrival for arrival in result.arrivals if arrival.step == step]
        for label, group in _folded(env, arrivals, everything).items():
            predicted, observed = sum(a.predicted for a in group), sum(a.observed for a in group)
            verdict = group[0].verdict
            word = Styled(verdict + (", cut" if group[0].cut else ""), _COLOURS.get(verdict, "red"))
            yield [f"   {label}", _figure(predicted), _figure(observed), word]
        if rest := sum(passage.tokens for passage in result.unattributed if passage.step == step):
            yield dimmed("   unattributed", "", f"{rest:,}", "")
        whole = f"{result.request_tokens[step]:,}"
        yield dimmed("   the whole request", "", whole, "")


def _own_rows(result: Probe) -> Iterator[list[Text]]:
    own = result.own_cost
    tools = sum(own.tools.values())
    predicted = _figure(own.predicted.tokens if own.predicted else 0)
    yield ["   its own prompt and tools", predicted, _figure(own.prompt + tools), ""]
    yield dimmed(f"     of which {plural(len(own.tools), 'tool')}", "", f"{tools:,}", "")
    for name, tokens in own.added_tools.items():
        yield [f"   added tool {name}", "", _figure(tokens), ""]


def _figure(tokens: int) -> str:
    return f"{tokens:,}" if tokens else "-"


def _folded(
    env: Environment, arrivals: list[Arrival], everything: bool
) -> dict[str, list[Arrival]]:
    def is_routine(one: Arrival) -> bool:
        is_whole = one.verdict is Verdict.AGREES and not one.cut
        return is_whole and one.part is Part.LISTING and one.thread == "main"

    routine = [one for one in arrivals if is_routine(one)]
    folds = not everything and len(routine) > _LISTINGS_SHOWN
    groups: dict[str, list[Arrival]] = {}
    for one in arrivals:
        label = _label(env, one)
        if folds and is_routine(one):
            label = plural(len(routine), "listing")
        while label in groups and groups[label][0].verdict is not one.verdict:
            label += " "  # the same file on a row of its own
        groups.setdefault(label, []).append(one)
    return groups


def _label(env: Environment, arrival: Arrival) -> str:
    label = env.display(arrival.path)
    if arrival.kind and arrival.part is Part.LISTING:
        label = f"listing of {arrival.kind.noun} {arrival.name or label}"
    elif arrival.kind is Kind.HOOK:
        label = f"hook {clip(arrival.name or label, 60)}"
    return label if arrival.thread == "main" else f"subagent: {label}"


def _draw_unattributed(screen: Screen, result: Probe, everything: bool) -> None:
    passages = result.unattributed
    if not passages:
        return
    screen.gap()
    if everything:
        for passage in passages:
            screen.paragraph(
                f"Unattributed at step {passage.step}, {plural(passage.tokens, 'token')}:"
            )
            screen.verbatim(passage.text, prefix="│ ")
        return
    screen.paragraph("The longest unattributed passages (--all prints every one):")
    for passage in sorted(passages, key=lambda one: -one.tokens)[:_PASSAGES_SHOWN]:
        line = f"step {passage.step}, {plural(passage.tokens, 'token')}: {passage.text}"
        screen.paragraph(Styled(clip(line, screen.width - 2), "dim"), indent=2)


def draw_suite(screen: Screen, result: SuiteResult) -> None:
    total, failures = len(result.outcomes), result.failures
    screen.heading(_title(result, f"{total - len(failures)} of {plural(total, 'case')} hold"))
    for outcome in failures:
        screen.paragraph(f"{outcome.name}: {outcome.about}", indent=2, hanging=2)
        for line in outcome.differences or [f"it did not run: {outcome.error}"]:
            screen.paragraph(Styled(line, "red"), indent=4, hanging=2)
    if result.drifted_facts:
        screen.heading("Facts that have drifted")
    for fact in result.drifted_facts:
        screen.paragraph(f"{fact.topic}: {fact.text}", indent=2, hanging=2)
