"""whyload probe"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import click

from whyload.cli.labels import TOKEN_NOTE
from whyload.cli.options import Common, Story, common_options, story_options, warn_of_missing_files
from whyload.cli.screen import Screen, Styled, Text, print_json, printable
from whyload.errors import WhyloadError
from whyload.load.workspace import Workspace
from whyload.model import Environment, Kind, Part
from whyload.probe import documents, suite
from whyload.probe.box import scratch_folder
from whyload.probe.cases import read_case
from whyload.probe.comparison import Arrival, Verdict
from whyload.probe.installed import (
    DEFAULT_TIME_LIMIT,
    Installed,
    drivable_ids,
    driver_of,
    find_program,
)
from whyload.probe.process import interruptible
from whyload.probe.project import Probe, probe
from whyload.probe.saving import save
from whyload.wording import clip, plural, series

T = TypeVar("T")

_INTERRUPTED = 130
_PASSAGES_SHOWN = 3
_LISTINGS_SHOWN = 3  # more entries that agree fold into one line
_COLOURS = {Verdict.AGREES: "green", Verdict.VARIES: "yellow"}


@click.command("probe")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--save",
    "case_file",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="CASE",
    help="Also write a recorded case, with the prose replaced by canaries.",
)
@click.option(
    "--suite",
    "is_suite",
    is_flag=True,
    help="Run the recorded cases instead. Each FILE is then a case file, or a glob of case names.",
)
@click.option("--all", "everything", is_flag=True, help="Fold nothing; print unattributed text.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIME_LIMIT,
    show_default=True,
    metavar="SECONDS",
    help="Stop each run of a harness after this long.",
)
@common_options()
@story_options()
def command(
    files: tuple[str, ...],
    case_file: Path | None,
    is_suite: bool,
    everything: bool,
    timeout: float,
    common: Common,
    story: Story,
) -> None:
    """Run the real agent as it reads and then edits each FILE, and compare with the prediction.

    It runs in a scratch copy against a scripted model, with no key and no tokens spent. Hooks,
    plugins and MCP servers run only under --run-hooks. The exit status is 1 on a mismatch.
    """
    if is_suite and (case_file or story.steps or story.prompt or common.model):
        raise click.UsageError("--suite takes no --save, --step, --prompt or --model")
    try:
        with interruptible(), scratch_folder() as cache:
            bench = _Bench(common.open(), cache, timeout)
            if is_suite:
                differs = _run_suites(bench, files, common, story)
            else:
                differs = _run_probes(bench, files, case_file, everything, common, story)
    except KeyboardInterrupt:
        _say("interrupted: the harness is stopped, and the scratch copy removed")
        sys.exit(_INTERRUPTED)
    sys.exit(2 if bench.errors else int(differs))


class _Bench:
    """Runs one job for each harness. One that fails does not cost the others' results."""

    def __init__(self, workspace: Workspace, cache: str, time_limit: float) -> None:
        self.workspace, self._cache, self._time_limit = workspace, cache, time_limit
        self.errors: dict[str, str] = {}

    def installed_among(self, wanted: Sequence[str]) -> list[str]:
        ids = [name for name in wanted if name in drivable_ids()] or drivable_ids()
        found = [name for name in ids if find_program(name, os.environ)]
        if not found:
            hint = "install one, or name another with --harness"
            raise WhyloadError(f"no harness to probe: {series(ids, 'or')} must be on PATH", hint)
        if absent := [name for name in ids if name not in found]:
            _say(f"not installed, and so not probed: {series(absent)}")
        return found

    def each(self, ids: Sequence[str], job: Callable[[Installed], T]) -> list[T]:
        results = []
        for harness in [self.workspace.harness(name) for name in dict.fromkeys(ids)]:
            try:
                results.append(job(Installed(harness, os.environ, self._cache, self._time_limit)))
            except WhyloadError as error:
                if len(ids) == 1:
                    raise
                self.errors[harness.id] = str(error)
                details = [f"  {detail}" for detail in error.details]
                _say(f"error: {error}", *details, *([f"hint: {error.hint}"] if error.hint else []))
        return results


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line), err=True)


def _run_probes(
    bench: _Bench,
    files: tuple[str, ...],
    case_file: Path | None,
    everything: bool,
    common: Common,
    story: Story,
) -> bool:
    workspace, scenario = bench.workspace, story.scenario(files, common.model)
    warn_of_missing_files(workspace, scenario)
    ids = common.harnesses or bench.installed_among([h.id for h in workspace.in_use()])
    if case_file and len(ids) > 1:
        raise WhyloadError("a case is for one harness", "choose it with --harness")
    if case_file and os.path.lexists(case_file):
        raise WhyloadError(f"{case_file} exists", "remove it, or choose another name")

    def job(installed: Installed) -> Probe:
        result = probe(workspace, installed, scenario, story.hook_time_limit)
        if not common.as_json:
            with Screen() as screen:
                _draw_probe(screen, workspace.env, result, everything)
            click.echo()
        if case_file:
            save(workspace, installed, scenario, case_file)
            _say(
                f"saved {case_file}; it has your file names and settings, so read it before sharing"
            )
        return result

    probes = bench.each(ids, job)
    if common.as_json:
        print_json(documents.of_probes(workspace.env, probes, bench.errors))
    elif probes:
        with Screen() as screen:
            screen.paragraph(Styled(TOKEN_NOTE, "dim"))
    return any(result.mismatches for result in probes)


