"""whyload import"""

import click

from whyload.cli.changes import draw_costs
from whyload.cli.grouping import folder_option, json_option
from whyload.cli.installing import Where
from whyload.cli.options import complete_harness
from whyload.cli.screen import Screen, Styled, Text, print_json
from whyload.cli.writing import writing
from whyload.edits.plan import BACKUP_FOLDER
from whyload.errors import WhyloadError
from whyload.explain.documents import document, of_diffs
from whyload.install.importing import plan_import
from whyload.proof import Intent, Proof
from whyload.wording import plural, series


@click.command("import")
@click.argument("source", required=False, metavar="[AGENT]", shell_complete=complete_harness)
@click.option(
    "--harness",
    "--from",
    "named",
    metavar="ID",
    shell_complete=complete_harness,
    help="The same as AGENT.",
)
@folder_option("Work in this folder's project.")
@click.option("--dry-run", is_flag=True, help="List the sources, and write nothing.")
@json_option
def command(
    source: str | None, named: str | None, folder: str, dry_run: bool, as_json: bool
) -> None:
    """Turn the files that AGENT loads into .apm/ sources, which install gives to every agent."""
    with writing(folder, dry_run):
        place = Where(folder, False, as_json).place()
        harnesses = place.launch.in_use(filter(None, [source or named]))
        if len(harnesses) != 1:
            choices = series((one.id for one in harnesses or place.launch.harnesses), "or", most=9)
            raise WhyloadError("say whose files to import", f"name {choices}")
        done = plan_import(place, harnesses[0])
        proof = Proof(place.checkout, done.plan, Intent(harnesses))
        (proof.check if dry_run else proof.apply)()
    if as_json:
        results = {"imported": done.imported, "skipped": done.skipped, "renamed": done.renamed}
        results["dependencies"] = done.dependencies
        costs = of_diffs(proof.before.env, proof.costs)
        print_json(document(applied=not dry_run, **results, costs=costs))
        return
    if not (done.plan or done.imported or done.skipped):
        others = (h.id for h in place.launch.in_use() if h.id != harnesses[0].id)
        signs = f" There are signs of {names}." if (names := series(others)) else ""
        click.echo(f"Found nothing of this project's own that {harnesses[0].id} loads.{signs}")
        return
    rows: list[list[Text]] = [
        [name, f"-> {new}" if new else "only imports others"] for name, new in done.imported.items()
    ]
    rows += [[name, f"-> {owner}, in apm.yml"] for name, owner in done.dependencies.items()]
    rows += [[name, Styled(f"skipped: {why}", "yellow")] for name, why in done.skipped.items()]
    with Screen() as screen:
        screen.table(rows)
        draw_costs(screen, proof)
        screen.gap()
        for old, new in done.renamed.items():
            screen.paragraph(Styled(f"{old} will be called {new}.", "yellow"))
        count = f"{'Would import' if dry_run else 'Imported'} {plural(len(done.imported), 'file')}."
        after = (
            " Next, `whyload install --target …` replaces the originals for every target; "
            f"{BACKUP_FOLDER}/ keeps a copy."
        )
        screen.paragraph(count + (after if done.plan else ""))
