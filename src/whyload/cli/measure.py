"""whyload measure"""

import sys
from collections.abc import Sequence

import click

from whyload.cli.changes import draw_costs
from whyload.cli.options import Common, common_options
from whyload.cli.screen import Screen, Styled, Text, print_json, printable, working
from whyload.cli.writing import writing
from whyload.errors import Refusal
from whyload.explain.documents import Json, document, of_diffs
from whyload.formats.server_sizes import FILE_NAME
from whyload.measure import storing
from whyload.measure.choosing import Subject, inventory
from whyload.measure.measuring import DEFAULT_TIME_LIMIT, Result, measure, require_sdk
from whyload.measure.offer import Outcome
from whyload.measure.showing import in_words
from whyload.model import Environment
from whyload.proof import Proof
from whyload.wording import plural, series


@click.command("measure")
@click.argument("names", nargs=-1, metavar="[SERVER]...")
@click.option("-y", "--yes", is_flag=True, help="Start them without asking.")
@click.option("--dry-run", is_flag=True, help="Show what would start, and start nothing.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIME_LIMIT,
    show_default=True,
    metavar="SECONDS",
    help="Stop each server after this long.",
)
@common_options(personal=False)
def command(
    names: tuple[str, ...], yes: bool, dry_run: bool, timeout: float, common: Common
) -> None:
    """Start the project's MCP servers, and store their sizes in whyload-servers.toml.

    With --personal, or by name, your own servers are measured too, into your cache.
    """
    own, clone = (common._replace(personal=is_own) for is_own in (True, False))
    workspace, harnesses = own.open(), common.harnesses
    storing.stored(workspace)  # a file that cannot be used should stop it before anything starts
    found = inventory(workspace, clone.open())
    on_offer = inventory(workspace, clone.open(), harnesses) if harnesses else found
    usual = [one for one in on_offer.subjects if common.personal or not one.is_personal]
    chosen = on_offer.named(names) or usual
    left_out = [] if names else [one.label for one in on_offer.subjects if one not in chosen]
    results, proof = [Result(subject, Outcome.PLANNED) for subject in chosen], None
    for path, reason in on_offer.unread.items():
        warning = f"warning: any servers in {workspace.env.display(path)} are left out: {reason}"
        click.echo(printable(warning), err=True)
    _announce(workspace.env, chosen)
    if chosen and not dry_run:
        require_sdk()
        _ask(chosen, yes)
        with working(f"Measuring {plural(len(chosen), 'server')}"):
            results = measure(workspace, chosen, timeout)
    if not dry_run:
        with writing(common.folder, dry_run):
            proof = storing.planned(
                clone.open_to_write(), found, results, prunes=not (names or harnesses)
            )
            proof.apply()
        storing.remember_personal(workspace, found, results)
    if common.as_json:
        print_json(_as_json(workspace.env, results, left_out, proof))
    else:
        _draw(results, left_out, proof)
    if any(result.reason for result in results):
        sys.exit(1)


def _announce(env: Environment, subjects: Sequence[Subject]) -> None:
    """The lines are neither wrapped nor shortened, so that no part of a command is hidden."""
    for subject in subjects:
        server = subject.servers[0]
        lines = [f"{subject.label}, from {env.display(server.layer.path)}"]
        lines += [f"  {line}" for line in in_words(server.definition)]
        click.echo("\n".join(map(printable, lines)), err=True)


def _ask(subjects: Sequence[Subject], yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        hint = "read the commands above, then add --yes"
        raise Refusal(
            "no server starts without your consent, and there is no terminal to ask on", hint
        )
    question = f"Start {plural(len(subjects), 'server')}, with your files and variables in reach?"
    if not click.confirm(question, err=True):
        raise Refusal("nothing was started")


def _tokens(result: Result) -> int | None:
    """Count the server's own text, without what a harness adds or defers."""
    if not (found := result.measurement):
        return None
    tools = sum(tool.description.tokens + tool.schema.tokens for tool in found.tools.values())
    return tools + found.instructions.tokens


def _as_json(
    env: Environment, results: list[Result], left_out: list[str], proof: Proof | None
) -> Json:
    servers = [
        {
            "names": result.subject.names,
            "path": env.display(result.subject.servers[0].layer.path),
            "personal": result.subject.is_personal,
            "starts": in_words(result.subject.servers[0].definition),
            "status": result.outcome,
            "tools": result.measurement and len(result.measurement.tools),
            "prompts": result.measurement and len(result.measurement.prompts),
            "tokens": _tokens(result),
            "pages": result.pages,
            "reason": result.reason,
            "fix": result.fix,
        }
        for result in results
    ]
    costs = of_diffs(env, proof.costs) if proof and proof.plan else []
    changed = bool(proof and proof.plan)
    return document(
        file=FILE_NAME, changed=changed, servers=servers, left_out=left_out, costs=costs
    )


def _row(result: Result) -> list[Text]:
    label = result.subject.label
    if not (found := result.measurement):
        return [label, Styled(result.outcome, "red"), f"{result.reason}; {result.fix}"]
    parts = [plural(len(found.tools), "tool") + (f" on {result.pages} pages" * (result.pages > 1))]
    parts += [plural(len(found.prompts), "prompt")] if found.prompts else []
    parts += ["instructions"] if found.instructions.tokens else []
    where = "; yours, so kept in your cache" if result.subject.is_personal else ""
    return [
        label,
        Styled(result.outcome, "green"),
        f"{series(parts)}, {_tokens(result):,} tokens{where}",
    ]


def _draw(results: list[Result], left_out: list[str], proof: Proof | None) -> None:
    with Screen() as screen:
        if not results:
            screen.paragraph("No agent starts an MCP server of this project's from here.")
        elif proof is None:
            screen.paragraph(f"Would start {plural(len(results), 'server')}.")
        else:
            screen.table(list(map(_row, results)))
        if left_out:
            screen.paragraph(f"Left out as your own: {series(left_out)}. --personal measures them.")
        if proof and proof.plan:
            draw_costs(screen, proof)
            screen.paragraph(
                "An agent's cost differs from a server's size, since each wraps the tools in its "
                "own way, and some send only their names until the model asks."
            )
            screen.paragraph(
                f"Wrote {FILE_NAME}. Commit it, so that nobody else has to start them."
            )
        elif any(result.measurement and not result.subject.is_personal for result in results):
            screen.paragraph(f"{FILE_NAME} is up to date.")
