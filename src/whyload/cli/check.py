"""whyload check"""

import os
from collections.abc import Callable
from functools import partial
from typing import Literal

import click
from msgspec.structs import replace

from whyload import __version__, paths
from whyload.checks.findings import EVERYTHING, CheckResult, Focus
from whyload.checks.remembered import RememberedCheck
from whyload.cli.completion import complete_revision, complete_rule
from whyload.cli.findings import draw_findings, shown_findings, summary_line
from whyload.cli.labels import unmodelled_line
from whyload.cli.options import Common, common_options, native, warn_of_unrecorded_versions
from whyload.cli.screen import print_json, printable, working
from whyload.engine.workspace import Workspace
from whyload.tree import Tree


@click.command("check")
@click.argument("written", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--select",
    multiple=True,
    metavar="RULE",
    shell_complete=complete_rule,
    help="Report only these rules, whatever whyload.toml says. Repeatable, or with commas.",
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="RULE",
    shell_complete=complete_rule,
    help="Leave these rules out. Repeatable, or with commas.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--notes", is_flag=True, help="Print the notes too.")
@click.option(
    "--base",
    metavar="REF",
    shell_complete=complete_revision,
    help="Report only what is new since this git revision.",
)
@click.option(
    "--growth-allowance",
    type=click.IntRange(0),
    metavar="TOKENS",
    help="The always-on tokens that a change may add under --base.  [default: 500]",
)
@click.option("--preset", type=click.Choice(["none", "strict"]), help="A set of size budgets.")
@click.option("--fix", is_flag=True, help="Make the repairs that can be proven safe.")
@click.option(
    "--unsafe-fixes",
    is_flag=True,
    help="With --fix: also make the repairs that add more than the growth allowance.",
)
@click.option("--dry-run", is_flag=True, help="Show the diff of --fix, and write nothing.")
@click.option("--watch", is_flag=True, help="Keep running, and check again after each change.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif", "github"]),
    default="text",
    show_default=True,
    help="github prints workflow annotations.",
)
@common_options(personal=False)
def command(
    written: tuple[str, ...],
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    notes: bool,
    base: str | None,
    growth_allowance: int | None,
    preset: Literal["none", "strict"] | None,
    fix: bool,
    unsafe_fixes: bool,
    dry_run: bool,
    watch: bool,
    form: str,
    common: Common,
) -> None:
    """Find context that never loads, loads by accident or twice, is cut, or is over budget.

    With a PATH, it reports only what hits that file or folder, or is caused by it.
    Exits 1 on an error. `whyload rule` explains the rules.
    """
    form = "json" if common.as_json else form
    if unsafe_fixes and not (fix or dry_run):
        raise click.UsageError("--unsafe-fixes needs --fix or --dry-run")
    if watch and (fix or dry_run or base is not None):
        raise click.UsageError("--watch does not go with --base, --fix or --dry-run")

    def open_on(tree: Tree | None) -> Workspace:
        return _configured(common.open(tree=tree), preset, growth_allowance)

    focus = EVERYTHING
    if written or select or ignore:  # which takes the rules, and a remembered check must stay quick
        from whyload.checks.policy import focus_on

        focus = focus_on(open_on(None), map(native, written), select, ignore)
    if watch:
        from whyload.cli import watching

        watching.watch(_remembered(common, open_on, preset, focus), partial(_present, form, notes))
    audit, outcomes, fixes = None, None, dict[str, object]()
    if fix or dry_run:
        from whyload.cli.fixing import fix_project

        audit, focus, outcomes, fixes = fix_project(
            common,
            lambda workspace: _configured(workspace, preset, growth_allowance),
            focus,
            base=base,
            dry_run=dry_run,
            unsafe=unsafe_fixes,
            to_stderr=form != "text",
        )
    with working("Checking"):
        if audit or base is not None:
            from whyload.checks.check import audit_of, check

            workspace = open_on(None)
            audit = audit or audit_of(workspace, common.harnesses, common.model)
            result = check(audit, base, focus, outcomes=outcomes)
        else:
            workspace, result = _check_through_store(common, open_on, preset, focus)
    _present(form, notes, workspace, result, fixes)
    if not result.passes(strict=strict):
        raise SystemExit(1)


def _check_through_store(
    common: Common, open_on: Callable[[Tree], Workspace], preset: str | None, focus: Focus
) -> tuple[Workspace, CheckResult]:
    remembered = _remembered(common, open_on, preset, focus)
    outcome = remembered.run()
    remembered.store.save()
    return outcome.workspace, outcome.result


def _remembered(
    common: Common, open_on: Callable[[Tree], Workspace], preset: str | None, focus: Focus
) -> RememberedCheck:
    options = paths.from_native(common.folder), common.personal, common.platform.value, preset
    return RememberedCheck(open_on, os.environ, (common.harnesses, common.model), options, focus)


def _present(
    form: str,
    notes: bool,
    workspace: Workspace,
    result: CheckResult,
    fixes: dict[str, object] | None = None,
) -> None:
    env = workspace.env
    warn_of_unrecorded_versions(workspace, result.harnesses)
    shown = shown_findings(result, notes)
    if form == "text":
        asides = [unmodelled_line(env, result.unmodelled)]
        draw_findings(env, shown, asides, summary_line(result, notes))
        return
    from whyload.checks import exports

    if form == "json":
        print_json(exports.as_json(env, result) | (fixes or {}))
    elif form == "sarif":
        from whyload.checks.sarif import as_sarif

        result = replace(result, findings=tuple(shown))
        print_json(as_sarif(workspace.tree, env, result, __version__))
    else:
        lines = [*exports.as_annotations(workspace.tree, env, shown), summary_line(result, notes)]
        click.echo("\n".join(map(printable, lines)))


def _configured(
    workspace: Workspace, preset: Literal["none", "strict"] | None, allowance: int | None
) -> Workspace:
    settings = workspace.config.check
    settings = replace(
        settings,
        preset=preset or settings.preset,
        growth_allowance=settings.growth_allowance if allowance is None else allowance,
    )
    workspace.config = replace(workspace.config, check=settings)
    return workspace
