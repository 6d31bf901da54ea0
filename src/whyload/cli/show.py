"""whyload show"""

import math

import click

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.headline import headline
from whyload.cli.labels import (
    DOCUMENTED_NOTE,
    TOKEN_NOTE,
    more_agents_line,
    unmodelled_line,
    versions_line,
)
from whyload.cli.options import Common, common_options, warn_of_limits, warn_of_unrecorded_versions
from whyload.cli.screen import Screen, Styled, print_json
from whyload.cli.show_costs import CostTables
from whyload.cli.show_files import FileTables
from whyload.engine.workspace import Workspace
from whyload.explain import documents
from whyload.explain.overview import HarnessCost, Overview, overview_of, traces_to_show
from whyload.model import Basis
from whyload.wording import series


@click.command("show")
@click.option("--all", "everything", is_flag=True, help="List every file under every agent.")
@click.option(
    "--price",
    type=click.FloatRange(0, 1e9),
    metavar="AMOUNT",
    help="The price of a million input tokens, to show cost in money.",
)
@click.option(
    "--turns",
    type=click.IntRange(1, 10**9),
    default=50,
    show_default=True,
    metavar="N",
    help="The requests in a session, for --price.",
)
@common_options()
def command(everything: bool, price: float | None, turns: int, common: Common) -> None:
    """Show what each coding agent loads here, when, and at what cost."""
    if price is not None and math.isnan(price):
        raise click.BadParameter("it is not a number", param_hint="'--price'")
    workspace = common.open_as_installed()
    in_use = workspace.in_use(common.harnesses)
    traces = traces_to_show(workspace, common.harnesses, common.model)
    result = overview_of(workspace, traces, {harness.id for harness in in_use})
    warn_of_unrecorded_versions(
        workspace, (cost.harness for cost in result.harnesses if cost.in_use)
    )
    warn_of_limits(workspace, result.limits)
    if common.as_json:
        print_json(documents.of_overview(workspace.env, result, price, turns))
        return
    with Screen() as screen:
        if not (result.files or any(cost.uncounted for cost in result.harnesses)):
            _draw_no_context(screen, workspace, result, common.personal)
            return
        audit = Audit(workspace, in_use, common.model)
        audit.traces = [trace for trace in traces if trace.harness in audit.harnesses]
        screen.paragraph(headline(audit, result.harnesses))
        costs = [cost for cost in result.harnesses if cost.in_use or everything or not in_use]
        tables = CostTables(screen, workspace.env, costs, everything)
        tables.draw_standing()
        _draw_other_agents(screen, workspace, result, costs, are_chosen=bool(common.harnesses))
        tables.draw_servers()
        if price is not None:
            tables.draw_money(price, turns)
        tables.draw_later()
        tables.draw_plugins()
        tables.draw_caps()
        FileTables(screen, audit, result, costs).draw(everything)
        _draw_footer(screen, workspace, result, costs)


def _draw_no_context(
    screen: Screen, workspace: Workspace, result: Overview, personal: bool
) -> None:
    if result.unmodelled:
        screen.paragraph(unmodelled_line(workspace.env, result.unmodelled))
        screen.paragraph("No other agent has context here. An AGENTS.md would reach most.")
    else:
        home = " or your home folder" if personal else ""
        screen.paragraph(f"No agent context in {workspace.env.root}{home}.")
        screen.paragraph("An AGENTS.md at the project root reaches most agents.")


def _draw_other_agents(
    screen: Screen,
    workspace: Workspace,
    result: Overview,
    shown: list[HarnessCost],
    *,
    are_chosen: bool,
) -> None:
    """A user who has named the agents hears of no others that whyload models."""
    if others := [cost.harness for cost in result.harnesses if cost not in shown]:
        names = {outline.id: outline.name for outline in workspace.outlines}
        absent = series((names.get(one, one) for one in others), most=8)
        line = f"Agents that are not set up here: {absent} (`--all` shows what they would load)."
        screen.paragraph(Styled(line, "dim"))
    elif not are_chosen:
        answered = (cost.harness for cost in result.harnesses)
        screen.paragraph(Styled(more_agents_line(workspace, answered), "dim"))
    if line := unmodelled_line(workspace.env, result.unmodelled):
        screen.paragraph(Styled(line, "yellow"))


def _draw_footer(
    screen: Screen, workspace: Workspace, result: Overview, costs: list[HarnessCost]
) -> None:
    shown = {cost.harness for cost in costs}
    versions = versions_line(one for one in result.versions if one.harness in shown)
    notes = [f"{versions} {TOKEN_NOTE}".lstrip()]
    if any(cost.basis is not Basis.OBSERVED for cost in costs):
        notes.append(DOCUMENTED_NOTE)
    if not workspace.tree.entry(paths.child(workspace.env.root, ".git")):
        notes.append("This folder is in no git repository, so it is taken for the project's root.")
    if not result.is_complete:
        notes.append("A limit ended the search, so files may be missing.")
    notes.append(
        "Next: `whyload why FILE` explains one file, and `whyload check` lists the faults."
    )
    screen.gap()
    for note in notes:
        screen.paragraph(Styled(note, "dim"))
