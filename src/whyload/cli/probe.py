"""whyload probe"""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from whyload.cli import INTERRUPTED
from whyload.cli.grouping import complete_path
from whyload.cli.labels import TOKEN_NOTE
from whyload.cli.options import Common, Story, common_options, story_options, warn_of_missing_files
from whyload.cli.probe_results import draw_probe, draw_suite
from whyload.cli.screen import Screen, Styled, print_json, printable
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.harnesses import built_in_ids
from whyload.probe import documents, suite
from whyload.probe.box import scratch_folder
from whyload.probe.cases import read_case
from whyload.probe.installed import (
    DEFAULT_TIME_LIMIT,
    Installed,
    drivable_ids,
    driver_of,
    find_program,
)
from whyload.probe.process import interruptible
from whyload.probe.project import Probe, probe
from whyload.probe.saving import check_is_free, save
from whyload.wording import series

T = TypeVar("T")


@click.command("probe")
@click.argument("files", nargs=-1, metavar="[FILE]...", shell_complete=complete_path)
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
    help="Stop each run of an agent after this long.",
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
    plugins, servers and shell steps run only under --run-hooks. The exit status is 1 on a mismatch.
    """
    if is_suite and (case_file or story.steps or story.prompt or common.model):
        raise click.UsageError("--suite takes no --save, --step, --prompt or --model")
    try:
        with interruptible(), scratch_folder() as cache:
            bench = _Bench(common.open_as_installed(), cache, timeout)
            if is_suite:
                differs = _run_suites(bench, files, common, story)
            else:
                differs = _run_probes(bench, files, case_file, everything, common, story)
    except KeyboardInterrupt:
        _say("interrupted: the agent is stopped, and the scratch copy removed")
        sys.exit(INTERRUPTED)
    sys.exit(2 if bench.errors else int(differs))


class _Bench:
    """Runs one job for each harness. One that fails does not cost the others' results."""

    def __init__(self, workspace: Workspace, cache: str, time_limit: float) -> None:
        self.workspace, self._cache, self._time_limit = workspace, cache, time_limit
        self.errors: dict[str, str] = {}

    def chosen(self, named: Sequence[str], otherwise: Sequence[str]) -> Sequence[str]:
        """Return the named harnesses; for none or `--harness all`, those that are installed."""
        is_all = set(named) >= set(built_in_ids())
        if named and not is_all:
            return named
        ids = [name for name in named or otherwise if name in drivable_ids()] or drivable_ids()
        found = [name for name in ids if find_program(name, os.environ)]
        if not found:
            hint = "install one, or name another with --harness"
            raise WhyloadError(f"no agent to probe: {series(ids, 'or')} must be on PATH", hint)
        if absent := [name for name in ids if name not in found]:
            _say(f"not installed, and so not probed: {series(absent)}")
        return found

    def each(self, ids: Sequence[str], job: Callable[[Installed], T]) -> list[T]:
        results = []
        for harness in [self.workspace.harness(name) for name in dict.fromkeys(ids)]:
            try:
                results.append(
                    job(Installed(harness, os.environ, self._cache, self._time_limit).as_it_runs())
                )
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
    ids = bench.chosen(common.harnesses, [harness.id for harness in workspace.in_use()])
    if case_file and len(ids) > 1:
        raise WhyloadError("a case is for one agent", "choose it with --harness")
    if case_file:
        check_is_free(case_file)

    def job(installed: Installed) -> Probe:
        result = probe(workspace, installed, scenario, story.hook_time_limit)
        if not common.as_json:
            with Screen() as screen:
                draw_probe(screen, workspace.env, result, everything)
            click.echo()
        if case_file:
            is_as_predicted = save(workspace, installed, scenario, case_file)
            _say(f"saved {case_file}; read it before sharing: it has file names, globs and steps")
            if result.mismatches and is_as_predicted:
                _say("the masked files do not show the mismatch, so describe it in your report")
        return result

    probes = bench.each(ids, job)
    if common.as_json:
        print_json(documents.of_probes(workspace.env, probes, bench.errors))
    elif probes:
        with Screen() as screen:
            screen.paragraph(Styled(TOKEN_NOTE, "dim"))
    return any(result.mismatches for result in probes)


def _cases_named(bench: _Bench, words: Sequence[str], common: Common) -> list[suite.NamedCase]:
    files = [Path(word) for word in words if word.endswith(".json")]
    patterns = [word for word in words if not word.endswith(".json")]
    found = [suite.NamedCase(str(file), read_case(file), is_bundled=False) for file in files]
    if patterns or not files:
        for name in bench.chosen(common.harnesses, drivable_ids()):
            driver_of(bench.workspace.harness(name).id)  # refuses one that has no driver
            found += suite.bundled(name, patterns)
    if not found:
        hint = f"the cases are in {suite.bundled_folder()}"
        raise WhyloadError(f"no recorded case is named {series(patterns, 'or')}", hint)
    return found


def _run_suites(bench: _Bench, words: Sequence[str], common: Common, story: Story) -> bool:
    cases = _cases_named(bench, words, common)

    def job(installed: Installed) -> suite.SuiteResult:
        own = [named for named in cases if named.case.harness == installed.harness.id]
        hidden = not sys.stderr.isatty()
        with click.progressbar(
            own, label=installed.harness.id, file=sys.stderr, hidden=hidden
        ) as bar:
            outcomes = [suite.outcome_of(installed, named, story.hook_time_limit) for named in bar]
        result = suite.result_of(installed, outcomes)
        if not common.as_json:
            with Screen() as screen:
                draw_suite(screen, result)
        return result

    results = bench.each(list(dict.fromkeys(named.case.harness for named in cases)), job)
    if common.as_json:
        print_json(documents.of_suites(results, bench.errors))
    return any(result.failures for result in results)
