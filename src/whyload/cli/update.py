"""whyload update"""

import click

from whyload.cli.installing import How, Where, how_options, run, where_options


@click.command("update")
@click.argument("packages", nargs=-1, metavar="[PKG]...")
@click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False)  # as APM takes
@how_options()
@where_options()
def command(packages: tuple[str, ...], how: How, where: Where) -> None:
    """Move each PKG, or all, to the newest version that apm.yml allows.

    With --dry-run it lists what is outdated.
    """
    run(where, how, update=packages)
