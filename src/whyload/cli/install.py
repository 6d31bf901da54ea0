"""whyload install"""

import click

from whyload.cli.grouping import complete_path
from whyload.cli.installing import How, Where, how_options, run, where_options


@click.command("install")
@click.argument("packages", nargs=-1, metavar="[PKG]...", shell_complete=complete_path)
@click.option("--frozen", is_flag=True, help="Fail if the lock is missing or would change.")
@click.option("--dev", is_flag=True, help="Add PKG to devDependencies.")
@click.option(
    "--skill",
    "skills",
    multiple=True,
    metavar="NAME",
    help="Take only this skill of PKG. Repeatable.",
)
@how_options()
@where_options()
def command(
    packages: tuple[str, ...],
    frozen: bool,
    dev: bool,
    skills: tuple[str, ...],
    how: How,
    where: Where,
) -> None:
    """Install what apm.yml declares, and the project's own .apm/, after adding each PKG.

    PKG is owner/repo, owner/repo/folder, a git URL or ./folder, with an optional #REF or #RANGE.
    """
    if (dev or skills) and not packages:
        raise click.UsageError("--dev and --skill need a PKG")
    run(where, how, add=packages, frozen=frozen, dev=dev, skills=skills)
