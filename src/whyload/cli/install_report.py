"""An install or its dry run, for the terminal and as JSON."""

from typing import Any

from msgspec import to_builtins

from whyload.cli.changes import draw_changes, draw_costs, draw_shortfalls
from whyload.cli.screen import Screen, Styled, Text
from whyload.edits.plan import BACKUP_FOLDER
from whyload.explain import documents
from whyload.install.planner import Install
from whyload.install.skill_changes import SkillChange
from whyload.install.summary import PackageRow, Summary
from whyload.model import Environment
from whyload.wording import plural, series

_COLOURS = {"create": "green", "edit": "yellow", "delete": "red"}
_SKILL_MARKS = {
    "added": Styled("+", "green"),
    "removed": Styled("-", "red"),
    "changed": Styled("~"),
}


def up_to_date(install: Install) -> str:
    served = series((target.id for target in install.targets), most=9)
    count = len(install.closure) - 1
    what = f": {plural(count, 'package')}" if count else ""
    return f"Up to date{what} for {served}."


def _environment(install: Install) -> Environment:
    return install.place.workspace(install.place.disk).env


def as_json(install: Install, summary: Summary, dry_run: bool) -> dict[str, Any]:
    plan = documents.of_plan(
        _environment(install), install.plan, summary.diffs, summary.shortfalls, dry_run
    )
    return plan | {"packages": to_builtins(summary.packages), "warnings": summary.warnings}


def draw(install: Install, summary: Summary, dry_run: bool) -> None:
    env, plan = _environment(install), install.plan
    with Screen() as screen:
        rows = [row for row in summary.packages if dry_run or row.newest or _has_changed(row)]
        screen.table([_package(row) for row in rows])
        _draw_skills(screen, rows)
        _draw_left_out(screen, [row for row in rows if row.left_out and plan])
        if dry_run and plan:
            screen.heading("Files")
            actions = [(plan.action(path), env.display(path)) for path in sorted(plan.after)]
            screen.table([[Styled(action, _COLOURS[action]), name] for action, name in actions])
            screen.gap()
            draw_changes(screen, env, summary.diffs)
        elif plan:
            draw_costs(screen, install.proof)
        if _shows_losses(install, dry_run):
            draw_shortfalls(screen, summary.shortfalls)
        screen.gap()
        screen.paragraph(_conclusion(install, env, dry_run) if plan else up_to_date(install))
    with Screen(err=True) as screen:
        for warning in summary.warnings:
            screen.paragraph(Styled(f"warning: {warning}", "yellow"), hanging=2)


def _conclusion(install: Install, env: Environment, dry_run: bool) -> str:
    count = plural(len(install.plan.after), "file")
    if dry_run:
        return f"Would change {count}."
    names = (env.display(path) for path in sorted(install.plan.after))
    places = dict.fromkeys(_place_of(name) for name in names if BACKUP_FOLDER not in name)
    reminder = "" if install.place.personal else " Commit them."
    return f"Changed {count}: {series(places, most=8)}.{reminder}"


def _place_of(name: str) -> str:
    """Return a file near the top, or else the folder such as .claude/skills/ that holds it."""
    parts = name.split("/")
    depth = 3 if parts[0] == "~" else 2
    return name if len(parts) <= depth else "/".join(parts[:depth]) + "/"


def _shows_losses(install: Install, dry_run: bool) -> bool:
    """Say whether to print the losses. After a removal or an idle update they are old news."""
    if install.request.remove:
        return False
    return bool(install.plan) or (dry_run and install.request.update is None)


def _mark(row: PackageRow) -> Styled:
    if not row.before:
        return Styled("+", "green")
    if not row.after:
        return Styled("-", "red")
    return Styled("~" if _has_changed(row) else "=")


def _has_changed(row: PackageRow) -> bool:
    has_moved = (row.before, row.commit_before) != (row.after, row.commit)
    return has_moved or bool(row.growth or row.skills)


def _package(row: PackageRow) -> list[Text]:
    version = " -> ".join(dict.fromkeys(filter(None, [row.before, row.after])))
    notes = [f"{row.growth:+,} tokens always on"] if row.growth else []
    if row.before == row.after and row.commit and row.commit_before not in (None, row.commit):
        notes.insert(0, f"the tag moved from {row.commit_before:.7} to {row.commit:.7}")
    notes += [f"{row.newest} is out, but not asked for"] if row.newest else []
    return [_mark(row), row.id, version, "; ".join(notes)]


def _draw_skills(screen: Screen, rows: list[PackageRow]) -> None:
    for row in (row for row in rows if row.skills):
        screen.heading(f"Skills of {row.id}")
        screen.table([_skill(change) for change in row.skills])


def _skill(skill: SkillChange) -> list[Text]:
    listing, body = skill.after.listing - skill.before.listing, skill.after.body - skill.before.body
    costs = [f"{n:+,} tokens {when}" for n, when in ((listing, "always on"), (body, "on use")) if n]
    what = [f"changed {series(skill.files, most=2)}"] if skill.files else []
    return [_SKILL_MARKS[skill.change], skill.name, "; ".join([*costs, *what])]


def _draw_left_out(screen: Screen, rows: list[PackageRow]) -> None:
    if rows:
        screen.heading("Left out")
    for row in rows:
        by_reason: dict[str, list[str]] = {}
        for name, why in sorted(row.left_out.items()):
            by_reason.setdefault(why, []).append(name)
        for why, names in by_reason.items():
            screen.paragraph(f"{row.id}, {why}: {series(names, most=3)}", hanging=2)
