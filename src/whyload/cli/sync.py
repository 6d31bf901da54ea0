"""whyload sync"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import click
from msgspec import to_builtins

from whyload.cli.changes import draw_costs, draw_shortfalls
from whyload.cli.options import Common, common_options
from whyload.cli.screen import Screen, Styled, Text, dimmed, print_json, working
from whyload.cli.sync_verdict import Gate, draw_verdict, gate_after
from whyload.cli.writing import writing
from whyload.errors import WhyloadError
from whyload.explain import documents
from whyload.model import Kind
from whyload.sync.outcome import Change, Outcome, outcome_of
from whyload.sync.planner import Sync, plan_sync
from whyload.wording import plural, series

_FEW = 2


@click.command("sync")
@click.option("--no-links", is_flag=True, help="Make no symlink, and replace those between agents.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@common_options(personal=False)
def command(no_links: bool, dry_run: bool, common: Common) -> None:
    """Make the project's own instructions, rules, skills, subagents, commands, MCP servers and
    hooks reach the agents named, or else those in use.

    Your files stay where they are. Each agent gets them by a setting, an import or a symlink, and
    by a generated copy only where the formats differ. The exit status is 1 if a copy cannot be
    renewed because it was edited.
    """
    if common.personal:
        raise WhyloadError("sync works only on the files that a team shares", "drop --personal")
    with writing(common.folder, dry_run):
        workspace = common.open_to_write()
        with working("Planning"):
            sync = plan_sync(workspace, common.harnesses, no_links=no_links)
            if not sync.targets:
                hint = "name some, as in --harness claude,codex"
                raise WhyloadError("no agent is in use here", hint)
            sync.proof.check()
            outcome, gate = outcome_of(sync), gate_after(sync, with_errors=not common.as_json)
        if not dry_run:
            sync.apply()
    if common.as_json:
        env, proof = workspace.env, sync.proof
        report = to_builtins(outcome)
        plan = documents.of_plan(env, proof.plan, proof.costs, report.pop("shortfalls"), dry_run)
        print_json(plan | report | {"growth_to_accept": gate.growth})
    else:
        _draw(sync, outcome, gate, dry_run)
    if any(one.is_conflict for one in outcome.untouched):
        raise click.exceptions.Exit(1)


def _draw(sync: Sync, outcome: Outcome, gate: Gate, dry_run: bool) -> None:
    with Screen() as screen:
        if dry_run and sync.plan:
            screen.verbatim(sync.plan.diff(sync.proof.before.env.display))
            screen.gap()
        screen.table(list(_rows(outcome.changes)))
        screen.gap()
        _draw_tallies(screen, outcome)
        draw_costs(screen, sync.proof)
        if outcome.copied:
            screen.heading("These run code, and now run in more agents")
        for code in outcome.copied:
            what = f"{'server' if code.kind is Kind.MCP else 'hook'} {code.name}"
            where = f"from {code.source} to {code.file}"
            screen.paragraph(
                f"{series(code.harnesses)}: {what}, {where}: {code.command}", hanging=2
            )
        draw_shortfalls(screen, outcome.shortfalls)
        _draw_cautions(screen, outcome)
        draw_verdict(screen, sync, outcome, gate, dry_run)


def _rows(changes: Sequence[Change]) -> Iterator[list[str]]:
    """Fold the files of one folder that change in the same way into one row."""

    def kind(change: Change) -> tuple[str, str]:
        folder = re.match(r"(.*?\.[^/]+/[^/]+/)", change.path)
        return folder[0] if folder else change.path, re.split(r" (?:of|to) ", change.summary)[0]

    groups: defaultdict[tuple[str, str], list[Change]] = defaultdict(list)
    for change in changes:
        groups[kind(change)].append(change)
    for (folder, _), (first, *more) in groups.items():
        if len(more) >= _FEW:
            yield [folder, f"{first.summary}, and {len(more)} more like it"]
        else:
            yield from ([one.path, one.summary] for one in (first, *more))


def _draw_tallies(screen: Screen, outcome: Outcome) -> None:
    totals = outcome.sources
    # "instruction file" would make the table too wide.
    heads = (
        plural(n, kind if kind is Kind.INSTRUCTION else kind.noun) for kind, n in totals.items()
    )
    rows: list[list[Text]] = [dimmed("gets", *heads)]
    for tally in outcome.reach:
        pairs = ((tally.before[kind], tally.after[kind]) for kind in totals)
        rows.append([tally.harness, *(f"{a} -> {b}" if a != b else str(b) for a, b in pairs)])
    screen.table(rows if totals else [], right=range(1, len(totals) + 1))


def _draw_cautions(screen: Screen, outcome: Outcome) -> None:
    left = [(one.path, one.message) for one in outcome.untouched] + list(outcome.skipped.items())
    if left:
        screen.heading("Left alone")
    for path, why in left:
        screen.paragraph(Styled(f"{path}: {why}", "yellow"), hanging=2)
    if outcome.lost_without_links:
        screen.heading("In a checkout without symlinks, as is usual on Windows")
        alike: dict[str, list[str]] = {}
        for harness, files in outcome.lost_without_links.items():
            alike.setdefault(series(files, most=4), []).append(harness)
        for names, harnesses in alike.items():
            screen.paragraph(f"{series(harnesses, most=9)} would lose {names}", hanging=2)
        screen.paragraph("`whyload sync --no-links` does without symlinks.")
    if outcome.ignored:
        screen.gap()
        files_ignored = series(outcome.ignored)
        screen.paragraph(
            Styled(f"Git ignores {files_ignored}, so a clone will lack that.", "yellow")
        )
    if outcome.why_no_links and outcome.changes:
        screen.gap()
        screen.paragraph(f"No symlink is made, since {outcome.why_no_links}.")