def _title(result: Probe | suite.SuiteResult, verdict: str) -> str:
    is_modelled = result.version == result.modelled_version
    other = "" if is_modelled else f" (whyload models {result.modelled_version})"
    return f"{result.harness} {result.version}{other}: {verdict}"


def _draw_probe(screen: Screen, env: Environment, result: Probe, everything: bool) -> None:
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
        screen.paragraph(f"To report it: whyload probe --harness {result.harness} --save case.json")


def _rows(env: Environment, result: Probe, everything: bool) -> Iterator[list[Text]]:
    yield [Styled(name, "dim") for name in ("tokens", "predicted", "observed", "")]
    steps = (f"{s.kind} {env.display(s.target)}" for s in result.scenario.steps)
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
            yield [Styled(text, "dim") for text in ("   unattributed", "", f"{rest:,}", "")]
        whole = f"{result.request_tokens[step]:,}"
        yield [Styled(text, "dim") for text in ("   the whole request", "", whole, "")]


def _own_rows(result: Probe) -> Iterator[list[Text]]:
    own = result.own_cost
    tools = sum(own.tools.values())
    predicted = _figure(own.predicted.tokens if own.predicted else 0)
    yield ["   its own prompt and tools", predicted, _figure(own.prompt + tools), ""]
    yield [
        Styled(t, "dim")
        for t in (f"     of which {plural(len(own.tools), 'tool')}", "", f"{tools:,}", "")
    ]
    for name, tokens in own.added_tools.items():
        yield [f"   added tool {name}", "", _figure(tokens), ""]


def _figure(tokens: int) -> str:
    return f"{tokens:,}" if tokens else "-"


def _folded(
    env: Environment, arrivals: list[Arrival], everything: bool
) -> dict[str, list[Arrival]]:
    def is_routine(one: Arrival) -> bool:
        return one.part is Part.LISTING and one.verdict is Verdict.AGREES and not one.cut

    routine = [one for one in arrivals if is_routine(one) and one.thread == "main"]
    folds = not everything and len(routine) > _LISTINGS_SHOWN
    groups: dict[str, list[Arrival]] = {}
    for one in arrivals:
        label = _label(env, one)
        if folds and is_routine(one) and one.thread == "main":
            label = plural(len(routine), "listing")
        while label in groups and groups[label][0].verdict is not one.verdict:
            label += " "  # the same file on a row of its own
        groups.setdefault(label, []).append(one)
    return groups


def _label(env: Environment, arrival: Arrival) -> str:
    label = env.display(arrival.path)
    if arrival.part is Part.LISTING:
        label = f"listing of {arrival.kind} {arrival.name or label}"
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


def _run_suites(bench: _Bench, chosen: tuple[str, ...], common: Common, story: Story) -> bool:
    files = [Path(word) for word in chosen if word.endswith(".json")]
    patterns = [word for word in chosen if not word.endswith(".json")]
    entries = [suite.Entry(str(file), read_case(file), is_bundled=False) for file in files]
    if patterns or not files:
        for name in common.harnesses or bench.installed_among(drivable_ids()):
            driver_of(bench.workspace.harness(name).id)
            entries += suite.bundled(name, patterns)
    if not entries:
        hint = f"the cases are in {suite.bundled_folder()}"
        raise WhyloadError(f"no recorded case is named {series(patterns, 'or')}", hint)

    def job(installed: Installed) -> suite.SuiteResult:
        own = [entry for entry in entries if entry.case.harness == installed.harness.id]
        hidden = not sys.stderr.isatty()
        with click.progressbar(
            own, label=installed.harness.id, file=sys.stderr, hidden=hidden
        ) as bar:
            outcomes = [suite.outcome_of(installed, e, story.hook_time_limit) for e in bar]
        result = suite.summed_up(installed, outcomes)
        if not common.as_json:
            with Screen() as screen:
                _draw_suite(screen, result)
        return result

    results = bench.each(list(dict.fromkeys(entry.case.harness for entry in entries)), job)
    if common.as_json:
        print_json(documents.of_suites(results, bench.errors))
    return any(result.failures for result in results)


def _draw_suite(screen: Screen, result: suite.SuiteResult) -> None:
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
