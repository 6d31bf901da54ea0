"""whyload remove"""

import click

from whyload.cli.installing import How, Where, how_options, run, where_options


@click.command("remove")
@click.argument("packages", nargs=-1, required=True, metavar="PKG...")
@how_options()
@where_options()
def command(packages: tuple[str, ...], how: How, where: Where) -> None:
    """Take each PKG out of apm.yml, with the files and packages that only it needed."""
    run(where, how, remove=packages)
