"""Bring the project from what the lock owns to what is wanted, touching only our own bytes."""

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Content, Plan
from whyload.edits.plan import content_at
from whyload.formats import blocks
from whyload.install.settings import SettingsEditor
from whyload.install.verdicts import Verdicts
from whyload.install.wanted import Wanted
from whyload.packages.lock import BLOCK_NAME, Lock, Spot, hash_of, hash_of_link, is_link_as_text
from whyload.packages.package import PROJECT
from whyload.placement.placing import editing_host
from whyload.tree import Executable, Link


def hash_of_content(content: Content) -> str | None:
    if isinstance(content, Link):
        return hash_of_link(content.target.encode(errors="replace"))
    return None if content is None else hash_of(content)


def reconcile(plan: Plan, old: Lock, wanted: Wanted, verdicts: Verdicts) -> Lock:
    """Fills `plan`, and gives `old` with its record of ownership brought up to date."""
    files = _files(plan, old, wanted, verdicts)
    spots = {*old.blocks, *wanted.blocks}
    for spot in sorted(spots, key=lambda spot: (spot in wanted.blocks, spot.file)):
        _block(plan, spot, wanted.blocks.get(spot), old, verdicts)
    settings = SettingsEditor(plan, old, verdicts)
    settings.reconcile(list(wanted.settings.values()))
    empty = {s for s in wanted.blocks if _was_empty(plan, s, old)}
    return replace(
        old,
        files=files,
        blocks=tuple(wanted.blocks),
        settings=tuple(settings.owned),
        kept=tuple({*settings.kept, *(Spot(file=spot.file) for spot in empty)}),
    )


def _was_empty(plan: Plan, spot: Spot, old: Lock) -> bool:
    return (
        Spot(file=spot.file) in old.kept or plan.before.get(paths.join(plan.root, spot.file)) == b""
    )


def _files(plan: Plan, old: Lock, wanted: Wanted, verdicts: Verdicts) -> dict[str, dict[str, str]]:
    recorded = {name: digest for _, name, digest in old.owned_files()}
    # Deletions first, since a new file may take the place of an old folder.
    for name in sorted(recorded.keys() - wanted.files.keys()):
        _delete(plan, name, recorded[name], verdicts)
    new = {name: hash_of_content(data) or "" for name, (_, data) in sorted(wanted.files.items())}
    contents = {name: plan.current(paths.join(plan.root, name)) for name in new}
    on_disk = {name: _hash_as_locked(contents[name], recorded.get(name)) for name in new}
    differing = {name for name in new if on_disk[name] != new[name]}
    verdicts.adopted = _found_installed(old, wanted, differing) - verdicts.newcomers
    owned: dict[str, dict[str, str]] = {}
    for name in new:
        owner, data = wanted.files[name]
        now, was, path = on_disk[name], recorded.get(name), paths.join(plan.root, name)
        if name in differing:
            is_ours, is_stale = was is not None, was != new[name]
            is_unedited = now in (None, was)
            if is_unedited or verdicts.may_replace(path, name, is_ours=is_ours, is_stale=is_stale):
                plan.set(path, data)
        elif isinstance(data, Link):  # to our files, so it must go with them
            if wanted.restores_links:
                plan.set(path, data)
        elif not (was or owner in verdicts.adopted or _is_behind_our_link(name, recorded)):
            verdicts.found.append(name)
            continue
        elif isinstance(data, Executable) and not plan.tree.is_executable(path):
            plan.set(path, data)
        owned.setdefault(owner, {})[name] = new[name]
    return owned


def _is_behind_our_link(name: str, recorded: dict[str, str]) -> bool:
    """An archive or a `cp -L` turns a link into a folder, whose files are still ours."""
    return any(folder in recorded for folder in paths.upward(name))


def _hash_as_locked(content: Content, recorded: str | None) -> str | None:
    return recorded if is_link_as_text(content, recorded) else hash_of_content(content)


def _delete(plan: Plan, name: str, recorded: str, verdicts: Verdicts) -> None:
    path = paths.join(plan.root, name)
    now = _hash_as_locked(content_at(plan.tree, plan.tree.landing_place(path)), recorded)
    if now and (now == recorded or verdicts.may_replace(path, name, is_ours=True, is_stale=True)):
        plan.set(path, None)


def _found_installed(old: Lock, wanted: Wanted, differing: set[str]) -> set[str]:
    """A package that is there whole, byte for byte, is an install whose lock was lost."""
    owners = {owner for owner, _ in wanted.files.values()}
    if old.blocks and not old.packages:  # a block with no lock speaks for those with no files
        owners |= {owner for owner, _ in wanted.settings.values()}
    recorded = {*old.files, *(old.packages.keys() - {PROJECT})}
    return owners - {wanted.files[name][0] for name in differing} - recorded


def _block(plan: Plan, spot: Spot, texts: list[str] | None, old: Lock, verdicts: Verdicts) -> None:
    path = paths.join(plan.root, spot.file)
    content = "\n\n".join(text.strip("\n") for text in texts or ())
    if texts is None and not plan.tree.is_file(path):
        return
    key, was_empty = next(iter(spot.keys), None), Spot(file=spot.file) in old.kept
    with editing_host(plan, spot.file, key, keep_empty=was_empty) as host:
        found = blocks.find(host.text, BLOCK_NAME)
        if found and found.is_edited and not (texts and found.says(content, BLOCK_NAME)):
            is_stale = texts is None or not found.was_written_from(content, BLOCK_NAME)
            what = f"the managed block in {spot.file}"
            if not verdicts.may_replace(path, what, is_ours=True, is_stale=is_stale):
                return
        if texts:
            host.text = blocks.with_block(host.text, BLOCK_NAME, content)
        else:
            host.text = blocks.without_block(host.text, BLOCK_NAME)
