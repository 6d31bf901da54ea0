"""What install, remove and update share: their options, the run, and its report."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from whyload import paths
from whyload.cli.grouping import Callback, folder_option, grouped, json_option
from whyload.cli.screen import print_json, printable
from whyload.install.stamp import Stamp

if TYPE_CHECKING:
    from whyload.install.listing import Item
    from whyload.install.place import Place
    from whyload.install.planner import Install

_BAR_WIDTH = 24


class Where(NamedTuple):
    folder: str
    is_global: bool
    as_json: bool

    def place(self, allow_insecure: bool = False, own_folder: bool = False) -> "Place":
        from whyload.install.place import Place

        cwd, variables = paths.from_native(self.folder), dict(os.environ)
        return Place(
            cwd,
            variables,
            personal=self.is_global,
            allow_insecure=allow_insecure,
            own_folder=own_folder,
        )


class How(NamedTuple):
    targets: tuple[str, ...]
    dry_run: bool
    force: bool
    offline: bool
    allow: tuple[str, ...]
    allow_insecure: bool
    links: bool | None


def where_options() -> Callable[[Callback], Callback]:
    return grouped(
        "where",
        Where,
        folder_option("Work in this folder's project."),
        click.option(
            "-g",
            "--global",
            "is_global",
            is_flag=True,
            help="Use your home folder, not the project.",
        ),
        json_option,
    )


def _complete_target(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from whyload.cli.options import complete_harness  # too slow for a run with nothing to do

    return complete_harness(context, parameter, typed)


def how_options() -> Callable[[Callback], Callback]:
    return grouped(
        "how",
        How,
        click.option(
            "-t",
            "--target",
            "--harness",
            "targets",
            multiple=True,
            metavar="ID",
            shell_complete=_complete_target,
            help="The agents to write for, or all. Repeatable, or with commas.",
        ),
        click.option("--dry-run", is_flag=True, help="Show the whole plan, and write nothing."),
        click.option(
            "--force", is_flag=True, help="Replace edited and foreign files, keeping a copy."
        ),
        click.option("--offline", is_flag=True, help="Use only what is in the cache."),
        click.option(
            "--allow",
            multiple=True,
            metavar="PKG",
            help="Agree to this package's code and hidden Unicode. `all` agrees to code only.",
        ),
        click.option(
            "--allow-insecure", is_flag=True, help="Allow plain http where apm.yml does too."
        ),
        click.option(
            "--links/--no-links",
            default=None,
            help="Link a skill's further folders, or copy them. The lock keeps the choice.",
        ),
    )


def run(where: Where, how: How, **asked: Any) -> None:
    """`asked` holds the fields of the request that belong to one command."""
    options = {"is_global": where.is_global, "allow_insecure": how.allow_insecure}
    # What satisfies a plain install satisfies --frozen, which also accepts an older layout.
    modes = [False, True] if asked.get("frozen") else [False]
    stamps = [Stamp(where.folder, targets=how.targets, frozen=one, **options) for one in modes]
    changes = any(asked.get(name) for name in ("add", "remove", "agents")) or "update" in asked
    changes = changes or how.links is not None
    is_plain = not (changes or how.dry_run or how.force or how.allow or where.as_json)
    if is_plain and (report := next(filter(None, map(Stamp.saved_report, stamps)), None)):
        click.echo(report)
        return
    _run_in_full(where, how, asked, stamps[-1])


def _run_in_full(where: Where, how: How, asked: dict[str, Any], stamp: Stamp) -> None:
    from whyload.cli import install_report
    from whyload.cli.writing import writing
    from whyload.install.planner import InstallRequest
    from whyload.install.summary import summarize
    from whyload.install.watch import watched

    request = InstallRequest(
        targets=how.targets,
        force=how.force,
        offline=how.offline,
        allow=how.allow,
        links=how.links,
        **asked,
    )
    with writing(os.path.expanduser("~") if where.is_global else where.folder, how.dry_run):
        may_ask = sys.stdin.isatty() and not (how.dry_run or request.frozen or where.as_json)
        install = _planned(where.place(how.allow_insecure), request, may_ask)
        summary = summarize(install)
        if not how.dry_run:
            install.proof.apply()
            if install.is_settled:
                stamp.save(*watched(install), install_report.up_to_date(install))
    if where.as_json:
        print_json(install_report.as_json(install, summary, how.dry_run))
    else:
        install_report.draw(install, summary, how.dry_run)


def _planned(place: "Place", request: Any, may_ask: bool) -> "Install":
    from whyload.install.planner import Install

    def ask(package: str, code: list[str]) -> bool:
        if may_ask:
            _clear_bar()
            lines = [
                f"{package} wants to run code on your machine:",
                *(f"  {line}" for line in code),
            ]
            click.echo("\n".join(map(printable, lines)), err=True)
        return may_ask and click.confirm("Install it?", err=True)

    def pick(source: str, items: "list[Item]") -> list[str] | None:
        from whyload.cli import offers

        _clear_bar()
        return offers.pick(source, items)

    may_pick = may_ask and sys.stdout.isatty() and not request.takes_all
    try:
        return Install(place, request, ask, _draw_bar, pick if may_pick else None)
    finally:
        _clear_bar()


def _draw_bar(done: int, known: int) -> None:
    if not known:
        _clear_bar()
    elif sys.stderr.isatty():
        bar = "#" * (_BAR_WIDTH * done // known)
        click.echo(f"\rFetching [{bar:<{_BAR_WIDTH}}] {done}/{known}", err=True, nl=False)


def _clear_bar() -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{'':<{_BAR_WIDTH + 24}}\r", err=True, nl=False)
