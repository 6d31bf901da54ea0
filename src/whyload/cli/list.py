"""whyload list"""

import click

from whyload import paths
from whyload.cli import offers
from whyload.cli.installing import Where, where_options
from whyload.cli.lists import WithLists
from whyload.cli.screen import Screen, Styled, print_json
from whyload.explain.documents import document
from whyload.install import targets
from whyload.install.place import Place
from whyload.install.summary import version_of
from whyload.model import Kind
from whyload.packages import skills_lock
from whyload.packages.lock import EMPTY
from whyload.packages.package import PROJECT
from whyload.packages.past import installed_skills
from whyload.runs.naming import name_in
from whyload.wording import plural


@click.command("list", cls=WithLists)
@click.argument("packages", nargs=-1, metavar="[PKG]...")
@click.option(
    "-a",
    "--agent",
    "agents",
    multiple=True,
    metavar="ID...",
    help="List only the skills that these agents get.",
)
@click.option("--offline", is_flag=True, help="Use only what is in the cache.")
@where_options()
def command(
    packages: tuple[str, ...], agents: tuple[str, ...], offline: bool, where: Where
) -> None:
    """List the installed packages and their skills, or what each PKG offers."""
    if packages:
        offers.show(where, packages, offline=offline)
        return
    place = where.place()
    lock = place.record().lock or EMPTY
    skills = {name: installed_skills(lock, name) for name in lock.packages}
    if agents:
        reaching = _skills_of(place, agents)
        skills = {name: [one for one in some if one in reaching] for name, some in skills.items()}
    shown = {name: one for name, one in lock.packages.items() if name != PROJECT or skills[name]}
    if where.as_json:
        rows = [
            {"id": name, "version": version_of(package), "skills": skills[name]}
            for name, package in shown.items()
        ]
        print_json(document(packages=rows))
        return
    with Screen() as screen:
        for name, package in shown.items():
            label = "your project" if name == PROJECT else f"{name} {version_of(package)}"
            cost = f"{plural(package.always_tokens, 'token')} always on"
            screen.table([[Styled(label, "bold"), Styled(cost, "dim")]])
            screen.table([[skill] for skill in skills[name]], indent=2)
        if not shown and place.disk.is_file(paths.child(place.folder, skills_lock.FILE_NAME)):
            screen.paragraph(f"`whyload install` takes over the skills of {skills_lock.FILE_NAME}.")
        elif not shown:
            screen.paragraph("No package is installed. `whyload install owner/repo` adds one.")


def _skills_of(place: Place, agents: tuple[str, ...]) -> set[str]:
    launch = place.launch
    harnesses = map(launch.harness, targets.expanded(agents, in_manifest=False))
    decisions = (one for harness in harnesses for one in launch.surveyed(harness).decisions)
    return {name_in(one.path) for one in decisions if one.kind is Kind.SKILL and one.tier}
