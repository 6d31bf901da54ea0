"""whyload install"""

from typing import NamedTuple

import click

from whyload.cli.grouping import complete_path, grouped
from whyload.cli.installing import How, Where, how_options, run, where_options
from whyload.cli.lists import WithLists


class What(NamedTuple):
    skills: tuple[str, ...]
    agents: tuple[str, ...]
    ref: str
    lists: bool
    yes: bool
    everything: bool
    copies: bool


@click.command("install", cls=WithLists)
@click.argument("packages", nargs=-1, metavar="[PKG]...", shell_complete=complete_path)
@click.option("--frozen", is_flag=True, help="Fail if the lock is missing or would change.")
@click.option("--dev", is_flag=True, help="Add PKG to devDependencies.")
@grouped(
    "what",
    What,
    click.option(
        "-s",
        "--skill",
        "skills",
        multiple=True,
        metavar="NAME...",
        help="Take only these skills of PKG, or '*' for all.",
    ),
    click.option("--ref", default="", metavar="REF", help="The same as #REF after PKG."),
    click.option(
        "-l", "--list", "lists", is_flag=True, help="Show what PKG offers, and at what cost."
    ),
    click.option("-y", "--yes", is_flag=True, help="Take a whole collection without a picker."),
    click.option("--all", "everything", is_flag=True, help="Take every skill, for all agents."),
    click.option("--copy", "copies", is_flag=True, hidden=True),  # `npx skills` for --no-links
    click.option(
        "-a",
        "--agent",
        "agents",
        multiple=True,
        metavar="ID...",
        help="Agents to write for beside the present ones.",
    ),
)
# READMEs print these for other installers, and they change nothing here.
@click.option(
    "--full-depth",
    "--auto-update",
    "--consent",
    "unused",
    is_flag=True,
    hidden=True,
    expose_value=False,
)
@how_options()
@where_options()
def command(
    packages: tuple[str, ...], frozen: bool, dev: bool, what: What, how: How, where: Where
) -> None:
    """Install what apm.yml declares, and the project's own .apm/, after adding each PKG.

    PKG is owner/repo, owner/repo/folder, a git URL or ./folder, with an optional #REF or #RANGE.
    It may also be owner/repo@SKILL, PLUGIN@owner/repo, PLUGIN@MARKETPLACE, or the address of a
    folder in your browser.
    """
    if (dev or what.skills) and not packages:
        raise click.UsageError("--dev and --skill need a PKG")
    if (what.lists or what.ref) and not packages:
        raise click.UsageError("--list and --ref need a PKG")
    if what.lists:
        from whyload.cli import offers

        offers.show(where, packages, what.ref, offline=how.offline, insecure=how.allow_insecure)
        return
    words = (word.strip() for text in what.skills for word in text.split(","))
    skills = tuple(filter(None, words)) or (("*",) if what.everything else ())
    run(
        where,
        how._replace(links=False) if what.copies else how,
        add=packages,
        frozen=frozen,
        dev=dev,
        skills=skills,
        ref=what.ref,
        takes_all=what.yes,
        agents=what.agents or (("all",) if what.everything else ()),
    )
