"""whyload remove"""

import click

from whyload.cli.installing import How, Where, how_options, run, where_options
from whyload.cli.lists import WithLists


@click.command("remove", cls=WithLists)
@click.argument("packages", nargs=-1, metavar="[PKG]...")
@click.option(
    "-s",
    "--skill",
    "skills",
    multiple=True,
    metavar="NAME...",
    help="Take out only these skills, of PKG if one is named.",
)
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)  # as `npx skills` takes
@how_options()
@where_options()
def command(packages: tuple[str, ...], skills: tuple[str, ...], how: How, where: Where) -> None:
    """Take each PKG out of apm.yml, with the files and packages that only it needed.

    PKG may also be one installed skill, or a plugin as it was installed.
    """
    if not (packages or skills):
        raise click.UsageError("name a PKG or a --skill to remove")
    run(where, how, remove=packages or skills, skills=skills if packages else ())
