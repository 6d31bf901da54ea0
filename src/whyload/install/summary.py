"""What an install does, as data for the terminal and for JSON."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from whyload.errors import WhyloadError
from whyload.explain.changes import HarnessDiff
from whyload.install import review, targets, windows
from whyload.install.planner import Install
from whyload.install.skill_changes import SkillChange, skill_changes
from whyload.packages import phantoms, versions
from whyload.packages.lock import LockedPackage
from whyload.packages.package import PROJECT
from whyload.placement.verify import Shortfall
from whyload.wording import series


class PackageRow(Struct, frozen=True, kw_only=True):
    id: str
    before: str | None  # its version; None where it is not installed
    after: str | None
    commit: str | None
    commit_before: str | None
    newest: str | None  # under `update`, a later release than the ranges allow
    always_tokens: int
    growth: int
    left_out: dict[str, str]
    skills: list[SkillChange]  # of a package that was here and stays


class Summary(Struct, frozen=True):
    packages: list[PackageRow]
    diffs: list[HarnessDiff]
    shortfalls: list[Shortfall]
    warnings: list[str]


def summarize(install: Install) -> Summary:
    place, after = install.place, install.proof.after
    traces = [after.surveyed(target, unread=False) for target in install.targets]
    warnings = [
        *install.notes,
        *install.selection.notes,
        *_of_targets(install),
        *_of_packages(install),
        *_of_ignored(install),
    ]
    names = sorted((install.old.packages.keys() | install.lock.packages.keys()) - {PROJECT})
    return Summary(
        packages=[_row(install, name) for name in names],
        diffs=install.proof.costs,
        shortfalls=[
            *review.shortfalls(after, place.base, install.placements, traces),
            *dict.fromkeys(windows.shortfalls(install, traces)),
        ],
        warnings=warnings,
    )


def version_of(package: LockedPackage | None) -> str | None:
    return (package.tag or (package.commit or "")[:7] or "local") if package else None


def _row(install: Install, name: str) -> PackageRow:
    old, new = install.old.packages.get(name), install.lock.packages.get(name)
    tokens = [package.always_tokens if package else 0 for package in (old, new)]
    is_altered = old and new and install.old.files.get(name) != install.lock.files.get(name)
    return PackageRow(
        id=name,
        before=version_of(old),
        after=version_of(new),
        commit=new.commit if new else None,
        commit_before=old.commit if old else None,
        newest=_newest(install, name) if new and install.request.update is not None else None,
        always_tokens=tokens[1],
        growth=tokens[1] - tokens[0],
        left_out=install.selection.contents[name].left_out if new else {},
        skills=skill_changes(install, name) if is_altered else [],
    )


def _newest(install: Install, name: str) -> str | None:
    pin = install.closure[name].pin
    if not (pin.source.url and pin.tag):
        return None
    with suppress(WhyloadError):
        tags, package = install.store.refs(pin.source.url).tags, pin.source.name
        for tag in versions.newest_first(tags, package):
            if versions.satisfies(tag, package, "*"):  # no prerelease
                return None if tag == pin.tag or tags[tag] == pin.commit else tag
    return None


def _of_targets(install: Install) -> Iterator[str]:
    served = [target.id for target in install.targets]
    if dropped := [name for name in install.old.targets if name not in served]:
        yield f"the targets no longer include {series(dropped)}, so what was installed there goes"
    for name in (name for name in install.steering.losers if name not in served):
        yield f"{name} is no target, so it only keeps the text that it has; see --target"
    declared = targets.expanded(install.record.manifest.targets)
    if declared and declared != served:
        yield f"apm.yml names {series(declared)}, so an install without --target changes this"
    narrowed = {one.owner: one.targets for one in install.selection.chosen}
    for owner, names in narrowed.items():
        if names is not None and not set(names) & set(served):
            yield f"nothing of {owner} is installed: its targets are none of {series(served)}"


def _of_ignored(install: Install) -> Iterator[str]:
    plan, checkout = install.plan, install.place.checkout
    created = [p for p in plan.after if plan.action(p) == "create" and not plan.is_backup(p)]
    if not install.place.personal and (ignored := install.proof.ignored.intersection(created)):
        shown = series(map(checkout.env.display, sorted(ignored)), most=3)
        yield f"git ignores {shown}, so a fresh clone lacks that until `whyload install` is run"


def _of_packages(install: Install) -> Iterator[str]:
    if install.request.remove and not (install.record.lock or install.record.apm_lock_path):
        yield "there was no lock to say which files were installed, so any that were are left"
    for name, commit in sorted(install.remote.moved.items()):
        if name in install.lock.packages and (tag := install.lock.packages[name].tag):
            yield (
                f"the tag {tag} of {name} has moved to {commit[:7]}. The locked commit stays; "
                f"`whyload update {name} --force` follows the tag"
            )
    real = install.place.launch.over(install.plan.overlay())
    for name, package in install.closure.items():
        yield from package.manifest.unsupported
        yield from (
            f"{name} {phantoms.explanation(need, real, install.lock)}"
            for need in install.lock.packages[name].needs
        )
        if name == PROJECT and (left := install.selection.contents[name].left_out):
            listed = series(f"{file} ({why})" for file, why in left.items())
            yield f"kept as a source, and not installed: {listed}"
